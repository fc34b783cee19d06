#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/core/grid.hpp"

// Files for a GIS. `crs` is well-known text, or empty, and `placement` takes a grid's coordinates into that system.
// The same input gives the same bytes.

namespace stillpoint {

struct Band {
  std::string name;
  std::string unit;
  /// One per cell. NaN is the file's NoData.
  std::vector<float> values;
};

void write_geotiff(const Grid& grid, std::span<const Band> bands, const std::string& crs,
                   const Eigen::Affine2d& placement, const std::string& description, const std::filesystem::path& path);

/// The cells of a grid that are not 0.
struct Mask {
  Grid grid;
  std::vector<std::uint8_t> cells;
};

/// Writes the outline of each mask as a feature, with that row of the table. The extension chooses GeoPackage or
/// GeoJSON, which is in longitude and latitude if there is a CRS on a known datum.
void write_outlines(std::span<const Mask> masks, const Columns& table, const std::string& crs,
                    const Eigen::Affine2d& placement, const std::filesystem::path& path);

/// The same with a point for each row, in a layer of that name.
void write_points(std::span<const Eigen::Vector2d> places, const Columns& table, const std::string& layer,
                  const std::string& crs, const std::filesystem::path& path);

}  // namespace stillpoint
