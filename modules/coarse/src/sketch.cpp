#include "sketch.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/registration/normal_equations.hpp"

namespace stillpoint::coarse {
namespace {

constexpr Index kFewestPoints = 30;
constexpr int kPlanePoints = 10;

/// The sample of a scan from which its sketch is drawn.
class Pool {
 public:
  Pool() = default;
  Pool(const Epoch& epoch, std::size_t most) {
    const std::vector<Eigen::Vector3d> sample = exact_sample(epoch, most);
    if (sample.size() < kFewestPoints) return;
    origin_ = median_point(sample);
    std::vector<Point> points(sample.size());
    for (std::size_t i = 0; i < sample.size(); ++i) points[i] = (sample[i] - origin_).cast<float>();
    radius_ = MotionBasis::around(points).radius;
    std::erase_if(points, [&](const Point& point) { return point.norm() > 100 * radius_; });
    tree_ = KdTree(points);
    // Thinning would keep every stray and few of the surface's points.
    tree_ = KdTree(gather(tree_.points(), surface_points()));
  }

  [[nodiscard]] Index size() const { return tree_.size(); }

  /// The voxel that leaves about `count` points, or nearly all if there are fewer.
  [[nodiscard]] double voxel_for(std::size_t count) const {
    const double wanted = std::min(static_cast<double>(count), 0.9 * size());
    double voxel = 2.5 * radius_ / std::sqrt(wanted);
    for (int round = 0; round < 3; ++round) voxel *= std::sqrt(static_cast<double>(thin(voxel).size()) / wanted);
    return voxel;
  }

  [[nodiscard]] Sketch sketch(double voxel) const {
    auto scan = std::make_shared<Scan>();
    for (const Index i : thin(voxel)) scan->points.emplace_back(tree_.points()[i].cast<double>());
    Sketch sketch{Epoch(std::move(scan), Frame()), origin_};
    Epoch& epoch = sketch.epoch;

    // Each plane spans about three voxels, so that dense and sparse scans get their normals at one scale.
    const int count = std::clamp(static_cast<int>(3 * size() / epoch.size()), kPlanePoints, 40);
    epoch.normals.resize(epoch.size());
    std::vector<std::uint8_t> planar(epoch.size());
    std::vector<float> tilts(epoch.size());
    for_each_planar_shape(tree_, epoch.points(), count, 8 * count, [&](Index i, const Shape& shape) {
      epoch.normals[i] = shape.normal;
      planar[i] = shape.spans_plane() ? 1 : 0;
      tilts[i] = shape.variances[2] / (shape.variances[1] * static_cast<float>(shape.count));
    });
    epoch.keep(planar);
    sketch.tilt_variance = median(std::move(tilts));
    return sketch;
  }

 private:
  [[nodiscard]] std::vector<Index> thin(double voxel) const { return one_per_voxel(tree_.points(), voxel); }

  /// Those that lie in a sheet with their neighbours. A scan that is rough all over keeps at least its smoother half.
  [[nodiscard]] std::vector<Index> surface_points() const {
    std::vector<float> thickness(size());
    for_each_shape(tree_, tree_.points(), Neighbourhood::nearest(kPlanePoints + 2), [&](Index i, const Shape& shape) {
      // A stray above a dense surface has its neighbours in one small spot, far from itself.
      const bool apart = (tree_.points()[i] - shape.centroid).squaredNorm() > 4 * shape.variances.sum();
      const float height = shape.normal.dot(tree_.points()[i] - shape.centroid);
      thickness[i] = apart ? 1 : std::max(shape.curvature(), height * height / (3 * shape.variances.sum()));
    });
    const double limit = std::max(0.08, 2 * median(thickness));
    return indices_where(size(), [&](Index i) { return thickness[i] <= limit; });
  }

  KdTree tree_;
  Eigen::Vector3d origin_ = Eigen::Vector3d::Zero();
  double radius_ = 1;
};

/// The standard deviation of the gaps between the sketch's own neighbours: noise, and detail too fine for the sketch.
double roughness(Epoch& epoch) {
  const std::span<const Point> points = epoch.points();
  const NeighbourGraph& graph = epoch.neighbours(kPiecePoints);
  std::vector<float> gaps(epoch.size());
  for (Index i = 0; i < epoch.size(); ++i) {
    float nearest = kUnbounded;
    graph.for_each(i, [&](Index j) {
      const float distance = (points[i] - points[j]).squaredNorm();
      if (j == i || distance >= nearest) return;
      nearest = distance;
      gaps[i] = gap_between(points[i], epoch.normals[i], points[j], epoch.normals[j]);
    });
  }
  return kSigmaPerMad * median(std::move(gaps));
}

}  // namespace

std::vector<Eigen::Vector3d> exact_sample(const Epoch& epoch, std::size_t most) {
  std::vector<Eigen::Vector3d> sample;
  for (const Index i : even_sample(epoch.size(), most)) sample.push_back(epoch.exact(i));
  return sample;
}

Sketches::Sketches(const Survey& survey, std::size_t size) {
  constexpr std::size_t kPoolPerPoint = 8;
  std::array<Pool, 2> pools;
  std::array<double, 2> voxels{};
  const auto draw = [&](int which, const Epoch& epoch) {
    pools[which] = Pool(epoch, kPoolPerPoint * size);
    if (pools[which].size() >= kFewestPoints) voxels[which] = pools[which].voxel_for(size);
  };
  parallel_both([&] { draw(0, survey.reference); }, [&] { draw(1, survey.current); });
  const auto [fine, wide] = std::ranges::minmax(voxels);
  if (!(fine > 0)) return;

  // A scan of a small part needs enough points, and that of the whole may have up to four times its share for it.
  const double voxel = std::max(std::sqrt(fine * wide), wide / 2);
  parallel_both([&] { reference = pools[0].sketch(voxel); }, [&] { current = pools[1].sketch(voxel); });
  if (!usable()) return;
  spacing = std::max(reference.epoch.scale().spacing, current.epoch.scale().spacing);
  tolerance = std::max({0.06 * spacing, 3 * roughness(reference.epoch), 3 * roughness(current.epoch)});
}

bool Sketches::usable() const { return std::min(reference.epoch.size(), current.epoch.size()) >= kFewestPoints; }

}  // namespace stillpoint::coarse
