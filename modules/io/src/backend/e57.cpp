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

/// One column for every attribute of any scan. Where a scan lacks it, it is NaN or, for integers, 0.
std::vector<Column> make_columns(const std::vector<Source>& sources, std::size_t count) {
  std::vector<Field> all;
  for (const Source& source : sources) {
    for (const Field& field : source.fields) {
      if (is_among(field.name, kGeometryFields)) continue;
      const auto known = std::ranges::find(all, field.name, &Field::name);
      if (known == all.end()) {
        all.push_back(field);
      } else if (known->type != field.type) {
        known->type = Type::f64;
      }
    }
  }
  std::vector<Column> columns;
  for (const Field& field : all) {
    Column& column = columns.emplace_back(field.name, make_values(field.type, count));
    std::visit([]<class T>(std::vector<T>& values) { std::ranges::fill(values, std::numeric_limits<T>::quiet_NaN()); },
               column.values);
  }
  return columns;
}

void read_points(const e57::ImageFile& file, Source& source, std::size_t first, ScanRows& rows) {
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

  const auto declared = static_cast<std::size_t>(source.points.childCount());
  e57::CompressedVectorReader reader = source.points.reader(buffers);
  for (std::size_t done = 0; done < declared;) {
    const std::size_t count = std::min<std::size_t>(reader.read(), declared - done);
    if (count == 0) throw InputError("{} declares {} records but holds {}", source.points.pathName(), declared, done);
    for (std::size_t i = 0; i < count; ++i) {
      Eigen::Vector3d& point = rows.points[first + done + i];
      if (invalid != nullptr && invalid[i] != 0) {
        point.setConstant(kUnknown);
      } else if (cartesian) {
        point = {a[i], b[i], c[i]};
      } else {
        point =
            a[i] * Eigen::Vector3d(std::cos(c[i]) * std::cos(b[i]), std::cos(c[i]) * std::sin(b[i]), std::sin(c[i]));
      }
    }
    for (Column& column : rows.columns) {
      if (const double* numbers = values(column.name.c_str())) assign_numbers({numbers, count}, column, first + done);
    }
    done += count;
  }
  reader.close();
}

/// E57 has flags for missing returns. Programs that write zeros instead write many, so a single one is a point.
void keep_lone_origin(std::size_t first, std::size_t count, ScanRows& rows) {
  const auto points = std::span(rows.points).subspan(first, count);
  const auto is_origin = [](const Eigen::Vector3d& point) { return point.isZero(0); };
  if (std::ranges::count_if(points, is_origin) != 1) return;
  rows.real_origins.push_back(first + (std::ranges::find_if(points, is_origin) - points.begin()));
}

e57::ImageFile open_file(const std::filesystem::path& path) {
  // Opening starts and stops the XML parser's library, which is not safe on two threads.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  return {path.string(), "r"};
}

ScanRows read_file(const std::filesystem::path& path) {
  const e57::ImageFile file = open_file(path);
  const e57::StructureNode root = file.root();
  ScanRows rows;
  if (!root.isDefined("data3D")) return rows;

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
    rows.scanner = rows.stations.back().translation;
    if (!rows.gps_time && scan.isDefined("acquisitionStart")) {
      rows.gps_time = number_at(e57::StructureNode(scan.get("acquisitionStart")), "dateTimeValue", 0);
    }
    total += count;
  }

  rows.resize_points(total);
  rows.columns = make_columns(sources, total);
  for (std::size_t i = 0, first = 0; i < sources.size(); first += rows.stations[i++].rows) {
    read_points(file, sources[i], first, rows);
    keep_lone_origin(first, rows.stations[i].rows, rows);
  }
  if (root.isDefined("coordinateMetadata"))
    rows.crs = crs_as_wkt(e57::StringNode(root.get("coordinateMetadata")).value());
  return rows;
}

}  // namespace

ScanRows read_e57(const std::filesystem::path& path) {
  try {
    return read_file(path);
  } catch (const e57::E57Exception& error) {
    throw InputError("the E57 file is damaged: {} ({})", e57::Utilities::errorCodeToString(error.errorCode()),
                     error.context());
  }
}

}  // namespace stillpoint::io::parts
