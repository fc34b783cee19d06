#pragma once

#include <optional>
#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// A sphere that was fitted to the points on it.
struct Sphere {
  Eigen::Vector3d centre;
  double radius = 0;
  /// Of the centre and the radius, in that order. A scanner sees only a cap, so the two are far from independent.
  Eigen::Matrix4d covariance;
  /// Of the points about it.
  double deviation = 0;
  std::size_t points = 0;

  /// How far the centre moves per unit by which the radius is held at another value.
  [[nodiscard]] Eigen::Vector3d shift_per_radius() const { return covariance.col(3).head<3>() / covariance(3, 3); }
  [[nodiscard]] Eigen::Vector3d centre_for(double known_radius) const {
    return centre + (known_radius - radius) * shift_per_radius();
  }
  /// Of the centre, if the radius is known.
  [[nodiscard]] Eigen::Matrix3d covariance_of_centre() const {
    return covariance.topLeftCorner<3, 3>() - shift_per_radius() * covariance.row(3).head<3>();
  }
};

/// The free-standing sphere whose centre is nearest to the origin, and within `reach` of it. Its radius is at most that
/// too, and about `radius` unless that is NaN. The points must cover twice the reach.
std::optional<Sphere> find_sphere(std::span<const Point> points, double reach, double radius);

}  // namespace stillpoint
