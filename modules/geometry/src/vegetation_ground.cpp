#include "vegetation_ground.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/search/flagged_points.hpp"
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

        towards_plants_(points.size(), Eigen::Vector3i::Zero()) {}

  /// Each round reaches about one neighbourhood farther in.
  void grow() {
    std::vector<Index> open =
        indices_where(points_.size(), [&](Index i) { return standings_[i] != Standing::kGround; });
    // The first finds out where plants stand.
    for (int round = 0; round <= kGroundRounds && !open.empty() && index(); ++round) {
      if (round == 0) std::ranges::fill(in_play_, 0);
      const FlaggedPoints covered(members_.size(), [&](Index k) { return is_covered(members_[k]); });
      std::vector<std::uint8_t> undecided(open.size());
      const std::vector<Point> queries = gather(points_, open);
      search_batches(tree_, queries, Neighbourhood::nearest(kDefaultNeighbours), [&](const NeighbourBatch& batch) {
        const auto covered_beneath = covered.counts_around(batch);
        Sides sides;
        for_each_shape(tree_, queries, batch, [&](Index k, const Shape& shape) {
          const Index lane = k - batch.first_query;
          undecided[k] = judge(open[k], shape, covered_beneath[lane], sides, lane) ? 0 : 1;
          in_play_[open[k]] = 1;
        });
        mark_ground_beneath(batch, sides);
      });
      open = gather<Index>(open, indices_where(open.size(), [&](Index k) { return undecided[k] != 0; }));
    }
  }

  /// Where taller plants stand, lower ones do too, and make the ground's own sheet thick on their side. Each round
  /// takes off what lies before the fit, which then sinks towards the rearmost points.
  void peel(float noise) {
    keep_in_play_around_covered();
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
  /// The lanes of a batch whose points stand over their ground, and in which direction.
  struct Sides {
    unsigned lanes = 0;
    std::array<Eigen::Vector3i, kLeafSize> towards;
  };

  /// The queries of a batch share most of their ground, so each of its points is written to once for them all.
  void mark_ground_beneath(const NeighbourBatch& batch, const Sides& sides) {
    for (const Link& link : batch.links) {
      std::array<Eigen::Vector3i, kLeafSize> sums;
      sums.fill(Eigen::Vector3i::Zero());
      for (unsigned lanes = sides.lanes; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        for (unsigned bits = link.members[lane]; bits != 0; bits &= bits - 1)
          sums[std::countr_zero(bits)] += sides.towards[lane];
      }
      for (unsigned bits = std::reduce(link.members.begin(), link.members.end(), 0U, std::bit_or()); bits != 0;
           bits &= bits - 1) {
        const int j = std::countr_zero(bits);
        const Index i = members_[link.leaf * kLeafSize + j];
        std::atomic_ref(in_play_[i]).store(1, std::memory_order_relaxed);
        for (int axis = 0; axis < 3 && !sums[j].isZero(); ++axis)
          std::atomic_ref(towards_plants_[i][axis]).fetch_add(sums[j][axis], std::memory_order_relaxed);
      }
    }
  }

  [[nodiscard]] bool is_covered(Index i) const {
    return towards_plants_[i].cast<float>().norm() > kLeastCover * kParts * kDefaultNeighbours;
  }

  /// The fits of covered ground need only the leaves around it.
  void keep_in_play_around_covered() {
    const std::vector<Index> covered = indices_where(members_.size(), [&](Index k) { return is_covered(members_[k]); });
    std::vector<std::uint8_t> is_near(batch_count(members_.size()), 0);
    search_batches(tree_, gather(tree_.points(), LeafProbes(covered).points), Neighbourhood::nearest(kVicinityPoints),
                   [&](const NeighbourBatch& batch) {
                     for (const Link& link : batch.links)
                       std::atomic_ref(is_near[link.leaf]).store(1, std::memory_order_relaxed);
                   });
    parallel_for(members_.size(), [&](std::size_t k) { in_play_[members_[k]] &= is_near[k / kLeafSize]; });
  }

  /// Builds the tree of the ground that is known by now, and says whether that is enough to go by.
  bool index() {
    std::vector<Index> known =
        indices_where(points_.size(), [&](Index i) { return standings_[i] == Standing::kGround && in_play_[i] != 0; });
    if (known.size() < kLeastSheetPoints) return false;
    tree_ = KdTree(gather(points_, known));
    members_ = gather<Index>(known, tree_.input_index());
    return true;
  }

  /// By the shape of the nearest ground. Returns whether more ground could not change the answer.
  bool judge(Index i, const Shape& ground, int covered_beneath, Sides& sides, Index lane) {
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
    // Furniture and railings have ground behind them too. Shrubs stand among what is plainly a plant.
    if (standings_[i] == Standing::kDoubtful && 2 * covered_beneath < kDefaultNeighbours) return false;
    standings_[i] = Standing::kLoose;
    sides.lanes |= 1U << lane;
    sides.towards[lane] = (std::copysign(kParts, height) * ground.normal).cast<int>();
    return std::abs(height) > radius / 2;
  }

  std::span<const Point> points_;
  std::span<Standing> standings_;
  /// After the first round, only the ground near something else matters.
  std::vector<std::uint8_t> in_play_;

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
