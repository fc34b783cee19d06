#pragma once

#include <optional>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Where the scanner stood, in the coordinates of the epoch's points, if these show clearly that all of them were
/// scanned from that one place. It goes by the points alone, and takes some milliseconds at any size.
///
/// Merged stations, a moving platform, a grid, and a scan that was thinned until no raster is left have none.
std::optional<Eigen::Vector3d> find_station(const Epoch& epoch);

}  // namespace stillpoint
