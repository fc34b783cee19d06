#include <cmath>
#include <memory>

#include <fmt/format.h>
#include <gdal_alg.h>

#include "backend/gdal_restraint.hpp"
#include "backend/parts.hpp"

namespace stillpoint::io::parts {
namespace {

void require(bool succeeded, const std::filesystem::path& path) {
  if (succeeded) return;
  throw std::runtime_error(fmt::format("cannot write {}: {}", path.filename().string(), CPLGetLastErrorMsg()));
}

GDALDriver& driver(const char* name) { return *GetGDALDriverManager()->GetDriverByName(name); }

void place(GDALDataset& raster, const Grid& grid, const Eigen::Affine2d& placement) {
  const Eigen::Affine2d cells = placement * Eigen::Translation2d(grid.corner) * Eigen::Scaling(grid.cell, -grid.cell);
  raster.SetGeoTransform(
      GDALGeoTransform(cells(0, 2), cells(0, 0), cells(0, 1), cells(1, 2), cells(1, 0), cells(1, 1)));
}

/// Without the heights' system: neither a displacement nor an outline in plan is a height.
OGRSpatialReference horizontal_crs(const std::string& wkt) {
  OGRSpatialReference crs;
  if (!wkt.empty() && crs.importFromWkt(wkt.c_str()) == OGRERR_NONE && crs.IsCompound() != 0) crs.StripVertical();
  crs.SetAxisMappingStrategy(OAMS_TRADITIONAL_GIS_ORDER);
  return crs.IsVertical() != 0 ? OGRSpatialReference() : crs;
}

/// Left to itself, GDAL would take an unknown datum for WGS 84, which can be 100 m off.
bool has_way_to_wgs84(const OGRSpatialReference& system) {
  OGRCoordinateTransformationOptions options;
  options.SetBallparkAllowed(false);
  return std::unique_ptr<OGRCoordinateTransformation>(
             OGRCreateCoordinateTransformation(&system, OGRSpatialReference::GetWGS84SRS(), options)) != nullptr;
}

std::unique_ptr<OGRGeometry> outline_of(const Mask& mask, const Eigen::Affine2d& placement,
                                        const std::filesystem::path& path) {
  const Grid& grid = mask.grid;
  const GDALDatasetUniquePtr memory(driver("MEM").Create("", grid.width, grid.height, 1, GDT_Byte, nullptr));
  require(memory != nullptr, path);
  place(*memory, grid, placement);
  GDALRasterBand* band = memory->GetRasterBand(1);
  OGRLayer* pieces = memory->CreateLayer("pieces", nullptr, wkbPolygon);
  require(band->RasterIO(GF_Write, 0, 0, grid.width, grid.height, const_cast<std::uint8_t*>(mask.cells.data()),
                         grid.width, grid.height, GDT_Byte, 0, 0) == CE_None &&
              GDALPolygonize(band, band, OGRLayer::ToHandle(pieces), -1, nullptr, nullptr, nullptr) == CE_None,
          path);
  OGRMultiPolygon stepped;
  for (const auto& piece : *pieces) stepped.addGeometry(piece->GetGeometryRef());
  return std::unique_ptr<OGRGeometry>(OGRGeometryFactory::forceToMultiPolygon(
      stepped.SimplifyPreserveTopology(0.75 * grid.cell * placement.linear().diagonal().minCoeff())));
}

/// One feature for each of `rows` rows of the table.
void write_features(const char* name, OGRwkbGeometryType type, std::size_t rows,
                    const std::function<std::unique_ptr<OGRGeometry>(std::size_t)>& geometry_of, const Columns& table,
                    const std::string& crs, const std::filesystem::path& path) {
  const QuietAndOffline restraint;
  const CPLConfigOptionSetter same_bytes("OGR_CURRENT_DATE", "2000-01-01T00:00:00.000Z", false);
  const bool is_package = path.extension() == ".gpkg";
  const OGRSpatialReference system = horizontal_crs(crs);
  CPLStringList options;
  // Ten decimals of a degree are 0.01 mm.
  if (!is_package && system.IsProjected() != 0 && has_way_to_wgs84(system))
    options.SetNameValue("RFC7946", "YES").SetNameValue("COORDINATE_PRECISION", "10");
  std::filesystem::remove(path);
  const GDALDatasetUniquePtr file(
      driver(is_package ? "GPKG" : "GeoJSON").Create(path.c_str(), 0, 0, 0, GDT_Unknown, nullptr));
  OGRLayer* layer =
      file ? file->CreateLayer(name, system.IsEmpty() ? nullptr : &system, type, options.List()) : nullptr;
  require(layer != nullptr, path);
  for (const Column& column : table) {
    const bool is_single = type_of(column) == Type::f32;
    OGRFieldDefn field(column.name.c_str(), is_integer(type_of(column)) ? OFTInteger64 : OFTReal);
    if (!column.words.empty()) field.SetType(OFTString);
    if (is_single) field.SetSubType(OFSTFloat32);
    require(layer->CreateField(&field) == OGRERR_NONE, path);
  }
  require(!is_package || file->StartTransaction() == OGRERR_NONE, path);
  for (std::size_t row = 0; row < rows; ++row) {
    OGRFeature feature(layer->GetLayerDefn());
    feature.SetGeometry(geometry_of(row));
    for (const Column& column : table) {
      const double value = column.number(row);
      if (!column.words.empty()) {
        feature.SetField(column.name.c_str(), column.words.at(static_cast<std::size_t>(value)).c_str());
      } else if (!std::isnan(value)) {
        feature.SetField(column.name.c_str(), value);
      }
    }
    require(layer->CreateFeature(&feature) == OGRERR_NONE, path);
  }
  require((!is_package || file->CommitTransaction() == OGRERR_NONE) && file->Close() == CE_None, path);
}

}  // namespace

void write_geotiff(const Grid& grid, std::span<const Band> bands, const std::string& crs,
                   const Eigen::Affine2d& placement, const std::string& description,
                   const std::filesystem::path& path) {
  const QuietAndOffline restraint;
  const CPLConfigOptionSetter no_file_beside("GDAL_PAM_ENABLED", "NO", false);
  const char* const options[] = {"COMPRESS=DEFLATE", "ZLEVEL=1",         "TILED=YES",
                                 "INTERLEAVE=BAND",  "BIGTIFF=IF_SAFER", nullptr};
  const GDALDatasetUniquePtr file(driver("GTiff").Create(path.c_str(), grid.width, grid.height,
                                                         static_cast<int>(bands.size()), GDT_Float32, options));
  require(file != nullptr, path);
  place(*file, grid, placement);
  if (const OGRSpatialReference system = horizontal_crs(crs); !system.IsEmpty()) file->SetSpatialRef(&system);
  file->SetMetadataItem("TIFFTAG_IMAGEDESCRIPTION", description.c_str());
  for (int number = 1; number <= std::ssize(bands); ++number) {
    GDALRasterBand& band = *file->GetRasterBand(number);
    band.SetDescription(bands[number - 1].name.c_str());
    band.SetUnitType(bands[number - 1].unit.c_str());
    band.SetNoDataValue(NAN);
  }
  for (int number = 1; number <= std::ssize(bands); ++number) {
    require(file->GetRasterBand(number)->RasterIO(GF_Write, 0, 0, grid.width, grid.height,
                                                  const_cast<float*>(bands[number - 1].values.data()), grid.width,
                                                  grid.height, GDT_Float32, 0, 0) == CE_None,
            path);
  }
  require(file->Close() == CE_None, path);
}

void write_outlines(std::span<const Mask> masks, const Columns& table, const std::string& crs,
                    const Eigen::Affine2d& placement, const std::filesystem::path& path) {
  const auto outline = [&](std::size_t row) { return outline_of(masks[row], placement, path); };
  write_features("regions", wkbMultiPolygon, masks.size(), outline, table, crs, path);
}

void write_points(std::span<const Eigen::Vector2d> places, const Columns& table, const std::string& layer,
                  const std::string& crs, const std::filesystem::path& path) {
  const auto point = [&](std::size_t row) { return std::make_unique<OGRPoint>(places[row].x(), places[row].y()); };
  write_features(layer.c_str(), wkbPoint, places.size(), point, table, crs, path);
}

}  // namespace stillpoint::io::parts
