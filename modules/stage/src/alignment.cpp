#include "stillpoint/stage/alignment.hpp"

#include <fmt/format.h>

namespace stillpoint {

std::string ran_out_of_iterations(int limit) {
  return fmt::format("it ran out of iterations (max_iterations is {})", limit);
}

const char* Verdict::word() const {
  return std::array{"accepted", "partial", "ambiguous", "refused"}[static_cast<std::size_t>(kind)];
}

Eigen::Matrix4d Alignment::transform() const {
  // Only the difference from the identity is conjugated, as in `motion_to_file`.
  Eigen::Matrix4d stretch = Eigen::Matrix4d::Zero();
  for (int axis = 0; axis < 3; ++axis)
    stretch.col(axis).head<3>() = frame.step_to_file(warp.stretch * frame.step_to_local(Eigen::Vector3d::Unit(axis)));
  stretch.col(3).head<3>() = -stretch.topLeftCorner<3, 3>() * warp.centre;
  return frame.motion_to_file(pose) * (Eigen::Matrix4d::Identity() + stretch) *
         conversion.factors.homogeneous().eval().asDiagonal();
}

Pose Alignment::pose_in(const Frame& other) const {
  const Eigen::Vector3d origin = frame.to_local(other.origin);
  Pose there = pose;
  there.translation() += pose.linear() * origin - origin;
  return there;
}

PoseUncertainty Alignment::uncertainty_in(const Frame& other) const {
  PoseUncertainty there = uncertainty;
  there.pivot -= frame.to_local(other.origin);
  return there;
}

}  // namespace stillpoint
