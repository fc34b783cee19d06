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

/// The three records of GeoTIFF keys in a LAS file.
struct GeoKeys {
  std::vector<std::uint16_t> directory;
  std::string_view doubles;
  std::string text;
};

enum class Packing { kGzip, kZip, kOtherStream };
using TakeBytes = std::function<void(std::string_view)>;

/// The work that is left to GDAL, PROJ, libgeotiff, libE57Format, LASzip and libarchive. All of it is safe on several
/// threads.
struct Backend {
  StatedSystem (*system_of_keys)(const GeoKeys& records);
  /// The system of that well-known text, in the units that are given. One without a name or a place is only its units.
  StatedSystem (*with_units)(const std::string& wkt, std::optional<double> in_plan, std::optional<double> of_heights);
  /// Well-known text from "EPSG:25832". Throws InputError.
  std::string (*crs_from_code)(const std::string& code);

  /// In pieces as InputFile states them, but never across stations.
  void (*read_e57)(const std::filesystem::path& path, std::size_t piece_rows, const TakeRows& take);
  void (*read_raster)(const std::filesystem::path& path, std::optional<int> band, std::size_t piece_rows,
                      const TakeRows& take);
  /// With those beside it that say where it lies or how it is stored.
  std::vector<std::filesystem::path> (*files_of_raster)(const std::filesystem::path& path);
  /// Returns what gives the next so many records of the LAZ file, unpacked.
  std::function<std::string(std::size_t)> (*open_laszip)(const std::filesystem::path& path, const LasRecord& record);
  /// Hands over the content of a compressed file, and returns its name.
  std::string (*unpack)(const std::filesystem::path& path, Packing packing, const TakeBytes& take);

  CrsFacts (*describe_crs)(const std::string& wkt);
  bool (*same_crs)(const std::string& first_wkt, const std::string& second_wkt);
  decltype(&stillpoint::difference_in_datum) difference_in_datum;
  decltype(&stillpoint::reproject) reproject;
  decltype(&stillpoint::stretch_to_ground) stretch_to_ground;
  decltype(&stillpoint::tangent_map) tangent_map;

  std::vector<Polygon> (*read_figures)(const std::filesystem::path& path, const std::string& crs,
                                       const FeatureFilter& filter, Figures figures);
  decltype(&stillpoint::write_geotiff) write_geotiff;
  decltype(&stillpoint::write_outlines) write_outlines;
  decltype(&stillpoint::write_points) write_points;
};

/// Loads the backend's library on first use.
const Backend& backend();

}  // namespace stillpoint::io
