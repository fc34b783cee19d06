#pragma once

#include "readings.hpp"

namespace stillpoint {

/// A cell's motion, from the readings of the cells around it.
struct Estimate {
  LocalMotion motion;
  /// Of the shift, from the scatter of those readings alone.
  Eigen::Matrix3f covariance = Eigen::Matrix3f::Zero();
  /// Whether shape that both scans have fixes the shift in all three directions.
  bool is_fixed = false;
  /// How many times more the cells scatter about that motion than their noise explains, as a variance.
  float lack_of_fit = 1;
};

/// The radius that holds 95 % of the errors with that covariance. It is exact if they lie along one line, and within
/// 1 % in a plane or a ball.
float radius_at_95(const Eigen::Matrix3f& covariance);

/// Fits one motion to the cells around this one that went about the same way as the guess, in the smallest window from
/// `first` on that fixes it well.
Estimate estimate_motion(const Cells& cells, std::span<const Reading> readings, Index cell, float spacing,
                         const LocalMotion& guess, WindowSize first);

}  // namespace stillpoint
