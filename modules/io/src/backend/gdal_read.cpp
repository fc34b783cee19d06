#include <algorithm>
#include <memory>

#include <ogrsf_frmts.h>

#include "backend/gdal_restraint.hpp"
#include "backend/parts.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::io::parts {
namespace {

/// The drivers whose files hold their own data. The others (VRT, WFS, ...) follow a file to wherever it points.
constexpr const char* kVectorDrivers =
    "ESRI Shapefile,GPKG,SQLite,OpenFileGDB,FlatGeobuf,GeoJSON,GeoJSONSeq,ESRIJSON,TopoJSON,JSONFG,MapInfo File,"
    "DXF,DGN,CAD,KML,LIBKML,GML,JML,CSV,ODS,XLSX,OGR_GMT,S57,SXF,Idrisi,MiraMonVector,AVCE00,AVCBin,EDIGEO,PCIDSK";

/// What GDAL objects to on this thread while this lives. It goes on with the next feature, and forgets.
class Objections {
 public:
  std::string first;
  /// The first that means a loss, whatever else is seen.
  std::string first_grave;

 private:
  static void note(CPLErr level, CPLErrorNum /*number*/, const char* text) {
    auto& self = *static_cast<Objections*>(CPLGetErrorHandlerUserData());
    if (level < CE_Warning) return;
    if (self.first.empty()) self.first = text;
    const bool is_on_corners = std::string_view(text).starts_with("OGRGeoJSONRead");
    if (self.first_grave.empty() && (level >= CE_Failure || is_on_corners)) self.first_grave = text;
  }

  CPLErrorHandlerPusher listener_{note, this};
};

Ring corners_of(const OGRLineString& line, Figures figures) {
  Ring ring;
  for (const OGRPoint& point : line) ring.emplace_back(point.getX(), point.getY());
  if (!std::ranges::all_of(ring, [](const Eigen::Vector2d& corner) { return corner.allFinite(); })) {
    throw InputError("a polygon has a corner that is not a finite number");
  }
  if (figures == Figures::kPolygons && line.get_IsClosed() != 0) ring.pop_back();
  if (figures == Figures::kPolygons && line.get_IsClosed() == 0 && ring.size() < 3)
    throw InputError("a polygon is cut off after {}", counted(ring.size(), "corner"));
  return ring;
}

void collect(const OGRGeometry& geometry, Figures figures, std::vector<Polygon>& polygons) {
  const OGRwkbGeometryType type = wkbFlatten(geometry.getGeometryType());
  if (geometry.IsEmpty()) return;
  if (OGR_GT_IsSubClassOf(type, wkbGeometryCollection) != 0) {
    for (const OGRGeometry* part : *geometry.toGeometryCollection()) collect(*part, figures, polygons);
  } else if (OGR_GT_IsNonLinear(type) != 0) {
    const std::unique_ptr<OGRGeometry> straightened(geometry.getLinearGeometry());
    if (straightened) collect(*straightened, figures, polygons);
  } else if (OGR_GT_IsSubClassOf(type, wkbPolygon) != 0 && figures == Figures::kPolygons) {
    polygons.emplace_back();
    for (const OGRLinearRing* ring : *geometry.toPolygon()) polygons.back().push_back(corners_of(*ring, figures));
  } else if (type == wkbLineString && (figures == Figures::kLines || geometry.toLineString()->get_IsClosed() != 0)) {
    polygons.push_back({corners_of(*geometry.toLineString(), figures)});  // Drawings give an outline as a line.
  }
}

template <class Visit>
void for_each_corner(std::vector<Polygon>& polygons, const Visit& visit) {
  for (Polygon& polygon : polygons) {
    for (Ring& ring : polygon) std::ranges::for_each(ring, visit);
  }
}

/// GeoJSON that names no system counts as degrees, but is often written with the scan's own coordinates.
bool could_be_degrees(std::vector<Polygon>& polygons) {
  double largest = 0;
  for_each_corner(
      polygons, [&](const Eigen::Vector2d& corner) { largest = std::max(largest, corner.lpNorm<Eigen::Infinity>()); });
  return largest <= 360;
}

void transform(std::vector<Polygon>& polygons, OGRSpatialReference from, const std::string& to_wkt, bool is_json) {
  OGRSpatialReference to;
  if (to.importFromWkt(to_wkt.c_str()) != OGRERR_NONE) throw InputError("the scan's CRS is not valid well-known text");
  to.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  for (OGRSpatialReference* crs : {&from, &to}) {
    if (crs->IsCompound() != 0) crs->StripVertical();
  }
  // A local system, or one of heights alone, says nothing about where on Earth the numbers lie.
  const auto is_on_earth = [](const OGRSpatialReference& crs) { return crs.IsLocal() == 0 && crs.IsVertical() == 0; };
  if (!is_on_earth(from) || to.IsVertical() != 0 || from.IsSame(&to) != 0) return;
  if (from.IsGeographic() != 0 && !could_be_degrees(polygons)) return;
  // GeoJSON cannot name a local system, so GDAL calls it WGS 84 even where the numbers are small.
  if (to.IsLocal() != 0 && is_json && from.IsGeographic() != 0) return;

  OGRCoordinateTransformationOptions options;
  options.SetBallparkAllowed(false);  // Ignoring a change of datum can be hundreds of metres off.
  const std::unique_ptr<OGRCoordinateTransformation> transformation(
      OGRCreateCoordinateTransformation(&from, &to, options));
  for_each_corner(polygons, [&](Eigen::Vector2d& corner) {
    if (transformation && transformation->Transform(1, &corner.x(), &corner.y()) != 0) return;
    throw InputError("its polygons cannot be transformed from '{}' to the scan's '{}'. Save them in the scan's system.",
                     name_of(from), name_of(to));
  });
}

std::vector<Polygon> read_layer(OGRLayer& layer, const std::string& crs, const std::string& where, Figures figures,
                                const Objections& at_opening) {
  if (!where.empty() && layer.SetAttributeFilter(where.c_str()) != OGRERR_NONE) {
    throw InputError("the condition \"{}\" does not fit the layer '{}': {}", where, layer.GetName(),
                     CPLGetLastErrorMsg());
  }
  const bool is_json =
      layer.GetDataset() != nullptr && std::string_view(layer.GetDataset()->GetDriverName()).starts_with("GeoJSON");
  std::vector<Polygon> polygons;
  {
    const Objections objections;
    const auto require_none = [&](const std::string& objection) {
      if (!objection.empty()) throw InputError("layer '{}' is damaged or cut off: {:.200}", layer.GetName(), objection);
    };
    for (const auto& feature : layer) {
      if (const OGRGeometry* geometry = feature->GetGeometryRef()) {
        collect(*geometry, figures, polygons);
      } else {
        // A feature may have no geometry, but not because it could not be read.
        require_none(objections.first.empty() && is_json ? at_opening.first : objections.first);
      }
    }
    require_none(objections.first_grave);
    if (at_opening.first_grave.starts_with("OGRGeoJSONRead")) require_none(at_opening.first_grave);
  }
  if (!crs.empty() && layer.GetSpatialRef() != nullptr) transform(polygons, *layer.GetSpatialRef(), crs, is_json);
  return polygons;
}

}  // namespace

std::vector<Polygon> read_figures(const std::filesystem::path& path, const std::string& crs,
                                  const FeatureFilter& filter, Figures figures) {
  const QuietAndOffline restraint;
  const Objections at_opening;
  const CPLStringList drivers(CSLTokenizeString2(kVectorDrivers, ",", 0));
  const char* const options[] = {"@WRITE_GFS=NO", nullptr};  // Or reading GML leaves a file beside it.
  // GDAL takes a relative name for a connection string or for inline data if it looks like one.
  const GDALDatasetUniquePtr file(
      GDALDataset::Open(std::filesystem::absolute(path).c_str(), GDAL_OF_VECTOR, drivers.List(), options));
  if (!file && CPLGetLastErrorType() >= CE_Failure) throw InputError("cannot be read: {}", CPLGetLastErrorMsg());
  if (!file) throw InputError("it is no vector file that holds its own data, such as GeoPackage, Shapefile or GeoJSON");

  std::vector<Polygon> polygons;
  std::vector<std::string> names;
  for (OGRLayer* layer : file->GetLayers()) {
    names.emplace_back(layer->GetName());
    if (layer->GetGeomType() == wkbNone || (!filter.layer.empty() && filter.layer != names.back())) continue;
    std::ranges::move(read_layer(*layer, crs, filter.where, figures, at_opening), std::back_inserter(polygons));
  }
  if (!filter.layer.empty() && std::ranges::count(names, filter.layer) == 0) {
    throw InputError("there is no layer '{}'. {}", filter.layer, suggest(filter.layer, names));
  }
  return polygons;
}

}  // namespace stillpoint::io::parts
