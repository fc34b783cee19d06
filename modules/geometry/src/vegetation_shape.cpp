#include "vegetation_shape.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"
#include "vegetation_face.hpp"
#include "vegetation_ground.hpp"

namespace stillpoint {
namespace {

using namespace method::plants;

constexpr int kWideVicinityPoints = 4 * kVicinityPoints;
/// One plane can pass through a point by chance.
constexpr int kLeastPlanes = 2;

using Flags = std::vector<std::uint8_t>;

FlaggedPoints flagged(const Flags& flags) {
  return {flags.size(), [&](Index i) { return flags[i] != 0; }};
}

/// First finds what is surely hard. Of the doubtful rest, it removes only what shows itself to be something else.
class Judge {
 public:
  Judge(const KdTree& tree, const NeighbourGraph& graph, Flags known_hard)
      : tree_(tree), graph_(graph), points_(tree.points()), hard_(std::move(known_hard)) {}

  std::vector<Cover> run(float noise) {
    find_sheets(noise);
    find_faces();
    Flags gone = find_loose();
    std::vector<Standing> standings(tree_.size(), Standing::kDoubtful);
    parallel_for(tree_.size(), [&](Index i) {
      if (hard_[i] != 0) standings[i] = Standing::kGround;
      if (is_object_[i] != 0) standings[i] = Standing::kObject;
      if (gone[i] != 0) standings[i] = Standing::kLoose;
    });
    settle_ground(points_, noise, standings);
    parallel_for(tree_.size(), [&](Index i) {
      hard_[i] = standings[i] == Standing::kGround ? 1 : 0;
      gone[i] = standings[i] == Standing::kLoose ? 1 : 0;
    });
    remove_islands(gone);

    std::vector<Cover> cover(tree_.size(), Cover::kHard);
    parallel_for(tree_.size(), [&](Index i) {
      if (gone[i] == 0) return;
      int company = 0;
      for_each_mutual(i, [&](Index j) { company += gone[j]; });
      cover[i] = company >= kLeastGroup ? Cover::kPlant : Cover::kStray;
    });
    return cover;
  }

 private:
  /// What the neighbours of one point say.
  struct Local {
    Point centroid;
    Point normal;
    float band;
    float reach;
    float thickness;
  };

  /// What the vicinities that hold a point say.
  struct Votes {
    int on_face = 0;
    int over_face = 0;
  };

  struct Group {
    Index size = 0;
    Index sum = 0;
  };

  /// Visits the neighbours that have the point as a neighbour too, and the point itself.
  template <class Visit>
  void for_each_mutual(Index i, const Visit& visit) const {
    graph_.for_each(i, [&](Index j) {
      constexpr float kRounding = 1.001F;  // The farthest neighbour lies exactly at the reach.
      if ((points_[i] - points_[j]).squaredNorm() <= kRounding * local_[j].reach * local_[j].reach) visit(j);
    });
  }

  /// Each of the points once, in ascending order and without kNoIndex.
  [[nodiscard]] std::vector<Index> distinct(std::span<const Index> points) const {
    Flags named(tree_.size(), 0);
    for (const Index point : points) {
      if (point != kNoIndex) named[point] = 1;
    }
    return indices_where(tree_.size(), [&](Index i) { return named[i] != 0; });
  }

  /// For each point, how many of its neighbours are flagged.
  [[nodiscard]] Flags count_around(const Flags& flags) const {
    const FlaggedPoints among = flagged(flags);
    Flags counts(tree_.size());
    graph_.for_each_batch([&](const NeighbourBatch& batch) {
      std::copy_n(among.counts_around(batch).begin(), batch.queries, &counts[batch.first_query]);
    });
    return counts;
  }

  /// For each of the ascending points, the size of the group that it hangs together with, and the sum of `value` over
  /// that group.
  template <class Value>
  [[nodiscard]] std::vector<Group> groups_of(std::span<const Index> chosen, const Value& value) const {
    std::vector<Index> place(tree_.size(), kNoIndex);
    parallel_for(chosen.size(), [&](Index k) { place[chosen[k]] = k; });
    DisjointSets sets(chosen.size());
    std::vector<Index> values(chosen.size());
    parallel_for(chosen.size(), [&](Index k) {
      for_each_mutual(chosen[k], [&](Index j) {
        if (place[j] < k) sets.join(k, place[j]);
      });
      values[k] = value(chosen[k]);
    });
    std::vector<Group> groups(chosen.size());
    for (Index k = 0; k < chosen.size(); ++k) {
      Group& group = groups[sets.root(k)];
      ++group.size;
      group.sum += values[k];
    }
    for (Index k = 0; k < chosen.size(); ++k) groups[k] = groups[sets.root(k)];
    return groups;
  }

  /// A point is hard if it lies on the planes of thin neighbourhoods near it. That reaches into edges and creases.
  void find_sheets(float noise) {
    local_.resize(tree_.size());
    Flags thin(tree_.size());
    const float spacing_per_reach = std::sqrt(std::numbers::pi_v<float> / kDefaultNeighbours);
    graph_.for_each_batch([&](const NeighbourBatch& batch) {
      for_each_shape(tree_, points_, batch, [&](Index i, const Shape& shape) {
        const float band =
            std::max(kBandSigmas * std::sqrt(shape.variances[2]), kLeastBand * spacing_per_reach * shape.reach);
        local_[i] = {shape.centroid, shape.normal, band, shape.reach, thickness(shape.variances)};
        thin[i] = is_thin(shape.variances, noise) ? 1 : 0;
      });
    });
    const Flags thin_around = count_around(thin);
    parallel_for(tree_.size(), [&](Index i) { thin[i] = thin[i] != 0 && thin_around[i] >= kLeastGroup ? 1 : 0; });

    parallel_for(tree_.size(), [&](Index i) {
      const auto on_plane_of = [&](Index j) {
        const Point offset = points_[i] - local_[j].centroid;
        return thin[j] != 0 && std::abs(offset.dot(local_[j].normal)) < local_[j].band &&
               offset.norm() < 2 * local_[j].reach;
      };
      // Its own plane is enough if it lies amid its neighbours. A stray would tilt that plane towards itself.
      const bool amid = 2 * (points_[i] - local_[i].centroid).norm() < local_[i].reach;
      int planes = amid && on_plane_of(i) ? kLeastPlanes : 0;
      if (planes == 0) graph_.for_each(i, [&](Index j) { planes += j != i && on_plane_of(j) ? 1 : 0; });
      if (planes >= kLeastPlanes) hard_[i] = 1;
    });
  }

  /// For each doubtful point, the thinnest doubtful one within two steps. That is more often ground than plant, and
  /// does not depend on the axes, as one point per leaf would.
  [[nodiscard]] std::vector<Index> choose_centres() const {
    std::vector<Index> thinnest(tree_.size(), kNoIndex);
    parallel_for(tree_.size(), [&](Index i) {
      if (hard_[i] != 0) return;
      thinnest[i] = i;
      graph_.for_each(i, [&](Index j) {
        if (hard_[j] == 0 && local_[j].thickness < local_[thinnest[i]].thickness) thinnest[i] = j;
      });
    });
    std::vector<Index> centres(tree_.size(), kNoIndex);
    parallel_for(tree_.size(), [&](Index i) {
      if (hard_[i] == 0) centres[i] = thinnest[thinnest[i]];
    });
    return centres;
  }

  /// Finds the ground under plants, where no neighbourhood is thin, in vicinities around the doubtful points.
  void find_faces() {
    centre_of_ = choose_centres();
    const std::vector<Index> centres = distinct(centre_of_);
    const std::vector<Point> queries = gather(points_, centres);

    votes_.resize(tree_.size());
    vicinity_thickness_.assign(tree_.size(), 0);
    search_batches(tree_, queries, Neighbourhood::nearest(kVicinityPoints), [&](const NeighbourBatch& batch) {
      for_each_shape(tree_, queries, batch, [&](Index query, const Shape& shape) {
        vicinity_thickness_[centres[query]] = thickness(shape.variances);
        vote(batch, query - batch.first_query, shape);
      });
    });

    // Chance makes small faces in a volume. A real one is large, or goes on into a sheet.
    const std::vector<Index> on_faces = indices_where(tree_.size(), [&](Index i) {
      return votes_[i].on_face >= kLeastPlanes && votes_[i].on_face >= votes_[i].over_face;
    });
    const Flags sheet_around = count_around(hard_);
    const std::vector<Group> groups =
        groups_of(on_faces, [&](Index i) { return sheet_around[i] >= kLeastGroup ? 1 : 0; });
    for (std::size_t k = 0; k < on_faces.size(); ++k) {
      if (groups[k].size >= kLeastSheetPoints || groups[k].sum > 0) hard_[on_faces[k]] = 1;
    }
  }

  void vote(const NeighbourBatch& batch, Index lane, const Shape& shape) {
    std::array<Index, kVicinityPoints> members{};
    std::array<Point, kVicinityPoints> vicinity;
    int count = 0;
    batch.for_each(lane, [&](Index j) {
      members[count] = j;
      vicinity[count++] = points_[j];
    });
    const std::array<Place, kVicinityPoints> places = places_in_vicinity(vicinity, shape);
    for (int k = 0; k < kVicinityPoints; ++k) {
      if (places[k] == Place::kUndecided || hard_[members[k]] != 0) continue;
      Votes& votes = votes_[members[k]];
      std::atomic_ref(places[k] == Place::kOnFace ? votes.on_face : votes.over_face)
          .fetch_add(1, std::memory_order_relaxed);
    }
  }

  /// The doubtful points that stand alone, lie over a face without being a smooth object, or fill a volume.
  [[nodiscard]] Flags find_loose() {
    is_object_.assign(tree_.size(), 0);
    const std::vector<Index> doubtful = indices_where(tree_.size(), [&](Index i) { return hard_[i] == 0; });
    std::vector<float> finest(tree_.size(), 0);
    for_each_shape(tree_, gather(points_, doubtful), Neighbourhood::nearest(kNearestFew),
                   [&](Index query, const Shape& shape) { finest[doubtful[query]] = thickness(shape.variances); });

    Flags gone(tree_.size(), 0);
    std::vector<float> limit(tree_.size(), kUnbounded);  // The thickest that a hard point's vicinities can be.
    parallel_for(doubtful.size(), [&](std::size_t k) {
      const Index i = doubtful[k];
      int group = 0;
      float fine_sum = 0;
      for_each_mutual(i, [&](Index j) {
        if (hard_[j] != 0) return;
        ++group;
        fine_sum += finest[j];
      });

      float sum = 0;
      int denser = 0;
      int open = 0;
      graph_.for_each(i, [&](Index j) {
        sum += hard_[j] == 0 ? local_[j].thickness : 0;
        open += 1 - hard_[j];
        denser += kStrayReach * local_[j].reach < local_[i].reach ? 1 : 0;
      });
      const bool alone = denser >= kLeastGroup;
      const bool smooth = group >= kLeastGroup && fine_sum < kSmooth * static_cast<float>(group);
      is_object_[i] = smooth && fine_sum < kSmoothBeforeGround * static_cast<float>(group) ? 1 : 0;
      gone[i] = alone || (!smooth && votes_[i].over_face > votes_[i].on_face) ? 1 : 0;
      if (gone[i] != 0) return;
      if (2 * open >= kDefaultNeighbours) limit[i] = kVolume;
      if (!smooth && sum > kFilled * kDefaultNeighbours) limit[i] = kLayer;
    });
    remove_volumes(limit, gone);
    return gone;
  }

  /// Removes the points whose vicinity and wide vicinity are both thicker than the point's limit.
  void remove_volumes(std::span<const float> limit, Flags& gone) const {
    const std::vector<Index> candidates = indices_where(
        tree_.size(), [&](Index i) { return hard_[i] == 0 && vicinity_thickness_[centre_of_[i]] > limit[i]; });
    const std::vector<Index> centres = distinct(gather<Index>(centre_of_, candidates));
    const std::vector<Point> queries = gather(points_, centres);
    const FlaggedPoints hard = flagged(hard_);
    std::vector<float> wide(tree_.size());
    search_batches(tree_, queries, Neighbourhood::nearest(kWideVicinityPoints), [&](const NeighbourBatch& batch) {
      for_each_shape(tree_, queries, batch,
                     [&](Index query, const Shape& shape) { wide[centres[query]] = thickness(shape.variances); });
      // A pipe and the wall behind it are thick together, but the doubtful points by themselves form a rod.
      std::vector<Link> doubtful(batch.links.begin(), batch.links.end());
      for (Link& link : doubtful) {
        for (std::uint16_t& members : link.members) members &= ~hard.of_leaf(link.leaf);
      }
      for_each_shape(tree_, queries, {batch.first_query, batch.queries, doubtful},
                     [&](Index query, const Shape& shape) {
                       if (shape.variances[1] < kRod * kRod * shape.variances[0]) wide[centres[query]] = 0;
                     });
    });
    for (const Index i : candidates) gone[i] = wide[centre_of_[i]] > limit[i] ? 1 : 0;
  }

  /// A few points that are left amid plants belong to them.
  void remove_islands(Flags& gone) const {
    const std::vector<Index> left = indices_where(tree_.size(), [&](Index i) { return hard_[i] == 0 && gone[i] == 0; });
    const Flags gone_around = count_around(gone);
    const std::vector<Group> groups = groups_of(left, [&](Index i) { return gone_around[i]; });
    for (std::size_t k = 0; k < left.size(); ++k) {
      if (groups[k].size < kVicinityPoints && groups[k].sum >= kLeastGroup * groups[k].size) gone[left[k]] = 1;
    }
  }

  const KdTree& tree_;
  const NeighbourGraph& graph_;
  std::span<const Point> points_;
  std::vector<Local> local_;
  Flags hard_;
  /// Of the doubtful points.
  Flags is_object_;
  /// The centre of each doubtful point's vicinity.
  std::vector<Index> centre_of_;
  /// At the centres.
  std::vector<float> vicinity_thickness_;
  std::vector<Votes> votes_;
};

}  // namespace

float surface_noise(const KdTree& tree) {
  // The lower quartile leaves out relief and grass.
  constexpr std::size_t kSamples = 512;
  constexpr double kQuartile = 0.25;
  const std::vector<Point> places = gather(tree.points(), even_sample(tree.size(), kSamples));
  std::vector<float> scatter(places.size());
  for_each_shape(tree, places, Neighbourhood::nearest(kDefaultNeighbours),
                 [&](Index i, const Shape& shape) { scatter[i] = std::sqrt(shape.variances[2]); });
  for_each_shape(tree, places, Neighbourhood::nearest(kVicinityPoints), [&](Index i, const Shape& shape) {
    if (!(thickness(shape.variances) < kThinVicinity)) scatter[i] = kUnknown;
  });
  const double noise = quantile(std::move(scatter), kQuartile);
  return std::isnan(noise) ? 0 : static_cast<float>(noise);
}

bool is_thin(const Point& variances, float noise) {
  return thickness(variances) < kThin || std::sqrt(variances[2]) < kNoiseFactor * noise;
}

std::vector<Cover> cover_by_shape(const KdTree& tree, const NeighbourGraph& graph, std::vector<std::uint8_t> known_hard,
                                  float noise) {
  return Judge(tree, graph, std::move(known_hard)).run(noise);
}

}  // namespace stillpoint
