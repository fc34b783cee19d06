#include "vegetation_ground.hpp"

#include <algorithm>
#include <atomic>

#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/stage/constants.hpp"
#include "vegetation_face.hpp"

namespace stillpoint {
namespace {

using namespace method::plants;

/// Sums of unit vectors are kept in whole parts of this, so that the order of the threads does not show in them.
constexpr float kParts = 256;

class Ground {
 public:
  Ground(std::span<const Point> points, std::span<Standing> standings)
      : points_(points),
        standings_(standings),
        in_play_(points.size(), 1),
        was_covered_(points.size(), 0),
        towards_plants_(points.size(), Eigen::Vector3i::Zero()) {}

  /// Each round reaches about one neighbourhood farther in.
  void grow() {
    std::vector<Index> open =
        indices_where(points_.size(), [&](Index i) { return standings_[i] != Standing::kGround; });
    // The first finds out where plants stand.
    for (int round = 0; round <= kGroundRounds && !open.empty() && index(); ++round) {
      if (round == 0) std::ranges::fill(in_play_, 0);
      parallel_for(members_.size(),
                   [&](std::size_t k) { was_covered_[members_[k]] = is_covered(members_[k]) ? 1 : 0; });
      std::vector<std::uint8_t> undecided(open.size());
      const std::vector<Point> queries = gather(points_, open);
      search_batches(tree_, queries, Neighbourhood::nearest(kDefaultNeighbours), [&](const NeighbourBatch& batch) {
        for_each_shape(tree_, queries, batch, [&](Index k, const Shape& shape) {
          const auto for_each_beneath = [&](const auto& visit) {
            batch.for_each(k - batch.first_query, [&](Index j) { visit(members_[j]); });
          };
          undecided[k] = judge(open[k], shape, for_each_beneath) ? 0 : 1;
          for_each_beneath([&](Index j) { std::atomic_ref(in_play_[j]).store(1, std::memory_order_relaxed); });
          in_play_[open[k]] = 1;
        });
      });
      open = gather<Index>(open, indices_where(open.size(), [&](Index k) { return undecided[k] != 0; }));
    }
  }

  /// Where taller plants stand, lower ones do too, and make the ground's own sheet thick on their side. Each round
  /// takes off what lies before the fit, which then sinks towards the rearmost points.
  void peel(float noise) {
    for (int round = 0; round < kGroundRounds && index(); ++round) {
      const std::vector<Index> covered =
          indices_where(members_.size(), [&](Index k) { return is_covered(members_[k]); });
      const std::vector<SurfaceFit> fits =
          fit_free_surfaces(tree_, gather(tree_.points(), covered), kDefaultNeighbours);
      parallel_for(covered.size(), [&](std::size_t n) {
        const Index i = members_[covered[n]];
        const SurfaceFit& fit = fits[n];
        const float before = -fit.height * fit.normal.dot(towards_plants_[i].cast<float>().normalized());
        if (before > std::max(kNoiseFactor * noise, kGroundBand * std::sqrt(fit.area_per_point())))
          standings_[i] = Standing::kLoose;
      });
    }
  }

 private:
  [[nodiscard]] bool is_covered(Index i) const {
    return towards_plants_[i].cast<float>().norm() > kLeastCover * kParts * kDefaultNeighbours;
  }

  /// Builds the tree of the ground that is known by now, and says whether that is enough to go by.
  bool index() {
    members_ =
        indices_where(points_.size(), [&](Index i) { return standings_[i] == Standing::kGround && in_play_[i] != 0; });
    if (members_.size() < kLeastSheetPoints) return false;
    tree_ = KdTree(gather(points_, members_));
    members_ = gather<Index>(members_, tree_.input_index());
    return true;
  }

  /// By the shape of the nearest ground. Returns whether more ground could not change the answer.
  bool judge(Index i, const Shape& ground, const auto& for_each_beneath) {
    const Point offset = points_[i] - ground.centroid;
    const float height = offset.dot(ground.normal);
    const float radius = 2 * std::sqrt(ground.variances[0]);
    const bool is_plane = !ground.is_narrow() && thickness(ground.variances) < kThin;
    const float band = kBandSigmas * std::sqrt(ground.variances[2]);
    if (is_plane && std::abs(height) < band) {
      // The band is narrow, so a point that lies in it is ground even well beyond the points that gave the plane.
      if (offset.norm() >= 4 * radius) return false;
      standings_[i] = Standing::kGround;
      return true;
    }
    // Ground that is as noisy as it is dense makes thin sheets by chance, and its other points lie just off them.
    const bool is_over =
        is_plane && std::abs(height) > 2 * band && (offset - height * ground.normal).norm() < kOverGround * radius;
    if (!is_over || standings_[i] == Standing::kObject)
      return standings_[i] == Standing::kLoose && std::abs(height) > 2 * radius;
    if (standings_[i] == Standing::kDoubtful) {
      // Furniture and railings have ground behind them too. Shrubs stand among what is plainly a plant.
      int covered = 0;
      for_each_beneath([&](Index j) { covered += was_covered_[j]; });
      if (2 * covered < kDefaultNeighbours) return false;
    }
    standings_[i] = Standing::kLoose;
    const Eigen::Vector3i side = (std::copysign(kParts, height) * ground.normal).cast<int>();
    for_each_beneath([&](Index j) {
      for (int axis = 0; axis < 3; ++axis)
        std::atomic_ref(towards_plants_[j][axis]).fetch_add(side[axis], std::memory_order_relaxed);
    });
    return std::abs(height) > radius / 2;
  }

  std::span<const Point> points_;
  std::span<Standing> standings_;
  /// After the first round, only the ground near something else matters.
  std::vector<std::uint8_t> in_play_;
  /// As the round before left it.
  std::vector<std::uint8_t> was_covered_;
  /// For each point of the ground, the sum of the directions in which the loose points over it lie.
  std::vector<Eigen::Vector3i> towards_plants_;
  KdTree tree_;
  /// The tree's points.
  std::vector<Index> members_;
};

}  // namespace

void settle_ground(std::span<const Point> points, float noise, std::span<Standing> standings) {
  Ground ground(points, standings);
  ground.grow();
  ground.peel(noise);
}

}  // namespace stillpoint
