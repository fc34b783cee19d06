#pragma once

#include <functional>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// A stretch of a line, from and to these multiples of its unit direction.
struct LineStretch {
  Point origin;
  Point direction;
  float from;
  float to;
  /// How far beside it a point may lie.
  float radius;
};

/// The point nearest to the line for which counts(index, squared distance) holds, or kNoIndex.
Index nearest_to_line(const KdTree& tree, const LineStretch& line, const std::function<bool(Index, float)>& counts);

}  // namespace stillpoint
