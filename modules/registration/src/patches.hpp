#pragma once

#include "probes.hpp"

namespace stillpoint {

/// A residual that is linear in a small step of the pose, with its variance from noise alone.
struct Observation {
  Eigen::Matrix<float, 6, 1> jacobian = Eigen::Matrix<float, 6, 1>::Zero();
  float residual = 0;
  /// 0 marks an observation that is not to be used.
  float variance = 0;
  /// How much more the residuals within a patch vary than both scans' own scatter explains, as a ratio of variances.
  float disorder = 0;

  [[nodiscard]] bool usable() const { return variance > 0; }
  [[nodiscard]] float after(const Eigen::Matrix<float, 6, 1>& step) const { return residual + jacobian.dot(step); }
};

/// The evidence of one iteration, one entry per probe.
struct Patches {
  /// The probes themselves. A stray, and a probe that is not allowed or has no match, is not usable.
  std::vector<Observation> points;
  /// The weighted means around them.
  std::vector<Observation> means;
  /// The typical deviation of the two scans' points together.
  double noise = 0;
  /// How much the means differ from those around them, as a variance, per variance that noise gives a mean.
  double roughness = 0;

  /// The largest correlated error that is believable. Beyond it, a misfit is movement.
  [[nodiscard]] double most_correlated() const;

  /// Gives the residuals after a small step of the pose.
  void move(const Twist& step);

  /// `allowed` has a flag per probe, and `floor` is the least deviation.
  Patches(const Probes& probes, std::span<const Match> matches, std::span<const SurfaceFit> fits,
          std::span<const std::uint8_t> allowed, const MotionBasis& basis, float floor);
};

}  // namespace stillpoint
