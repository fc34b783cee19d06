#include <algorithm>
#include <cmath>

#include <Eigen/Geometry>

#include "formats/formats.hpp"
#include "las/layout.hpp"
#include "las/laz_chunks.hpp"
#include "records/names.hpp"

namespace stillpoint::io {
namespace {

using namespace las_header;

constexpr std::size_t kChunkSize = 50'000;
constexpr std::size_t kReturnsAt = 14;
constexpr double kCoarsest = 1e-4;

/// The finest power of ten, from 0.0001 on, that cuts the extent into at most 1e8 steps. That is finer than any scanner
/// measures; further digits would be noise that LAZ has to store.
double choose_scale(double extent) {
  // The margin is for the offset, which is rounded to a whole number.
  if (extent + 2 > kCoarsest * 0x1p32) {
    throw InputError("the scan spans {:.0f} units, more than LAS can hold in steps of {}; write PLY, PCD or CSV",
                     extent, kCoarsest);
  }
  for (const double scale : {1e-9, 1e-8, 1e-7, 1e-6, 1e-5}) {
    if (extent <= scale * 1e8) return scale;
  }
  return kCoarsest;
}

/// The column that a standard field takes, if there is one whose values it can hold.
const Column* column_for(const Field& field, const Columns& columns) {
  const Column* column = columns.find(field.name);
  return column != nullptr && can_hold(field, *column) ? column : nullptr;
}

int choose_format(const Columns& columns) {
  const auto has = [&](std::string_view name) {
    return column_for({std::string(name), Type::u16}, columns) != nullptr;
  };
  if (!std::ranges::all_of(kColourNames, has)) return 6;
  return has("Infrared") ? 8 : 7;
}

/// Everything about a scan's LAS form.
class LasEncoder {
 public:
  explicit LasEncoder(const Scan& scan) : scan_(scan), record_{choose_format(scan.attributes)}, encoder_{scan} {
    const std::vector<Field> standard = record_.standard_fields();
    std::copy_n(standard.begin(), 3, encoder_.axes.begin());
    place_coordinates();
    for (const Field& field : std::span(standard).subspan(3)) {
      if (const Column* column = column_for(field, scan.attributes)) encoder_.attributes.emplace_back(field, column);
    }
    returns_ = standard_column("ReturnNumber");
    has_returns_ = scan.attributes.contains("ReturnNumber") || scan.attributes.contains("NumberOfReturns");
    times_ = standard_column("GpsTime");

    encoder_.record_size = record_.standard_size();
    for (const Column& column : scan.attributes) {
      if (standard_column(column.name) == nullptr) add_extra_bytes(column);
    }
    record_.size = encoder_.record_size;
  }

  [[nodiscard]] const LasRecord& record() const { return record_; }

  [[nodiscard]] std::string preamble(std::size_t chunk_size) const {
    std::vector<Vlr> vlrs;
    if (!scan_.crs.empty()) vlrs.push_back({kWktVlr, {scan_.crs.c_str(), scan_.crs.size() + 1}});
    if (!descriptions_.empty()) vlrs.push_back({kExtraBytesVlr, descriptions_});
    std::string bytes = las_preamble(record_, scan_.points.size(), vlrs, chunk_size);
    for (int axis = 0; axis < 3; ++axis) {
      const Field& field = encoder_.axes[axis];
      const auto as_stored = [&](double x) {
        return std::rint((x - field.shift) / field.scale) * field.scale + field.shift;
      };
      store(&bytes[kScale + 8 * axis], field.scale);
      store(&bytes[kShift + 8 * axis], field.shift);
      store(&bytes[kBounds + 16 * axis], std::array{as_stored(bounds_.max()[axis]), as_stored(bounds_.min()[axis])});
    }
    store(&bytes[kCountByReturn], count_by_return());
    store<std::uint16_t>(&bytes[kGlobalEncoding], kWktFlag | (times_exceed_a_week() ? kAdjustedGpsTimeFlag : 0));
    return bytes;
  }

  [[nodiscard]] std::string encode(std::size_t begin, std::size_t end) const {
    std::string records = encoder_.encode(begin, end);
    // Return 0 of 0 is not valid LAS, so points without that information are return 1 of 1.
    if (!has_returns_) {
      for (std::size_t at = kReturnsAt; at < records.size(); at += record_.size) records[at] = 0x11;
    }
    return records;
  }

 private:
  void place_coordinates() {
    struct Bounds : Eigen::AlignedBox3d {
      void operator+=(const Bounds& other) { extend(other); }
    };
    bounds_ = parallel_sum(
        scan_.points.size(), Bounds{},
        [&](Bounds& bounds, std::size_t i) {
          if (!scan_.points[i].allFinite()) throw InputError("LAS cannot hold a coordinate that is not finite");
          bounds.extend(scan_.points[i]);
        },
        1 << 16);
    if (scan_.points.empty()) bounds_.extend(Eigen::Vector3d::Zero());
    const double scale = choose_scale(bounds_.sizes().maxCoeff());
    for (int axis = 0; axis < 3; ++axis) {
      encoder_.axes[axis].scale = scale;
      encoder_.axes[axis].shift = std::round(bounds_.center()[axis]) + 0.0;  // never -0
      if (scan_.lattice) keep_lattice(axis, scale);
    }
  }

  /// Takes the file's own steps, or a power of ten less if they are coarser than 0.0001, where the points still lie on
  /// them.
  void keep_lattice(int axis, double finest) {
    const double step = std::abs(scan_.lattice->step[axis]);
    const double origin = scan_.lattice->origin[axis];
    const double scale = step / std::pow(10, std::max(0.0, std::ceil(std::log10(step / kCoarsest) - 1e-9)));
    const auto is_off = [&](Index i) {
      const double steps = (scan_.points[i][axis] - origin) / step;
      return std::abs(steps - std::rint(steps)) > 1e-3;
    };
    if (scale < finest || !indices_where(scan_.points.size(), is_off).empty()) return;
    encoder_.axes[axis].scale = scale;
    encoder_.axes[axis].shift = origin + step * std::rint((bounds_.center()[axis] - origin) / step);
  }

  [[nodiscard]] const Column* standard_column(std::string_view name) const {
    for (const auto& [field, column] : encoder_.attributes) {
      if (field.name == name) return column;
    }
    return nullptr;
  }

  void add_extra_bytes(const Column& column) {
    using namespace extra_bytes;
    std::string name = column.name;
    // A shortened name leaves room for a number that tells it from another, and ends on a whole UTF-8 character.
    if (name.size() > kNameSize) {
      std::size_t length = kNameSize - 4;
      while (length > 0 && (name[length] & 0xC0) == 0x80) --length;
      name.resize(length);
    }
    std::string description(kSize, '\0');
    description[kType] = static_cast<char>(std::ranges::find(kTypes, type_of(column)) - kTypes.begin() + 1);
    claim_name(name, extra_names_).copy(&description[kName], kNameSize);
    descriptions_ += description;
    encoder_.append(column, type_of(column));
  }

  [[nodiscard]] std::array<std::uint64_t, 15> count_by_return() const {
    std::array<std::uint64_t, 15> counts{has_returns_ ? 0 : scan_.points.size()};
    for (std::size_t i = 0; returns_ != nullptr && i < scan_.points.size(); ++i) {
      if (const auto number = static_cast<std::size_t>(returns_->number(i)); number > 0) ++counts[number - 1];
    }
    return counts;
  }

  /// GPS times are either seconds of the week or adjusted standard time, and the header has to say which.
  [[nodiscard]] bool times_exceed_a_week() const {
    constexpr double kWeek = 7 * 24 * 3600;
    for (std::size_t i = 0; times_ != nullptr && i < scan_.points.size(); ++i) {
      if (const double time = times_->number(i); time < 0 || time > kWeek) return true;
    }
    return false;
  }

  const Scan& scan_;
  LasRecord record_;
  RecordEncoder encoder_;
  Eigen::AlignedBox3d bounds_;
  std::string descriptions_;
  std::vector<std::string> extra_names_;
  const Column* returns_ = nullptr;
  const Column* times_ = nullptr;
  bool has_returns_ = false;
};

}  // namespace

void write_las(const Scan& scan, OutputFile& file) {
  const LasEncoder las(scan);
  file.append(las.preamble(0));
  file.append_rows(scan.points.size(), std::bind_front(&LasEncoder::encode, &las));
}

void write_laz(const Scan& scan, OutputFile& file) {
  const LasEncoder las(scan);
  file.append(las.preamble(kChunkSize));
  const std::size_t table_position_at = file.size();
  std::string table_position(8, '\0');
  file.append(table_position);

  const auto compress = [&](std::size_t begin, std::size_t end) {
    const std::string records = las.encode(begin, end);
    return compress_chunk(las.record(), {records.data(), las.record().size, end - begin});
  };
  const std::vector<std::size_t> chunk_sizes = file.append_rows(scan.points.size(), compress, kChunkSize);
  store<std::uint64_t>(table_position.data(), file.size());
  file.overwrite(table_position_at, table_position);
  file.append(encode_chunk_table(chunk_sizes));
}

}  // namespace stillpoint::io
