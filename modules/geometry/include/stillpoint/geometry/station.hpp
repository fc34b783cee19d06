#pragma once

#include <optional>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Where the scanner stood, in the coordinates of the epoch's points, if these show clearly that all of them were
/// scanned from that one place. It goes by the points alone, and takes some milliseconds at any size.
///
/// Merged stations, a moving platform, a grid, and a scan that was thinned until no raster is left have none.
std::optional<Eigen::Vector3d> find_station(const Epoch& epoch);

/// Those that were given, or else the one that `find_station` finds. A sample may be too thin to show the raster and a
/// tile too narrow, so for the parts of a site it is found once, where their other figures are.
std::vector<Eigen::Vector3d> stations_of(const Epoch& epoch, const Frame& frame);

}  // namespace stillpoint
