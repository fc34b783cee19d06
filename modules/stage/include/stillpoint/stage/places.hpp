#pragma once

#include <string>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/stage/frame.hpp"

// For handing out what was found in a frame, in the terms of the files.

namespace stillpoint {

/// How many more decimals that coordinate of the files needs than a length does: 5 for degrees, and otherwise none.
int extra_decimals(const Frame& frame, int axis);

/// A place in the files' coordinates, as exact as a length with that many decimals.
std::string readable_place(const Frame& frame, const Eigen::Vector3d& in_file, int decimals = 2);

/// The system of what `Frame::to_plan` gives, for a scan in that frame. Empty if there is none.
inline const std::string& crs_of_plan(const Frame& frame, const Scan& scan) {
  return frame.is_upright() ? scan.crs : frame.plan_crs;
}

/// Turns whichever normals, motions and turns the columns have.
void turn_vectors(Columns& columns, const Eigen::Matrix3d& turn);

}  // namespace stillpoint
