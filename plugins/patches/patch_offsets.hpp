#pragma once

#include <vector>

#include "stillpoint/geometry/matching.hpp"
#include "supervoxels.hpp"

namespace stillpoint::patches {

/// How the current scan lies over one supervoxel of the reference.
struct PatchOffset {
  /// The source points there, without strays. Empty if too few are, and then the figures below are NaN.
  std::vector<Index> points;
  /// Their mean distance along the normals.
  float mean = kUnknown;
  /// What a tilt between the two surfaces adds to that at the rim.
  float tilt = kUnknown;
  /// The standard deviation of the distances, beyond those two.
  float scatter = kUnknown;

  [[nodiscard]] bool measured() const { return !points.empty(); }
  /// The standard error of the mean.
  [[nodiscard]] double error() const { return scatter / std::sqrt(points.size()); }
};

/// One per supervoxel, from point-to-plane matches.
std::vector<PatchOffset> measure_offsets(std::span<const Match> matches, const Epoch& reference,
                                         const Segmentation& segmentation);

}  // namespace stillpoint::patches
