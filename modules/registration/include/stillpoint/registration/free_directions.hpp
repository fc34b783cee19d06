#pragma once

#include <string>
#include <vector>

#include "stillpoint/registration/normal_equations.hpp"

namespace stillpoint {

/// The motions that a surface cannot show: a wall's sliding in its plane, a tunnel's along its axis.
///
/// Noise tilts the normals, so no eigenvalue of the normal matrix is ever zero, and a fixed limit would depend on the
/// scanner. Instead, a direction is free if the matrix is not clearly stiffer there than that noise alone makes it.
class FreeDirections {
 public:
  /// The normal matrix, and the share of it that noise explains.
  struct Stiffness {
    Matrix6d total = Matrix6d::Zero();
    Matrix6d from_noise = Matrix6d::Zero();

    /// `tilt_variance` is that of the normal, in either direction.
    void add(const MotionBasis& basis, const Point& point, const Point& normal, double tilt_variance, double weight);
    Stiffness& operator+=(const Stiffness& other);
  };

  /// None is free.
  FreeDirections() = default;
  explicit FreeDirections(const Stiffness& stiffness);

  [[nodiscard]] std::size_t count() const { return directions_.size(); }
  /// Projects a step onto the free directions.
  [[nodiscard]] const Matrix6d& projector() const { return projector_; }

  /// The inverse of a normal matrix among the other directions, and zero along the free ones.
  [[nodiscard]] Matrix6d invert(const Matrix6d& hessian) const;
  /// The step that solves the equations along those directions.
  [[nodiscard]] Twist solve(const NormalEquations& equations) const;

  /// "sliding along x", "turning about (0.00, 0.71, 0.71)".
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  /// Orthonormal, in the MotionBasis; pure slides first.
  std::vector<Twist> directions_;
  Matrix6d projector_ = Matrix6d::Zero();
};

}  // namespace stillpoint
