#pragma once

#include <optional>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// A piece of the reference, some 40 spacings wide.
struct Cutout {
  std::vector<Point> points;
  Point centre;
  /// The direction from which it is seen.
  Point normal;
  float spacing;
};

/// Looks for the cutout's relief in the current scan, up to `reach` along the surface, by correlating pictures of their
/// heights. The shift is good to about a spacing. There is none if no place fits clearly better than all others.
std::optional<Point> search_for_relief(const Cutout& cutout, const KdTree& current, float reach);

}  // namespace stillpoint
