#pragma once

#include <span>
#include <string>
#include <vector>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/core/rigid.hpp"

namespace stillpoint {

/// The local frame that all epochs of a survey share. Floats are only ever relative to its origin, so that survey
/// coordinates keep their decimals. It has true lengths in one unit on all three axes, and z is up.
struct Frame {
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  /// Local units per unit of the files' z, where heights are in another unit than x and y.
  double height_scale = 1;
  double metres_per_unit = 1;
  /// Takes a step in the files, after the height scale, into the frame. It stretches x and y if they are degrees or
  /// those of a distorting projection, or else turns files whose z is not up.
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity();
  /// Of Earth-centred files: how far height 0 lies above their zero, and the map on which the plan lies, as well-known
  /// text.
  double zero_level = 0;
  std::string plan_crs;

  [[nodiscard]] Eigen::Vector3d step_to_local(const Eigen::Vector3d& in_file) const {
    return axes * in_file.cwiseProduct(Eigen::Vector3d(1, 1, height_scale));
  }
  [[nodiscard]] Eigen::Vector3d step_to_file(const Eigen::Vector3d& local) const;
  [[nodiscard]] Eigen::Vector3d to_local(const Eigen::Vector3d& in_file) const {
    return step_to_local(in_file - origin);
  }
  [[nodiscard]] Eigen::Vector3d to_file(const Eigen::Vector3d& local) const { return step_to_file(local) + origin; }

  /// Whether the files' z is up.
  [[nodiscard]] bool is_upright() const { return axes(2, 2) == 1; }
  /// Takes a direction or a true displacement from the frame's axes to those of the files, and keeps its length.
  [[nodiscard]] Eigen::Matrix3d turn_to_file() const;
  /// In local units.
  [[nodiscard]] double height_of_origin() const { return step_to_local(origin).z() - zero_level; }
  /// Takes local x and y to where a GIS has them: the files' x and y if their z is up.
  [[nodiscard]] Eigen::Affine2d to_plan() const;

  /// The same motion as it acts on the files' coordinates, and the reverse.
  [[nodiscard]] Eigen::Matrix4d motion_to_file(const Pose& local) const;
  [[nodiscard]] Eigen::Matrix4d motion_to_local(const Eigen::Matrix4d& in_file) const;
};

/// How the current scan's coordinates come to mean what the reference's do.
struct Conversion {
  /// Of x and y, if they are not reprojected, and of z.
  Eigen::Vector3d factors = Eigen::Vector3d::Ones();
  /// As well-known text. Empty unless x and y are reprojected.
  std::string from_crs;
  std::string to_crs;
  /// What it was in, for people to read. Empty if there is nothing to convert.
  std::string from;
};

/// The rows of about that share of the points, which choose themselves by their coordinates: neither their order nor
/// the pieces in which they come change the sample.
std::vector<Index> sample_by_place(std::span<const Eigen::Vector3d> points, double share);

/// The median along each axis: an origin amid the points, wherever a few strays lie and whatever their order.
Eigen::Vector3d median_point(std::span<const Eigen::Vector3d> points);

}  // namespace stillpoint
