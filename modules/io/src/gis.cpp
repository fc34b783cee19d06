#include "stillpoint/io/gis.hpp"

#include "backend.hpp"

namespace stillpoint {

// GDAL takes a relative name for a connection string if it looks like one.

void write_geotiff(const Grid& grid, std::span<const Band> bands, const std::string& crs,
                   const Eigen::Affine2d& placement, const std::string& description,
                   const std::filesystem::path& path) {
  io::backend().write_geotiff(grid, bands, crs, placement, description, std::filesystem::absolute(path));
}

void write_outlines(std::span<const Mask> masks, const Columns& table, const std::string& crs,
                    const Eigen::Affine2d& placement, const std::filesystem::path& path) {
  io::backend().write_outlines(masks, table, crs, placement, std::filesystem::absolute(path));
}

void write_points(std::span<const Eigen::Vector2d> places, const Columns& table, const std::string& layer,
                  const std::string& crs, const std::filesystem::path& path) {
  io::backend().write_points(places, table, layer, crs, std::filesystem::absolute(path));
}

}  // namespace stillpoint
