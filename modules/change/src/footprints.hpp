#pragma once

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// The area that a point stands for as seen along a direction: all that lies nearer to it than to any other point.
struct Footprint {
  float area = 0;
  /// The part of that which lies in a gap of the scan.
  float in_gap = 0;
};

/// Of the chosen points, which must be ascending. They share the gaps between them, and those to the points around,
/// up to `widest_gap`. What lies over `step` from all points is in a gap.
std::vector<Footprint> footprints(const Epoch& epoch, std::span<const Index> chosen, const Point& direction, float step,
                                  float widest_gap);

}  // namespace stillpoint
