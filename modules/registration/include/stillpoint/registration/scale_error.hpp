#pragma once

#include <algorithm>
#include <cmath>

#include "stillpoint/stage/constants.hpp"

namespace stillpoint {

/// The deviation that the scanners' scale adds over that distance. It stays well below their noise, since a site that
/// is much larger than their range was put together from many stations.
inline double error_of_scale(double distance, double noise) {
  return std::min(method::kScaleError * std::abs(distance), method::kSmoothMisfit * noise);
}

}  // namespace stillpoint
