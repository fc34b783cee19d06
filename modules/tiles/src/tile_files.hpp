#pragma once

#include "archive.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/tiles/tiles.hpp"

// A tile's points are records of a Scan, its rows in the whole scan and their roles.
// Its result is a TileSummary, and then a record of rows and Columns for each piece of the reference that it has rows
// of.

namespace stillpoint {

/// A row of the reference, and the number of the tile's region that it is in, from 0.
using Membership = std::pair<Index, Index>;

struct TileSummary {
  PerScan<PointUse> uses;
  std::vector<double> seconds;
  /// Its pieces of regions.
  Regions regions;
  /// The halo's points that they touch, and their own points that lie in another tile's halo.
  std::vector<Membership> touched;
  std::vector<Membership> shared;
};

STILLPOINT_ARCHIVED(MotionSums, it.area, it.mean, it.products, it.lod95, it.squared_displacement, it.min_explained)
STILLPOINT_ARCHIVED(Correlogram, it.first_lag, it.variogram)
STILLPOINT_ARCHIVED(Peak, it.value, it.assured)
STILLPOINT_ARCHIVED(RegionSums, it.points, it.area, it.volume, it.enclosed, it.place, it.displacement,
                    it.squared_displacement, it.lod95, it.score, it.support, it.bias, it.correlated, it.correlogram,
                    it.scatter, it.bounds.min(), it.bounds.max(), it.peak, it.is_object, it.has_side, it.is_sure,
                    it.moving, it.motion, it.area_along, it.displacement_along, it.peak_along)
STILLPOINT_ARCHIVED(Untold::Surface, it.area, it.largest, it.place)
STILLPOINT_ARCHIVED(Regions, it.table, it.sums, it.rules.min_points, it.rules.min_area, it.rules.clear_small,
                    it.untold.only)
STILLPOINT_ARCHIVED(PointUse, it.duplicates, it.used)
STILLPOINT_ARCHIVED(TileSummary, it.uses, it.seconds, it.regions, it.touched, it.shared)

struct TilePoints {
  std::shared_ptr<Scan> scan;
  /// In the whole scan, ascending.
  std::vector<Index> rows;
  std::vector<std::uint8_t> roles;
};

PerScan<TilePoints> load_tile(const Workspace& workspace, std::size_t tile);

}  // namespace stillpoint
