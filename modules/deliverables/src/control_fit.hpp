#pragma once

#include <optional>

#include "stillpoint/registration/stable_ground.hpp"

namespace stillpoint {

/// A target's centre in both scans, in the frame.
struct TargetPair {
  Eigen::Vector3d reference;
  Eigen::Vector3d current;
  /// Of their difference.
  Eigen::Matrix3d covariance;
};

/// A motion of the current scan by least squares on targets, and perhaps on the surface too.
struct ControlFit {
  Pose motion = Pose::Identity();
  /// In the basis. It is enlarged if the residuals are larger than expected.
  Matrix6d covariance = Matrix6d::Zero();
  /// Which targets took part.
  std::vector<bool> used;
  /// The sum of the squared residuals, in deviations, and what chance makes that on average.
  double squares = 0;
  double freedom = 0;
  /// Whether all six directions are known.
  bool is_complete = false;

  /// Whether chance explains the residuals.
  [[nodiscard]] bool is_consistent() const;

  /// `surface` is null, or the stable ground, which then counts with its own covariance.
  static ControlFit of(std::span<const TargetPair> targets, std::vector<bool> used, const MotionBasis& basis,
                       const RigidBody* surface = nullptr);
  /// Of the targets alone, without those that moved against most of the others. With all of them if that leaves too few
  /// to tell.
  static ControlFit of_majority(std::span<const TargetPair> targets, const MotionBasis& basis);
};

}  // namespace stillpoint
