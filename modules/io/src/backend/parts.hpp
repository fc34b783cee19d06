#pragma once

#include "backend.hpp"

/// The functions behind the members of Backend.
namespace stillpoint::io::parts {

StatedSystem system_of_keys(const GeoKeys& records);
StatedSystem with_units(const std::string& wkt, std::optional<double> in_plan, std::optional<double> of_heights);
void read_raster(const std::filesystem::path& path, std::optional<int> band, std::size_t piece_rows,
                 const TakeRows& take);
std::vector<std::filesystem::path> files_of_raster(const std::filesystem::path& path);
std::function<std::string(std::size_t)> open_laszip(const std::filesystem::path& path, const LasRecord& record);
std::string unpack(const std::filesystem::path& path, Packing packing, const TakeBytes& take);
void read_e57(const std::filesystem::path& path, std::size_t piece_rows, const TakeRows& take);
std::string crs_from_code(const std::string& code);
CrsFacts describe_crs(const std::string& wkt);
bool same_crs(const std::string& first_wkt, const std::string& second_wkt);
decltype(stillpoint::difference_in_datum) difference_in_datum;
decltype(stillpoint::reproject) reproject;
decltype(stillpoint::stretch_to_ground) stretch_to_ground;
decltype(stillpoint::tangent_map) tangent_map;
std::vector<Polygon> read_figures(const std::filesystem::path& path, const std::string& crs,
                                  const FeatureFilter& filter, Figures figures);
decltype(stillpoint::write_geotiff) write_geotiff;
decltype(stillpoint::write_outlines) write_outlines;
decltype(stillpoint::write_points) write_points;

/// Well-known text for that or for a code such as "EPSG:32632"; empty for anything else.
std::string crs_as_wkt(const std::string& definition);
/// In metres, if its keys name one.
std::optional<double> height_unit_of_geotiff(const std::filesystem::path& path);
/// Keeps the PROJ contexts that other libraries make from now on quiet and off the network.
void restrain_proj();

}  // namespace stillpoint::io::parts
