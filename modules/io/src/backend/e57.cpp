// Uses libE57Format directly. PDAL's reader on top of it hides the poses, applies them to empty returns too, rescales
// intensity and colour and drops the fields that it does not know.

#include <algorithm>
#include <cmath>
#include <map>
#include <mutex>

#include <E57Format/E57Format.h>
#include <Eigen/Geometry>

#include "backend/parts.hpp"
#include "records/names.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io::parts {
namespace {

constexpr std::size_t kBatch = 1 << 14;
constexpr std::string_view kGeometryFields =
    "cartesianX cartesianY cartesianZ cartesianInvalidState "
    "sphericalRange sphericalAzimuth sphericalElevation sphericalInvalidState";

/// Empty for a field that is no number.
std::optional<Type> type_of_field(const e57::Node& node) {
  switch (node.type()) {
    case e57::TypeInteger:
      return smallest_integer_type(static_cast<double>(e57::IntegerNode(node).minimum()),
                                   static_cast<double>(e57::IntegerNode(node).maximum()));
    case e57::TypeScaledInteger:
      return Type::f64;
    case e57::TypeFloat:
      return e57::FloatNode(node).precision() == e57::PrecisionSingle ? Type::f32 : Type::f64;
    default:
      return std::nullopt;
  }
}

double number_at(const e57::StructureNode& parent, const std::string& path, double otherwise) {
  if (!parent.isDefined(path)) return otherwise;
  const e57::Node node = parent.get(path);
  if (node.type() == e57::TypeInteger) return static_cast<double>(e57::IntegerNode(node).value());
  if (node.type() == e57::TypeScaledInteger) return e57::ScaledIntegerNode(node).scaledValue();
  return e57::FloatNode(node).value();
}

/// A pose, or either half of one, may be missing.
Station station_of(const e57::StructureNode& scan, std::size_t rows) {
  Station station{rows};
  if (!scan.isDefined("pose")) return station;
  const e57::StructureNode pose(scan.get("pose"));
  if (pose.isDefined("rotation")) {
    const e57::StructureNode q(pose.get("rotation"));
    const Eigen::Quaterniond rotation(number_at(q, "w", 1), number_at(q, "x", 0), number_at(q, "y", 0),
                                      number_at(q, "z", 0));
    station.rotation = rotation.normalized().toRotationMatrix();
  }
  if (pose.isDefined("translation")) {
    const e57::StructureNode t(pose.get("translation"));
    station.translation = {number_at(t, "x", 0), number_at(t, "y", 0), number_at(t, "z", 0)};
    station.scanner = station.translation;
  }
  return station;
}

struct Source {
  e57::CompressedVectorNode points;
  std::vector<Field> fields;
};

Source source_of(const e57::CompressedVectorNode& points) {
  Source source{points, {}};
  const e57::StructureNode prototype(points.prototype());
  for (std::int64_t i = 0; i < prototype.childCount(); ++i) {
    const e57::Node node = prototype.get(i);
    if (const std::optional<Type> type = type_of_field(node)) source.fields.push_back({node.elementName(), *type});
  }
  return source;
}

/// E57 has flags for missing returns. Programs that write zeros instead write many, so a single one is a point.
void keep_lone_origin(ScanRows& rows) {
  const auto is_origin = [](const Eigen::Vector3d& point) { return point.isZero(0); };
  rows.has_real_origins = std::ranges::count_if(rows.points, is_origin) == 1;
}

/// Hands over a station's records, in pieces that are like `pattern` in all else.
void read_points(const e57::ImageFile& file, Source& source, std::size_t piece_rows, const ScanRows& pattern,
                 const TakeRows& take) {
  std::map<std::string, std::vector<double>> batch;
  std::vector<e57::SourceDestBuffer> buffers;
  for (const Field& field : source.fields) {
    batch[field.name].resize(kBatch);
    buffers.emplace_back(file, field.name, batch[field.name].data(), kBatch, true, true);
  }
  const auto values = [&](const char* name) { return batch.contains(name) ? batch[name].data() : nullptr; };
  const bool cartesian = batch.contains("cartesianX");
  const double* a = values(cartesian ? "cartesianX" : "sphericalRange");
  const double* b = values(cartesian ? "cartesianY" : "sphericalAzimuth");
  const double* c = values(cartesian ? "cartesianZ" : "sphericalElevation");
  const double* invalid = values(cartesian ? "cartesianInvalidState" : "sphericalInvalidState");
  if (a == nullptr || b == nullptr || c == nullptr) throw InputError("{} has no coordinates", source.points.pathName());
  const auto point = [&](std::size_t i) -> Eigen::Vector3d {
    if (invalid != nullptr && invalid[i] != 0) return Eigen::Vector3d::Constant(kUnknown);
    if (cartesian) return {a[i], b[i], c[i]};
    return a[i] * Eigen::Vector3d(std::cos(c[i]) * std::cos(b[i]), std::cos(c[i]) * std::sin(b[i]), std::sin(c[i]));
  };

  const auto declared = static_cast<std::size_t>(source.points.childCount());
  e57::CompressedVectorReader reader = source.points.reader(buffers);
  for (std::size_t done = 0; done < declared; done += piece_rows == 0 ? declared : 0) {
    ScanRows rows = pattern;
    rows.first_row += done;
    // Whole batches, because the reader fills its buffers each time.
    rows.resize_points(std::min((piece_rows + kBatch - 1) / kBatch * kBatch, declared - done));
    for (const Field& field : source.fields) {
      if (!is_among(field.name, kGeometryFields))
        rows.columns.push_back({field.name, make_values(field.type, rows.points.size())});
    }
    for (std::size_t row = 0, count = 0; row < rows.points.size(); row += count, done += count) {
      count = std::min<std::size_t>(reader.read(), rows.points.size() - row);
      if (count == 0) throw InputError("{} declares {} records but holds {}", source.points.pathName(), declared, done);
      for (std::size_t i = 0; i < count; ++i) rows.points[row + i] = point(i);
      for (Column& column : rows.columns) assign_numbers({values(column.name.c_str()), count}, column, row);
    }
    keep_lone_origin(rows);
    take(std::move(rows));
  }
  reader.close();
}

e57::ImageFile open_file(const std::filesystem::path& path) {
  // Opening starts and stops the XML parser's library, which is not safe on two threads.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  return {path.string(), "r"};
}

void read_file(const std::filesystem::path& path, std::size_t piece_rows, const TakeRows& take) {
  const e57::ImageFile file = open_file(path);
  const e57::StructureNode root = file.root();
  ScanRows rows;
  if (!root.isDefined("data3D")) return;

  const e57::VectorNode scans(root.get("data3D"));
  const std::size_t bits_in_file = std::filesystem::file_size(path) * 8;
  std::vector<Source> sources;
  std::size_t total = 0;
  for (std::int64_t i = 0; i < scans.childCount(); ++i) {
    const e57::StructureNode scan(scans.get(i));
    const e57::CompressedVectorNode points(scan.get("points"));
    const auto count = static_cast<std::size_t>(points.childCount());
    if (count == 0) continue;
    if (count > bits_in_file - total)
      throw InputError("scan {} declares {} records, more than the file can hold", i + 1, count);
    sources.push_back(source_of(points));
    rows.stations.push_back(station_of(scan, count));
    if (!rows.gps_time && scan.isDefined("acquisitionStart")) {
      rows.gps_time = number_at(e57::StructureNode(scan.get("acquisitionStart")), "dateTimeValue", 0);
    }
    total += count;
  }

  rows.rows_in_file = total;
  if (root.isDefined("coordinateMetadata"))
    rows.system.crs = crs_as_wkt(e57::StringNode(root.get("coordinateMetadata")).value());
  for (std::size_t i = 0; i < sources.size(); rows.first_row += rows.stations[i++].rows)
    read_points(file, sources[i], piece_rows, rows, take);
}

}  // namespace

void read_e57(const std::filesystem::path& path, std::size_t piece_rows, const TakeRows& take) {
  try {
    read_file(path, piece_rows, take);
  } catch (const e57::E57Exception& error) {
    throw InputError("the E57 file is damaged: {} ({})", e57::Utilities::errorCodeToString(error.errorCode()),
                     error.context());
  }
}

}  // namespace stillpoint::io::parts
