#pragma once

#include "surface_pairs.hpp"

namespace stillpoint {

/// What is known of each point's error before the stable ground has been asked.
class KnownErrors {
 public:
  KnownErrors(const Survey& survey, const SurfacePairs& pairs);

  /// Of the pose, the scale and the rounding, none of which averages out.
  [[nodiscard]] float variance(Index i) const;

 private:
  /// The variance of a pose's error along a direction, at a point.
  class PoseVariance {
   public:
    PoseVariance(const Matrix6d& covariance, const Eigen::Vector3d& pivot)
        : covariance_(covariance.cast<float>()), pivot_(pivot.cast<float>()), is_zero_(covariance.isZero(0)) {}

    [[nodiscard]] bool is_zero() const { return is_zero_; }
    [[nodiscard]] float along(const Point& direction, const Point& point) const;

   private:
    Eigen::Matrix<float, 6, 6> covariance_;
    Point pivot_;
    bool is_zero_;
  };

  const SurfacePairs& pairs_;
  PerScan<Eigen::Vector3d> steps_;
  double noise_;
  Eigen::Matrix3f to_current_file_;
  PoseUncertainty uncertainty_;
  PoseVariance pose_;
  PoseVariance doubt_;
  std::span<const float> of_warp_;
};

}  // namespace stillpoint
