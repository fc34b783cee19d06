#pragma once

#include "sketch.hpp"
#include "stillpoint/registration/normal_equations.hpp"

namespace stillpoint::coarse {

/// Normals with a larger cosine between them can belong to one place.
inline constexpr float kAlikeNormals = 0.85F;

/// How far apart two poses put the body, in its radii. A turn about its centre counts as its angle in radians.
double separation(const MotionBasis& body, const Pose& first, const Pose& second);

/// Within this separation from its pose, a scan already lies on the reference.
inline constexpr double kInPlace = 0.05;
/// Fine registration gets this far unaided.
inline constexpr double kInBasin = 0.15;

/// A pose, and how well the sketches bear it out.
struct Fit {
  Pose pose = Pose::Identity();
  /// The separation from the given pose.
  double travel = 0;
  /// The share of the smaller sketch that lies on the other in whole pieces. Surfaces that only cross have none.
  double support = 0;
  /// Of the surface that comes near the other sketch, the share that lies on it, for the direction of normals where
  /// that is least. A floor that fits cannot make up for walls that do not.
  double agreement = 0;

  [[nodiscard]] double merit() const { return support * std::sqrt(agreement); }
};

/// A short ICP that at first heeds surfaces up to `reach` apart. Directions that the geometry cannot fix end at the
/// given pose, wherever they start. Several may run on the same sketches at once.
Fit settle(Sketches& sketches, const Pose& start, double reach);

}  // namespace stillpoint::coarse
