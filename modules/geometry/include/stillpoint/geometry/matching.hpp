#pragma once

#include <span>
#include <vector>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// How the distance from a source point to the target is measured.
enum class Residual {
  /// To the nearest point.
  kPoint,
  /// To the nearest point's tangent plane.
  kPlane,
};

/// A source point and its place on the target.
struct Match {
  /// Under the pose at which the match was made.
  Point source;
  Point target;
  /// The target's, with either sign. Zero for a point-to-point residual.
  Point normal;
  /// The nearest target point, or kNoIndex if the source point has no match.
  Index target_index;
  /// Equation 5 of the three-class paper: signed along the normal, or the distance for points. NaN without a match.
  float residual;

  static Match none(const Point& source) { return {source, source, Point::Zero(), kNoIndex, kUnknown}; }
  static Match to_plane(const Point& source, const Point& target, const Point& normal, Index target_index) {
    return {source, target, normal, target_index, normal.dot(source - target)};
  }

  [[nodiscard]] bool found() const { return target_index != kNoIndex; }
};

/// One match per source point, within the distance gate of Equation 4. Gives the target normals if it needs them.
/// Consecutive source points should lie close together, as an epoch's do.
void match_points(std::span<const Point> source, const Pose& pose, Epoch& target, Residual residual, float max_distance,
                  std::vector<Match>& matches);

}  // namespace stillpoint
