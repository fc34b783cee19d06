#pragma once

#include "stillpoint/geometry/surface_fit.hpp"

namespace stillpoint {

struct FitAttempt {
  SurfaceFit fit;
  /// Two directions across the query's, and the second derivatives of the height along them: uu, uv and vv.
  std::array<Point, 2> axes;
  Point bend;
  /// The points lie around the query, but along a line or in a ball of noise, so that more of them would help.
  bool is_on_line = false;
  bool is_in_noise = false;
};

/// Fits one batch, in which every query has the same number of neighbours. `attempts` has room for 16.
void fit_batch(const KdTree& tree, const NeighbourBatch& batch, const Point* queries, const Point* directions,
               FitAttempt* attempts);

}  // namespace stillpoint
