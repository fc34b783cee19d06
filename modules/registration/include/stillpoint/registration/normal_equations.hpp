#pragma once

#include <span>

#include "stillpoint/core/rigid.hpp"
#include "stillpoint/geometry/matching.hpp"

namespace stillpoint {

/// Coordinates for small motions in which all six are lengths: turns are about the site's centre and measured at its
/// radius. Eigenvalues then compare across rotation and translation, whatever the data's unit and origin.
struct MotionBasis {
  Eigen::Vector3d pivot = Eigen::Vector3d::Zero();
  double radius = 1;

  /// The centre and root-mean-square radius of the points, without the few that lie far from the rest.
  static MotionBasis around(std::span<const Point> points);

  /// How far the point moves along the direction per unit of each coordinate: Equation 14 of the three-class paper.
  [[nodiscard]] Twist jacobian(const Point& point, const Point& direction) const {
    Twist row;
    row << (point.cast<double>() - pivot).cross(direction.cast<double>()) / radius, direction.cast<double>();
    return row;
  }

  /// The exponential map, and its inverse.
  [[nodiscard]] Pose motion(const Twist& step) const;
  [[nodiscard]] Twist step(const Pose& motion) const;
};

/// The two sides of Equation 15, without damping: hessian * step = -gradient.
struct NormalEquations {
  Matrix6d hessian = Matrix6d::Zero();
  Twist gradient = Twist::Zero();

  void add(const Twist& jacobian, double residual, double weight) {
    const Twist weighted = weight * jacobian;
    hessian.noalias() += weighted * jacobian.transpose();
    gradient += residual * weighted;
  }

  NormalEquations& operator+=(const NormalEquations& other) {
    hessian += other.hessian;
    gradient += other.gradient;
    return *this;
  }

  /// Over the matches with a weight above zero.
  static NormalEquations of(std::span<const Match> matches, std::span<const float> weights, const MotionBasis& basis);

  /// Damps only if the condition number is above the limit, and then just enough to reach it.
  [[nodiscard]] Twist solve(double max_condition) const;
};

/// A symmetric matrix's eigenvalues, smallest first, and its eigenvectors as columns.
struct Spectrum {
  Twist values;
  Matrix6d vectors;

  explicit Spectrum(const Matrix6d& matrix);
};

}  // namespace stillpoint
