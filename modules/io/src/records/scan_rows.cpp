#include "records/scan_rows.hpp"

#include <algorithm>

#include "records/names.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint::io {
namespace {

/// Records are taken field by field, in batches that stay in the cache meanwhile.
constexpr std::size_t kCachedRecords = 1024;

template <class T>
void keep_marked(std::vector<T>& values, const std::vector<std::uint8_t>& keep) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < keep.size(); ++i) {
    if (keep[i] != 0) values[kept++] = values[i];
  }
  values.resize(kept);
  if (kept < keep.size() / 4 * 3) values.shrink_to_fit();
}

void standardise_names(std::vector<Column>& columns) {
  std::vector<std::string> taken;
  for (Column& column : columns) {
    const std::string standard = standard_name(column.name);
    if (std::ranges::find(columns, standard, &Column::name) == columns.end()) column.name = standard;
    column.name = claim_name(column.name, taken);
  }
}

void rotate_normals(std::vector<Column>& columns, const Eigen::Matrix3d& rotation, std::size_t first,
                    std::size_t count) {
  std::array<Column*, 3> parts{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto found = std::ranges::find(columns, kNormalAttributes[axis], &Column::name);
    if (found == columns.end() || is_integer(type_of(*found))) return;
    parts[axis] = &*found;
  }
  parallel_for(count, [&](std::size_t i) {
    const std::size_t row = first + i;
    const Eigen::Vector3d normal =
        rotation * Eigen::Vector3d(parts[0]->number(row), parts[1]->number(row), parts[2]->number(row));
    for (int axis = 0; axis < 3; ++axis) assign_numbers({&normal[axis], 1}, *parts[axis], row);
  });
}

/// Calls visit(number, first, count) for the stations, with those of their rows that are among these.
void for_each_station(const ScanRows& rows, const auto& visit) {
  for (std::size_t number = 0, begin = 0; number < rows.stations.size(); begin += rows.stations[number++].rows) {
    const std::size_t first = std::max(begin, rows.first_row);
    const std::size_t end = std::min(begin + rows.stations[number].rows, rows.first_row + rows.points.size());
    if (first < end) visit(number, first - rows.first_row, end - first);
  }
}

void apply_poses(ScanRows& rows) {
  for_each_station(rows, [&](std::size_t number, std::size_t first, std::size_t count) {
    const Station& station = rows.stations[number];
    if (!station.rotation.allFinite() || !station.translation.allFinite()) throw InputError("a pose is not finite");
    Eigen::Vector3d* points = rows.points.data() + first;
    parallel_for(count, [&](std::size_t i) { points[i] = station.rotation * points[i] + station.translation; });
    if (!station.rotation.isIdentity(0)) rotate_normals(rows.columns, station.rotation, first, count);
  });
}

std::vector<std::uint16_t> station_numbers(const ScanRows& rows, std::size_t from) {
  if (rows.stations.size() > Scan::kMostScanners) throw InputError("it has over {} stations", Scan::kMostScanners);
  std::vector<std::uint16_t> numbers;
  for_each_station(rows, [&](std::size_t number, std::size_t /*first*/, std::size_t count) {
    numbers.insert(numbers.end(), count, static_cast<std::uint16_t>(from + number));
  });
  return numbers;
}

/// CloudCompare takes whole numbers off coordinates of 10,000 and more, leaves the heights alone, and writes that as a
/// pose. No scanner was ever set up so. By the sea, the ground itself would not show that it is no station.
bool is_global_shift(const Station& station) {
  const Eigen::Array3d shift = station.translation;
  return station.scanner == station.translation && station.rotation.isIdentity(0) && shift.z() == 0 &&
         (shift == shift.round()).all() && shift.abs().maxCoeff() >= 10'000;
}

void place_scanners(const ScanRows& rows, Scan& scan) {
  for (const Station& station : rows.stations)
    scan.scanners.push_back(is_global_shift(station) ? Eigen::Vector3d::Constant(kUnknown) : station.scanner);
  if (std::ranges::any_of(rows.stations, is_global_shift))
    scan.remarks.emplace_back("Its pose is a shift of the coordinates, as CloudCompare writes it, and no station.");
  // Zero is what programs write when they do not know. It is a place only beside stations that have another.
  const auto is_placed = [](const Eigen::Vector3d& place) { return place.allFinite() && !place.isZero(0); };
  if (std::ranges::none_of(scan.scanners, is_placed)) scan.scanners.clear();
  if (scan.scanners.size() > 1) scan.scanner_of_row = station_numbers(rows, 0);
}

struct Census {
  std::size_t invalid = 0;
  std::size_t no_return = 0;
  /// Of the others.
  Extremes extremes;

  void operator+=(const Census& other) {
    invalid += other.invalid;
    no_return += other.no_return;
    extremes += other.extremes;
  }
};

/// Clears the flag of each unusable row. It is one pass, since fetching the points takes longer than looking at them.
Census take_census(const ScanRows& rows, std::span<std::uint8_t> keep) {
  const auto add = [&](Census& census, std::size_t i) {
    const Eigen::Vector3d& point = rows.points[i];
    if (point.isZero(0) && !rows.has_real_origins) {
      ++census.no_return;
      keep[i] = 0;
    } else if (!census.extremes.surround(point)) {
      keep[i] = point.allFinite() ? 1 : 0;
      if (keep[i] != 0) census.extremes.add(point);
      census.invalid += 1 - keep[i];
    }
  };
  return parallel_sum(rows.points.size(), Census{}, add, 1 << 16);
}

}  // namespace

void ScanRows::resize_points(std::size_t count) {
  if (count >= kNoIndex) throw InputError("{} points are more than the {} that a scan can have", count, kNoIndex - 1);
  points.resize(count);
}

Piece finish_piece(ScanRows rows) {
  Scan scan{.remarks = std::move(rows.remarks)};
  std::vector<std::uint8_t> keep(rows.points.size(), 1);
  Census census = take_census(rows, keep);
  scan.invalid = census.invalid;
  scan.no_return = census.no_return;

  if (rows.stations.size() > 1) rows.columns.push_back({"PointSourceId", station_numbers(rows, 1)});
  place_scanners(rows, scan);
  standardise_names(rows.columns);
  apply_poses(rows);

  if (scan.invalid + scan.no_return > 0) {
    keep_marked(rows.points, keep);
    if (!scan.scanner_of_row.empty()) keep_marked(scan.scanner_of_row, keep);
    const auto compact = [&](auto& values) { keep_marked(values, keep); };
    parallel_for(rows.columns.size(), [&](std::size_t i) { std::visit(compact, rows.columns[i].values); }, 1);
  }
  if (!rows.stations.empty()) {
    rows.has_real_origins = true;
    census = take_census(rows, keep);  // The poses have moved them.
  }
  scan.points = std::move(rows.points);
  for (Column& column : rows.columns) scan.attributes.set(std::move(column));
  scan.crs = std::move(rows.system.crs);
  scan.lattice = rows.lattice;
  // GPS time starts in 1980, and has been 18 leap seconds ahead since 2017.
  if (rows.gps_time && *rows.gps_time > 0 && *rows.gps_time < 4e9) scan.time = *rows.gps_time + 315964800 - 18;
  scan.horizontal_unit = rows.system.horizontal_unit;
  scan.vertical_unit = rows.system.vertical_unit;
  scan.clock = rows.clock;
  return {std::move(scan), census.extremes, rows.rows_in_file, rows.cell};
}

std::array<std::size_t, 3> find_axes(const std::vector<std::string>& names) {
  if (names.size() > kMostValuesPerPoint) throw InputError("a point has more than {} values", kMostValuesPerPoint);
  std::array<std::size_t, 3> axes{};
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] = std::ranges::find(names, kAxisNames[axis], lower_case) - names.begin();
    if (axes[axis] == names.size()) throw InputError("the header declares no coordinate '{}'", kAxisNames[axis]);
  }
  return axes;
}

RecordDecoder::RecordDecoder(std::vector<Field> fields, std::size_t count, ScanRows& rows) : rows_(rows) {
  std::vector<std::string> names(fields.size());
  std::ranges::transform(fields, names.begin(), &Field::name);
  const std::array<std::size_t, 3> axes = find_axes(names);
  rows.resize_points(count);
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (const auto axis = std::ranges::find(axes, i); axis != axes.end()) {
      axes_[axis - axes.begin()] = std::move(fields[i]);
    } else {
      attributes_.push_back(std::move(fields[i]));
    }
  }
  rows.columns.resize(attributes_.size());
  const auto allocate = [&](std::size_t i) {
    rows.columns[i] = {attributes_[i].name, make_values(attributes_[i].column_type(), count)};
    rows.columns[i].no_data = attributes_[i].no_data;
  };
  parallel_for(attributes_.size(), allocate, 1);
}

void RecordDecoder::decode(Records records, std::size_t first_row) const {
  for (std::size_t done = 0; done < records.count; done += kCachedRecords) {
    const Records batch{records[done], records.stride, std::min(kCachedRecords, records.count - done)};
    const std::size_t row = first_row + done;
    for (int axis = 0; axis < 3; ++axis) load_numbers(axes_[axis], batch, rows_.points[row].data() + axis, 3);
    for (std::size_t i = 0; i < attributes_.size(); ++i) load_column(attributes_[i], batch, rows_.columns[i], row);
  }
}

void RecordDecoder::decode_planes(const char* data) const {
  if (rows_.points.empty()) return;
  const auto plane = [&](const Field& field) {
    return Records{data + rows_.first_row * field.plane_stride, field.plane_stride, rows_.points.size()};
  };
  for (int axis = 0; axis < 3; ++axis) load_numbers(axes_[axis], plane(axes_[axis]), rows_.points[0].data() + axis, 3);
  for (std::size_t i = 0; i < attributes_.size(); ++i)
    load_column(attributes_[i], plane(attributes_[i]), rows_.columns[i], 0);
}

RecordEncoder RecordEncoder::with_double_axes() {
  return {{Field{"x", Type::f64, 0}, Field{"y", Type::f64, 8}, Field{"z", Type::f64, 16}}, {}, 24};
}

void RecordEncoder::append(const Column& column, Type type) {
  attributes.push_back({column.name, type, record_size});
  record_size += size_of(type);
}

std::string RecordEncoder::encode(const Scan& scan, std::size_t begin, std::size_t end) const {
  std::vector<const Column*> columns(attributes.size());
  std::ranges::transform(attributes, columns.begin(),
                         [&](const Field& field) { return scan.attributes.find(field.name); });
  std::string bytes((end - begin) * record_size, '\0');
  for (std::size_t row = begin; row < end; row += kCachedRecords) {
    const MutableRecords batch{&bytes[(row - begin) * record_size], record_size, std::min(kCachedRecords, end - row)};
    for (int axis = 0; axis < 3; ++axis) store_numbers(axes[axis], scan.points[row].data() + axis, 3, batch);
    for (std::size_t k = 0; k < columns.size(); ++k) store_column(attributes[k], *columns[k], row, batch);
  }
  return bytes;
}

}  // namespace stillpoint::io
