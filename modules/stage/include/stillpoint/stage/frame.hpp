#pragma once

#include <span>
#include <string>
#include <vector>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/core/rigid.hpp"

namespace stillpoint {

/// The local frame that all epochs of a survey share. Floats are only ever relative to its origin, so that survey
/// coordinates keep their decimals. Its unit is that of the files' x and y on all three axes.
struct Frame {
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  /// Local units per unit of the files' z, where heights are in another unit than x and y.
  double height_scale = 1;
  double metres_per_unit = 1;

  [[nodiscard]] Eigen::Vector3d to_local(const Eigen::Vector3d& in_file) const {
    return (in_file - origin).cwiseProduct(Eigen::Vector3d(1, 1, height_scale));
  }
  [[nodiscard]] Eigen::Vector3d to_file(const Eigen::Vector3d& local) const {
    return local.cwiseQuotient(Eigen::Vector3d(1, 1, height_scale)) + origin;
  }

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
