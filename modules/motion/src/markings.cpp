#include "markings.hpp"

#include <algorithm>
#include <numbers>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/motion/motion.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

/// The columns whose sum is the brightness. Intensity comes first, since no shadow moves across it.
std::optional<PerScan<std::vector<const Column*>>> brightness_columns(const Survey& survey) {
  const std::span all(MotionStage::kBrightness);
  for (const std::span<const char* const> names : {all.first(1), all.subspan(1)}) {
    PerScan<std::vector<const Column*>> found;
    for (const char* name : names) {
      found[0].push_back(survey.reference.scan().attributes.find(name));
      found[1].push_back(survey.current.scan().attributes.find(name));
    }
    if (std::ranges::count(found[0], nullptr) + std::ranges::count(found[1], nullptr) == 0) return found;
  }
  return std::nullopt;
}

/// The brightness of some leaves of a scan, against that of the leaves around them. That takes out what range,
/// incidence and exposure do, which differ between the scans.
class Contrast {
 public:
  Contrast(const Epoch& epoch, std::span<const Column* const> columns, std::span<const Index> leaves)
      : epoch_(epoch), columns_(columns), surroundings_(leaves.size()) {
    std::vector<Point> places(leaves.size());
    std::vector<Eigen::Array3d> moments(leaves.size(), Eigen::Array3d::Zero());
    parallel_for(
        leaves.size(),
        [&](std::size_t k) {
          const std::span<const Point> points = batch_of(epoch.points(), leaves[k]);
          places[k] = points[points.size() / 2];
          for (Index j = 0; j < points.size(); ++j) {
            const double value = brightness(leaves[k] * kLeafSize + j);
            moments[k].head<2>() += Eigen::Array2d(value, value * value) / static_cast<double>(points.size());
          }
          moments[k][2] = moments[k][0] * moments[k][0];
        },
        kBatchesPerTask * kLeafSize);
    const KdTree tree(places);
    search_batches(tree, tree.points(), Neighbourhood::nearest(kLeavesAround), [&](const NeighbourBatch& batch) {
      for (Index lane = 0; lane < batch.queries; ++lane) {
        Eigen::Array3d mean = Eigen::Array3d::Zero();
        batch.for_each(lane, [&](Index other) { mean += moments[tree.input_index()[other]]; });
        mean /= batch.count(lane);
        const double variance = mean[1] - mean[0] * mean[0];
        // A uniform surface leaves only the rounding of these sums.
        if (!(variance > 1e-10 * mean[1])) continue;
        surroundings_[tree.input_index()[batch.first_query + lane]] = {
            mean[0], 1 / std::sqrt(variance), mean[2] - mean[0] * mean[0] > kLeastPattern * variance};
      }
    });
  }

  /// `leaf` is a place among the given leaves.
  [[nodiscard]] bool has_pattern(Index leaf) const { return surroundings_[leaf].has_pattern; }

  /// In deviations. No glint or shadow's edge counts for more than a few.
  [[nodiscard]] double of(Index point, Index leaf) const {
    const Surroundings& around = surroundings_[leaf];
    if (around.per_deviation == 0) return 0;
    return std::clamp<double>((brightness(point) - around.mean) * around.per_deviation, -kTallest, kTallest);
  }

 private:
  struct Surroundings {
    double mean = 0;
    double per_deviation = 0;
    bool has_pattern = false;
  };

  [[nodiscard]] double brightness(Index point) const {
    double sum = 0;
    for (const Column* column : columns_) sum += column->number(epoch_.rows()[point]);
    return sum;
  }

  const Epoch& epoch_;
  std::span<const Column* const> columns_;
  std::vector<Surroundings> surroundings_;
};

/// Where a contrast of one deviation moves the points of a leaf to. It is the same for both scans.
class Stamp {
 public:
  Stamp(const Epoch& reference, std::span<const Index> leaves) : lifts_(leaves.size()) {
    std::vector<Point> places(leaves.size());
    std::ranges::transform(leaves, places.begin(), [&](Index leaf) { return *reference.tree().leaf(leaf); });
    tree_ = KdTree(places);
    for_each_shape(tree_, tree_.points(), Neighbourhood::nearest(kLeavesAround), [&](Index k, const Shape& shape) {
      const float spacing =
          shape.reach * std::sqrt(std::numbers::pi_v<float> / static_cast<float>(shape.count * kLeafSize));
      const Point& normal = reference.normals[leaves[tree_.input_index()[k]] * kLeafSize];
      lifts_[k] = normal.hasNaN() ? Point::Zero() : Point(kEmbossing * spacing * normal);
    });
  }

  /// For the leaves of an epoch that lie within a search's reach: those, and their lifts.
  [[nodiscard]] std::pair<std::vector<Index>, std::vector<Point>> near(const Epoch& epoch, float reach) const {
    std::vector<Point> places(batch_count(epoch.size()));
    parallel_for(places.size(), [&](Index leaf) { places[leaf] = *epoch.tree().leaf(leaf); });
    std::pair<std::vector<Index>, std::vector<Point>> found;
    for (Index leaf = 0; const Nearest& nearest : find_nearest(tree_, places)) {
      const Point& lift = lifts_[nearest.index];
      if (std::sqrt(nearest.squared_distance) <= reach * lift.norm() / kEmbossing) {
        found.first.push_back(leaf);
        found.second.push_back(lift);
      }
      ++leaf;
    }
    return found;
  }

 private:
  KdTree tree_;
  std::vector<Point> lifts_;
};

/// The points within that many spacings of the stamp's leaves. `source` gets the epoch's point of each row.
std::shared_ptr<const Scan> embossed(const Epoch& epoch, std::span<const Column* const> columns, const Stamp& stamp,
                                     float reach, std::vector<Index>& source) {
  const auto [leaves, lifts] = stamp.near(epoch, reach);
  const Contrast contrast(epoch, columns, leaves);
  auto scan = std::make_shared<Scan>();
  scan->points.resize(
      leaves.empty() ? 0 : (leaves.size() - 1) * kLeafSize + batch_of(epoch.points(), leaves.back()).size());
  source.resize(scan->points.size());
  parallel_for(source.size(), [&](Index row) {
    const Index k = row / kLeafSize;
    const Index i = source[row] = leaves[k] * kLeafSize + row % kLeafSize;
    scan->points[row] = epoch.points()[i].cast<double>() + contrast.of(i, k) * lifts[k].cast<double>();
  });
  return scan;
}

}  // namespace

std::optional<Embossed> emboss_markings(const Survey& survey, const Cells& cells, std::span<const Index> smooth) {
  const auto columns = brightness_columns(survey);
  if (!columns) return std::nullopt;
  const Epoch& reference = survey.reference;
  std::vector<Index> leaves;
  for (const Index cell : smooth) {
    for (Index i = cells.points(cell).front(); i <= cells.points(cell).back(); i += kLeafSize)
      leaves.push_back(i / kLeafSize);
  }
  const Contrast contrast(reference, (*columns)[0], leaves);
  leaves = gather<Index>(leaves, indices_where(leaves.size(), [&](Index k) { return contrast.has_pattern(k); }));
  if (leaves.size() < kLeavesAround) return std::nullopt;

  const Stamp stamp(reference, leaves);
  PerScan<std::vector<Index>> sources;
  PerScan<std::shared_ptr<const Scan>> scans{embossed(reference, (*columns)[0], stamp, 0, sources[0]),
                                             embossed(survey.current, (*columns)[1], stamp, kUsualReach, sources[1])};
  if (scans[0]->points.empty() || scans[1]->points.empty()) return std::nullopt;
  Embossed marked{{std::move(scans[0]), std::move(scans[1]), {}, Eigen::Vector3d::Zero()}};
  Epoch& copy = marked.survey.reference;
  marked.source = gather<Index>(sources[0], copy.rows());
  copy.normals = gather<Point>(reference.normals, marked.source);
  for (const char* name :
       {keys::kStable.name, keys::kStatus.name, keys::kDisplacement.name, keys::kLod95.name, keys::kSystematic.name}) {
    if (const Column* column = reference.columns.find(name)) copy.columns.set(column->gather(marked.source));
  }
  marked.survey.tolerance = survey.tolerance;
  marked.survey.adopt(
      std::make_shared<const Alignment>(Alignment{.frame = marked.survey.frame,
                                                  .uncertainty = survey.alignment().uncertainty_in(survey.frame),
                                                  .errors = survey.alignment().errors}));
  return marked;
}

}  // namespace stillpoint
