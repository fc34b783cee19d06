#pragma once

#include "stillpoint/stage/epoch.hpp"

// Whether a scanner could have seen the ground from where it is said to have stood. A position that is merely rough or
// far passes, since only its side matters.

namespace stillpoint {

/// Enough points from all over a site to judge a position by.
inline constexpr std::size_t kViewedPoints = 4096;

/// Throws InputError, with the cause, if the epoch cannot have been scanned from that place in its file's coordinates.
void check_scanner(const Epoch& epoch, const Frame& frame, const Eigen::Vector3d& scanner);

/// Takes the place from each of the epoch's stations that, under the pose, cannot have seen that ground, and empties
/// the list if none is left. It is no error: programs store a shift of large coordinates where a file has room for a
/// station's pose.
void drop_blind_stations(Epoch& epoch, const Pose& pose, std::span<const Point> ground);

}  // namespace stillpoint
