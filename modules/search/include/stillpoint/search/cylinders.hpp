#pragma once

#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// Centred on a core point and along its normal. The bounds are included.
struct Cylinder {
  float radius;
  float half_length;
};

/// The points in one cylinder, projected on its axis and measured from its centre.
struct CylinderContent {
  Index count;
  /// 0 if there are none.
  float mean;
  /// The sum of their squared deviations from the mean.
  float squares;
};

/// One projection per core point, on all threads. A cylinder with a NaN normal is empty.
/// That is fastest when consecutive core points lie close together, as the points of any KdTree do.
std::vector<CylinderContent> project_cylinders(const KdTree& tree, std::span<const Point> cores,
                                               std::span<const Point> normals, const Cylinder& cylinder);

}  // namespace stillpoint
