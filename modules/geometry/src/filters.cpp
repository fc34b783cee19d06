#include "stillpoint/geometry/filters.hpp"

#include <algorithm>
#include <cmath>

#include <hwy/contrib/sort/vqsort.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

std::vector<std::uint8_t> thin_by_voxel(std::span<const Point> points, double size) {
  const auto cell_of = [size](const Point& point) -> Eigen::Array3d {
    return (point.cast<double>().array() / size).floor();
  };
  Eigen::AlignedBox3f bounds;
  for (const Point& point : points) bounds.extend(point);
  const Eigen::Array3d first_cell = cell_of(bounds.min());
  const Eigen::Array3d cells = cell_of(bounds.max()) - first_cell + 1;
  if (!points.empty() && !(cells.prod() < 0x1p64)) {
    throw InputError("voxels of {} over an extent of {:.0f} are more than 2^64. Crop the scan, or take larger voxels.",
                     size, bounds.diagonal().norm());
  }

  const auto counts = cells.cast<std::uint64_t>().eval();
  std::vector<hwy::uint128_t> sorted(points.size());  // The voxel's key above the point's index.
  parallel_for(points.size(), [&](std::size_t i) {
    const auto cell = (cell_of(points[i]) - first_cell).cast<std::uint64_t>().eval();
    sorted[i] = {i, (cell.z() * counts.y() + cell.y()) * counts.x() + cell.x()};
  });
  hwy::VQSort(sorted.data(), sorted.size(), hwy::SortAscending());

  std::vector<std::uint8_t> keep(points.size(), 0);
  for (auto voxel = sorted.begin(); voxel != sorted.end();) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    auto end = voxel;
    for (; end != sorted.end() && end->hi == voxel->hi; ++end) sum += points[end->lo].cast<double>();
    const Eigen::Vector3d mean = sum / static_cast<double>(end - voxel);
    const auto off_mean = [&](const hwy::uint128_t& entry) {
      return (points[entry.lo].cast<double>() - mean).squaredNorm();
    };
    keep[std::ranges::min_element(voxel, end, {}, off_mean)->lo] = 1;
    voxel = end;
  }
  return keep;
}

std::vector<Index> one_per_voxel(std::span<const Point> points, double size) {
  const std::vector<std::uint8_t> kept = thin_by_voxel(points, size);
  return indices_where(kept.size(), [&](Index i) { return kept[i] != 0; });
}

std::vector<std::uint8_t> VoxelStage::select(Epoch& epoch, const Frame& /*frame*/, const Scale& scale) {
  return thin_by_voxel(epoch.points(), options.size.in(scale));
}

std::vector<std::uint8_t> StatisticalOutlierStage::select(Epoch& epoch, const Frame& /*frame*/,
                                                          const Scale& /*scale*/) {
  const std::span<const Point> points = epoch.points();
  std::vector<std::uint8_t> keep(points.size(), 1);
  if (points.size() < 2) return keep;
  const NeighbourGraph& graph = epoch.neighbours(options.count + 1);
  const auto others = static_cast<float>(std::min<std::size_t>(options.count, points.size() - 1));

  std::vector<float> distances(points.size());
  parallel_for(points.size(), [&](std::size_t i) {
    float sum = 0;
    graph.for_each(static_cast<Index>(i), [&](Index j) { sum += (points[j] - points[i]).norm(); });
    distances[i] = sum / others;
  });
  const auto count = static_cast<double>(points.size());
  const double limit = epoch.site_wide("limit", [&] {
    const double mean =
        parallel_sum(points.size(), 0.0, [&](double& sum, std::size_t i) { sum += distances[i]; }) / count;
    const double squares =
        parallel_sum(points.size(), 0.0, [&](double& sum, std::size_t i) { sum += std::pow(distances[i] - mean, 2); });
    return mean + options.sigmas * std::sqrt(squares / (count - 1));
  });
  parallel_for(points.size(), [&](std::size_t i) { keep[i] = distances[i] <= limit ? 1 : 0; });
  return keep;
}

std::vector<std::uint8_t> RadiusOutlierStage::select(Epoch& epoch, const Frame& /*frame*/, const Scale& scale) {
  // Counting stops at what is needed, so a wide radius costs no more than a narrow one.
  const Neighbourhood needed{static_cast<Index>(options.min_count + 1), static_cast<float>(options.radius.in(scale))};
  std::vector<std::uint8_t> keep(epoch.size());
  search_batches(epoch.tree(), epoch.points(), needed, [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries; ++lane) {
      keep[batch.first_query + lane] = batch.count(lane) == needed.count ? 1 : 0;
    }
  });
  return keep;
}

void BoxOptions::check_box() const {
  for (const auto& [name, count] : {std::pair("min", min.size()), std::pair("max", max.size())}) {
    if (count == 1 || count > 3) throw InputError("'{}' takes 2 or 3 numbers, not {}", name, count);
  }
  for (std::size_t axis = 0; axis < std::min(min.size(), max.size()); ++axis) {
    if (min[axis] > max[axis]) throw InputError("'min' is above 'max' in {}", "xyz"[axis]);
  }
}

BoxOptions::LocalBox BoxOptions::local_box(const Frame& frame) const {
  const auto corner = [&](std::vector<double> given, double open) -> Point {
    given.resize(3, open);
    return (Eigen::Vector3d(given.data()) - frame.origin)
        .cwiseProduct(Eigen::Vector3d(1, 1, frame.height_scale))
        .cast<float>();
  };
  return {{corner(min, -HUGE_VAL), corner(max, HUGE_VAL)}, frame.axes.inverse().cast<float>()};
}

Contract CropStage::contract() const {
  options.check_box();
  return {.reads = Reads{}};
}

std::vector<std::uint8_t> CropStage::select(Epoch& epoch, const Frame& frame, const Scale& /*scale*/) {
  const BoxOptions::LocalBox box = options.local_box(frame);
  std::vector<std::uint8_t> keep(epoch.size());
  parallel_for(keep.size(), [&](std::size_t i) {
    keep[i] = box.contains(epoch.points()[i]) == (options.keep == CropOptions::Keep::kInside) ? 1 : 0;
  });
  return keep;
}

}  // namespace stillpoint
