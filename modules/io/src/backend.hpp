#pragma once

#include <filesystem>

#include "las/layout.hpp"
#include "records/scan_rows.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/io/gis.hpp"
#include "stillpoint/io/polygons.hpp"

namespace stillpoint::io {

/// What to take from a vector file. A line comes as a polygon of one ring, which is not closed.
enum class Figures { kPolygons, kLines };

/// The work that is left to PDAL, GDAL, PROJ and libE57Format. All of it is safe on several threads.
struct Backend {
  /// Well-known text from a LAS file's GeoTIFF records; empty if they define no system.
  std::string (*crs_from_geotiff)(const std::vector<Vlr>& records);
  /// The same from "EPSG:25832". Throws InputError.
  std::string (*crs_from_code)(const std::string& code);

  /// In pieces as InputFile states them, but never across stations.
  void (*read_e57)(const std::filesystem::path& path, std::size_t piece_rows, const TakeRows& take);

  CrsFacts (*describe_crs)(const std::string& wkt);
  bool (*same_crs)(const std::string& first_wkt, const std::string& second_wkt);
  decltype(&stillpoint::difference_in_datum) difference_in_datum;
  decltype(&stillpoint::reproject) reproject;

  std::vector<Polygon> (*read_figures)(const std::filesystem::path& path, const std::string& crs,
                                       const FeatureFilter& filter, Figures figures);
  decltype(&stillpoint::write_geotiff) write_geotiff;
  decltype(&stillpoint::write_outlines) write_outlines;
  decltype(&stillpoint::write_points) write_points;
};

/// Loads the backend's library on first use.
const Backend& backend();

}  // namespace stillpoint::io
