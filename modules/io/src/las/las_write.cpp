#include <algorithm>
#include <cmath>
#include <numeric>

#include <Eigen/Geometry>

#include "formats/colours.hpp"
#include "formats/formats.hpp"
#include "las/layout.hpp"
#include "las/laz_chunks.hpp"
#include "records/names.hpp"
#include "stillpoint/io/crs.hpp"

namespace stillpoint::io {
namespace {

using namespace las_header;

constexpr std::size_t kChunkSize = 50'000;
constexpr std::size_t kReturnsAt = 14;
constexpr std::size_t kFlagsAt = 15;
constexpr char kWithheldFlag = 4;
constexpr double kCoarsest = 1e-4;
/// The margin is for the offset, which is rounded to a whole number.
constexpr double kWidest = kCoarsest * 0x1p32 - 2;

/// The finest power of ten, from 0.0001 on, that cuts the extent into at most 1e8 steps. That is finer than any scanner
/// measures; further digits would be noise that LAZ has to store.
double choose_scale(double extent) {
  if (extent > kWidest) {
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

/// What makes 16 bits of the scan's colours. Empty if it has none. Those that came in 16 bits stay as dark as they are.
std::optional<double> colour_factor(const Columns& columns) {
  const std::optional<double> white = white_of(columns);
  if (!white) return std::nullopt;
  return type_of(*columns.find("Red")) == Type::u16 ? 1 : 65535 / *white;
}

int choose_format(const Columns& columns) {
  if (!colour_factor(columns)) return 6;
  return column_for({"Infrared", Type::u16}, columns) != nullptr ? 8 : 7;
}

/// Its system. For a scan that has only units, it is one without a name, unless they are the metres that all assume.
std::string wkt_of(const Scan& scan) {
  const double in_plan = scan.horizontal_unit.value_or(1);
  const double of_heights = scan.vertical_unit.value_or(in_plan);
  if (!scan.crs.empty() || (in_plan == 1 && of_heights == 1)) return scan.crs;
  const auto unit = [](double metres) { return fmt::format(R"(UNIT["{}",{}])", wkt_unit_name(metres), metres); };
  std::string plan =
      fmt::format(R"(LOCAL_CS["unnamed",{},AXIS["Easting",EAST],AXIS["Northing",NORTH]])", unit(in_plan));
  if (!scan.vertical_unit) return plan;
  return fmt::format(R"(COMPD_CS["unnamed",{},VERT_CS["unknown",VERT_DATUM["unknown",2005],{},AXIS["Up",UP]]])", plan,
                     unit(of_heights));
}

/// In the widest type of the column's kind.
void store_no_data(const Column& column, char* bytes) {
  const double value = *column.no_data;
  if (!is_integer(type_of(column))) return store(bytes, value);
  // A double rounds the largest integers up, beyond their type.
  if (is_signed(type_of(column))) return store(bytes, value >= 0x1p63 ? INT64_MAX : static_cast<std::int64_t>(value));
  store(bytes, value >= 0x1p64 ? UINT64_MAX : static_cast<std::uint64_t>(value));
}

Eigen::AlignedBox3d bounds_of(const Scan& scan) {
  struct Bounds : Eigen::AlignedBox3d {
    void operator+=(const Bounds& other) { extend(other); }
  };
  const auto extend = [&](Bounds& bounds, std::size_t i) {
    if (!scan.points[i].allFinite()) throw InputError("LAS cannot hold a coordinate that is not finite");
    bounds.extend(scan.points[i]);
  };
  return parallel_sum(scan.points.size(), Bounds{}, extend, 1 << 16);
}

/// Everything about a scan's LAS form, which its extremes decide.
class LasEncoder {
 public:
  explicit LasEncoder(const Scan& scan) : scan_(scan), record_{choose_format(scan.attributes)} {
    const std::vector<Field> standard = record_.standard_fields();
    std::copy_n(standard.begin(), 3, encoder_.axes.begin());
    place_coordinates();
    const double to_16_bits = colour_factor(scan.attributes).value_or(1);
    for (Field field : std::span(standard).subspan(3)) {
      const bool is_colour = is_among(field.name, "Red Green Blue");
      if (is_colour) field.scale = 1 / to_16_bits;
      if (is_colour || column_for(field, scan.attributes) != nullptr) encoder_.attributes.push_back(field);
    }
    has_returns_ = scan.attributes.contains("ReturnNumber") || scan.attributes.contains("NumberOfReturns");
    times_ = standard_column("GpsTime");

    encoder_.record_size = record_.standard_size();
    for (const Column& column : scan.attributes) {
      if (standard_column(column.name) == nullptr) add_extra_bytes(column);
    }
    record_.size = encoder_.record_size;
  }

  [[nodiscard]] const LasRecord& record() const { return record_; }
  [[nodiscard]] std::size_t points() const { return points_; }

  /// Takes note of a piece for the header.
  void count(const Scan& piece) {
    points_ += piece.points.size();
    if (const Eigen::AlignedBox3d box = bounds_of(piece); !box.isEmpty())
      bounds_.extend(within_reach(box.min())).extend(within_reach(box.max()));
    if (!has_returns_) by_return_[0] = points_;
    const Column* returns =
        standard_column("ReturnNumber") != nullptr ? piece.attributes.find("ReturnNumber") : nullptr;
    for (std::size_t i = 0; returns != nullptr && i < piece.points.size(); ++i) {
      if (const auto number = static_cast<std::size_t>(returns->number(i)); number > 0) ++by_return_[number - 1];
    }
  }

  /// For the pieces that have been counted. Its size does not depend on them.
  [[nodiscard]] std::string preamble(std::size_t chunk_size) const {
    std::vector<Vlr> vlrs;
    const std::string wkt = wkt_of(scan_);
    if (!wkt.empty()) vlrs.push_back({kWktVlr, {wkt.c_str(), wkt.size() + 1}});
    if (!descriptions_.empty()) vlrs.push_back({kExtraBytesVlr, descriptions_});
    std::string bytes = las_preamble(record_, points_, vlrs, chunk_size);
    for (int axis = 0; axis < 3; ++axis) {
      const Field& field = encoder_.axes[axis];
      const auto as_stored = [&](double x) {
        return std::rint((x - field.shift) / field.scale) * field.scale + field.shift;
      };
      store(&bytes[kScale + 8 * axis], field.scale);
      store(&bytes[kShift + 8 * axis], field.shift);
      if (points_ > 0)
        store(&bytes[kBounds + 16 * axis], std::array{as_stored(bounds_.max()[axis]), as_stored(bounds_.min()[axis])});
    }
    store(&bytes[kCountByReturn], by_return_);
    store<std::uint16_t>(&bytes[kGlobalEncoding], kWktFlag | (has_adjusted_times() ? kAdjustedGpsTimeFlag : 0));
    return bytes;
  }

  [[nodiscard]] std::string encode(const Scan& piece, std::size_t begin, std::size_t end) const {
    std::string records = reach_ ? encode_with_strays(piece, begin, end) : encoder_.encode(piece, begin, end);
    // Return 0 of 0 is not valid LAS, so points without that information are return 1 of 1.
    if (!has_returns_) {
      for (std::size_t at = kReturnsAt; at < records.size(); at += record_.size) records[at] = 0x11;
    }
    return records;
  }

 private:
  [[nodiscard]] Eigen::Vector3d within_reach(const Eigen::Vector3d& point) const {
    return reach_ ? point.cwiseMax(reach_->min()).cwiseMin(reach_->max()) : point;
  }

  /// A stray keeps its row, but not at the cost of everyone's precision.
  [[nodiscard]] std::string encode_with_strays(const Scan& piece, std::size_t begin, std::size_t end) const {
    std::vector<Index> rows(end - begin);
    std::iota(rows.begin(), rows.end(), begin);
    Scan near = piece.select(rows);
    for (Eigen::Vector3d& point : near.points) point = within_reach(point);
    std::string records = encoder_.encode(near, 0, rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (near.points[i] != piece.points[begin + i]) records[i * record_.size + kFlagsAt] |= kWithheldFlag;
    }
    return records;
  }

  void place_coordinates() {
    Eigen::AlignedBox3d box = scan_.points.empty() ? Eigen::AlignedBox3d(Eigen::Vector3d::Zero()) : bounds_of(scan_);
    if (box.sizes().maxCoeff() > kWidest && !scan_.is_deleted.empty()) {
      const Eigen::AlignedBox3d site = bounds_of_measured(scan_);
      choose_scale(site.sizes().maxCoeff());
      box = reach_.emplace(site.center().array() - (kWidest / 2 - 1), site.center().array() + (kWidest / 2 - 1));
    }
    const bool in_degrees = looks_like_degrees(box) ||
                            (box.center().head<2>().cwiseAbs().maxCoeff() <= 360 && describe_crs(scan_.crs).geographic);
    for (int axis = 0; axis < 3; ++axis) {
      const double scale =
          choose_scale(in_degrees && axis < 2 ? box.sizes().head<2>().maxCoeff() : box.sizes().maxCoeff());
      encoder_.axes[axis].scale = scale;
      encoder_.axes[axis].shift = std::round(box.center()[axis]) + 0.0;  // never -0
      if (scan_.lattice) keep_lattice(axis, scale, box.center()[axis]);
    }
  }

  /// Takes the file's own steps, or a power of ten less if they are coarser than 0.0001, where the points still lie on
  /// them.
  void keep_lattice(int axis, double finest, double centre) {
    const double step = std::abs(scan_.lattice->step[axis]);
    const double origin = scan_.lattice->origin[axis];
    const double scale = step / std::pow(10, std::max(0.0, std::ceil(std::log10(step / kCoarsest) - 1e-9)));
    const auto is_off = [&](Index i) {
      const double steps = (scan_.points[i][axis] - origin) / step;
      return std::abs(steps - std::rint(steps)) > 1e-3;
    };
    if (scale < finest || !indices_where(scan_.points.size(), is_off).empty()) return;
    encoder_.axes[axis].scale = scale;
    encoder_.axes[axis].shift = origin + step * std::rint((centre - origin) / step);
  }

  [[nodiscard]] const Column* standard_column(std::string_view name) const {
    const auto field = std::ranges::find(encoder_.attributes, name, &Field::name);
    return field != encoder_.attributes.end() && field->offset < record_.standard_size() ? scan_.attributes.find(name)
                                                                                         : nullptr;
  }

  void add_extra_bytes(const Column& column) {
    using namespace extra_bytes;
    std::string name = record_.has_field_like(column.name) ? std::string(kNamesakePrefix) + column.name : column.name;
    // A shortened name leaves room for a number that tells it from another, and ends on a whole UTF-8 character.
    if (name.size() > kNameSize) {
      std::size_t length = kNameSize - 4;
      while (length > 0 && (name[length] & 0xC0) == 0x80) --length;
      name.resize(length);
    }
    std::string description(kSize, '\0');
    description[kType] = static_cast<char>(std::ranges::find(kTypes, type_of(column)) - kTypes.begin() + 1);
    claim_name(name, extra_names_).copy(&description[kName], kNameSize);
    if (column.no_data) {
      description[kOptions] = kNoDataFlag;
      store_no_data(column, &description[kNoData]);
    }
    descriptions_ += description;
    encoder_.append(column, type_of(column));
  }

  /// GPS times are either seconds of the week or adjusted standard time, and the header has to say which.
  /// Only where the file did not do so itself, their size decides.
  [[nodiscard]] bool has_adjusted_times() const {
    if (scan_.clock != Scan::Clock::kUnstated) return scan_.clock == Scan::Clock::kAdjustedGps;
    // A flight may count on beyond the end of its week.
    for (std::size_t i = 0; times_ != nullptr && i < scan_.points.size(); ++i) {
      if (const double time = times_->number(i); time < 0 || time > 2 * kSecondsPerWeek) return true;
    }
    return false;
  }

  const Scan& scan_;
  LasRecord record_;
  RecordEncoder encoder_;
  std::size_t points_ = 0;
  Eigen::AlignedBox3d bounds_;
  /// If deleted points lie beyond what the file can hold: that.
  std::optional<Eigen::AlignedBox3d> reach_;
  std::array<std::uint64_t, 15> by_return_{};
  std::string descriptions_;
  std::vector<std::string> extra_names_;
  const Column* times_ = nullptr;
  bool has_returns_ = false;
};

}  // namespace

void write_las(const ScanInPieces& scan, OutputFile& file) {
  LasEncoder las(scan.extremes);
  file.append(las.preamble(0));
  scan.for_each([&](const Scan& piece) {
    las.count(piece);
    file.append_rows(piece.points.size(), std::bind_front(&LasEncoder::encode, &las, std::cref(piece)));
  });
  file.overwrite(0, las.preamble(0));
}

void write_laz(const ScanInPieces& scan, OutputFile& file) {
  LasEncoder las(scan.extremes);
  file.append(las.preamble(kChunkSize) + std::string(8, '\0'));  // The table's position follows it.

  const std::size_t record_size = las.record().size;
  std::vector<std::size_t> chunk_sizes;
  std::string left_over;  // Records that fill no chunk yet.
  scan.for_each([&](const Scan& piece) {
    las.count(piece);
    const bool is_last = las.points() == scan.points;
    const std::size_t waiting = left_over.size() / record_size;
    const auto records = [&](std::size_t begin, std::size_t end) {
      return begin > 0 ? las.encode(piece, begin - waiting, end - waiting)
                       : left_over + las.encode(piece, 0, end - waiting);
    };
    const auto compress = [&](std::size_t begin, std::size_t end) {
      return compress_chunk(las.record(), {records(begin, end).data(), record_size, end - begin});
    };
    const std::size_t rows = waiting + piece.points.size();
    const std::size_t ready = is_last ? rows : rows / kChunkSize * kChunkSize;
    std::ranges::copy(file.append_rows(ready, compress, kChunkSize), std::back_inserter(chunk_sizes));
    left_over = records(ready, rows);
  });
  std::string start = las.preamble(kChunkSize);
  append_bytes<std::uint64_t>(start, file.size());
  file.overwrite(0, start);
  file.append(encode_chunk_table(chunk_sizes));
}

void check_las_extent(const Scan& scan) { choose_scale(bounds_of_measured(scan).sizes().maxCoeff()); }

}  // namespace stillpoint::io
