#include "stillpoint/stage/frame.hpp"

#include <bit>
#include <vector>

#include <hwy/contrib/sort/vqsort.h>

#include "duplicates.hpp"

namespace stillpoint {
namespace {

Eigen::Affine3d file_to_local(const Frame& frame) {
  return Eigen::Affine3d(frame.axes) * Eigen::Scaling(1.0, 1.0, frame.height_scale) *
         Eigen::Translation3d(-frame.origin);
}

}  // namespace

Eigen::Vector3d Frame::step_to_file(const Eigen::Vector3d& local) const {
  return (axes.inverse() * local).cwiseQuotient(Eigen::Vector3d(1, 1, height_scale));
}

Eigen::Matrix3d Frame::turn_to_file() const {
  return is_upright() ? Eigen::Matrix3d::Identity() : Eigen::Matrix3d(axes.transpose());
}

Eigen::Affine2d Frame::to_plan() const {
  if (!is_upright()) return Eigen::Affine2d(Eigen::Translation2d(step_to_local(origin).head<2>()));
  return Eigen::Translation2d(origin.head<2>()) * Eigen::Affine2d(axes.topLeftCorner<2, 2>().inverse());
}

Eigen::Matrix4d Frame::motion_to_file(const Pose& local) const {
  // Conjugating only the difference from the identity keeps a scan that was not moved exactly where it is.
  const Eigen::Affine3d in = file_to_local(*this);
  const Eigen::Matrix4d identity = Eigen::Matrix4d::Identity();
  return identity + in.inverse().matrix() * (local.matrix() - identity) * in.matrix();
}

Eigen::Matrix4d Frame::motion_to_local(const Eigen::Matrix4d& in_file) const {
  const Eigen::Affine3d in = file_to_local(*this);
  return in.matrix() * in_file * in.inverse().matrix();
}

std::vector<Index> sample_by_place(std::span<const Eigen::Vector3d> points, double share) {
  // The hash's high bits, so that the median's own sample of this one is no other than of any scan.
  return indices_where(points.size(),
                       [&](Index i) { return static_cast<double>(hash_of(points[i]) >> 32) < share * 0x1p32; });
}

Eigen::Vector3d median_point(std::span<const Eigen::Vector3d> points) {
  Eigen::Vector3d middle = Eigen::Vector3d::Zero();
  // Of a large scan, a sample that the points choose by their own coordinates.
  const std::uint64_t one_in = std::bit_floor(points.size() / 50000 + 1);
  std::vector<Index> sample =
      indices_where(points.size(), [&](Index i) { return (hash_of(points[i]) & (one_in - 1)) == 0; });
  if (sample.empty()) sample = indices_where(points.size(), [](Index /*point*/) { return true; });
  std::vector<double> values(sample.size());
  for (int axis = 0; axis < 3 && !points.empty(); ++axis) {
    for (std::size_t k = 0; k < sample.size(); ++k) values[k] = points[sample[k]][axis];
    hwy::VQSelect(values.data(), values.size(), values.size() / 2, hwy::SortAscending());
    middle[axis] = values[values.size() / 2];
  }
  return middle;
}

}  // namespace stillpoint
