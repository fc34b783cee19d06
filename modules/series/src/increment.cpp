// What moved between an epoch and its predecessor.

#include <boost/unordered/unordered_flat_map.hpp>
#include <boost/unordered/unordered_flat_set.hpp>

#include "history.hpp"
#include "measure.hpp"
#include "motion.hpp"
#include "pairs.hpp"
#include "smoother.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/maps/raster.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {
namespace {

/// In spacings, about a fit's radius. Ground that is farther than this from the reference has another shape there.
constexpr float kFar = 4;
/// The side of the cells in which such ground is cut out, in spacings. One cell around it holds the fits and the window
/// of a vector.
constexpr float kCell = 24;
/// Fewer such points in a cell are the ragged rim of a region, and no ground of their own.
constexpr Index kFewestFar = 25;
/// The ground that stood still must be this many times the rest of what is cut out, since it calibrates the errors.
constexpr double kStablePerMoved = 2;

/// Where a reference point had gone by the earlier epoch.
Point foot_of(const Epoch& reference, std::span<const float> displacement, const Vectors& vectors, std::size_t i) {
  if (vectors.is_moving(i) && vectors.is_known(i)) return reference.points()[i] + vectors[i];
  const bool has_moved = !std::isnan(displacement[i] + reference.normals[i].x());
  return has_moved ? Point(reference.points()[i] + displacement[i] * reference.normals[i]) : reference.points()[i];
}

/// Ground that had moved, and what is known of it now.
class MovedGround {
 public:
  MovedGround(const Columns& now, const Columns& earlier)
      : status_(now.get(keys::kStatus)),
        before_(earlier.get(keys::kStatus)),
        vectors_(now),
        earlier_vectors_(earlier) {}

  [[nodiscard]] bool had_changed(Index i) const { return before_[i] == kChanged; }
  [[nodiscard]] bool has_lost_vector(Index i) const {
    return vectors_.exist() && !vectors_.is_known(i) && earlier_vectors_.is_moving(i) && earlier_vectors_.is_known(i);
  }
  [[nodiscard]] bool is_lost(Index i) const {
    return had_changed(i) && (status_[i] == kUnobserved || has_lost_vector(i));
  }

 private:
  std::span<const std::uint8_t> status_, before_;
  Vectors vectors_, earlier_vectors_;
};

/// The reference's noise is in both, and cancels.
Columns difference(Survey& survey, const EpochRecord& epoch, const Columns& now, const Columns& earlier) {
  const std::span<const std::uint8_t> status_now = now.get(keys::kStatus);
  const std::span<const std::uint8_t> status_before = earlier.get(keys::kStatus);
  Columns& map = survey.reference.columns = {};
  const std::span<float> step = map.add(keys::kDisplacement, now.rows(), kUnknown);
  const std::span<float> lod95 = map.add(keys::kLod95, now.rows(), kUnknown);
  const std::span<std::uint8_t> status = add_status(map, now.rows());
  parallel_for(step.size(), [&, to = now.get(keys::kDisplacement), from = earlier.get(keys::kDisplacement),
                             one = now.get(keys::kLod95), other = earlier.get(keys::kLod95)](std::size_t i) {
    if (!is_measured(status_now[i]) || !is_measured(status_before[i]) || std::isnan(to[i] - from[i])) {
      status[i] = is_measured(status_now[i]) ? std::uint8_t{kUnobserved} : status_now[i];
      return;
    }
    step[i] = to[i] - from[i];
    lod95[i] = std::sqrt((one[i] * one[i] + other[i] * other[i]) / 2);
  });
  calibrate(step, lod95, now.get(keys::kStable));
  if (std::ranges::any_of(status, is_measured)) flag_changes(survey, epoch, SignificanceOptions().false_alarm_chance);
  return main_columns(std::exchange(map, {}));
}

/// The parts of the site in which the two scans are compared with each other.
class Cutout {
 public:
  Cutout(Epoch& reference, const Columns& now, const Columns& earlier) {
    const std::span<const float> displacement = earlier.get(keys::kDisplacement);
    const MovedGround moved(now, earlier);
    const auto spacing = static_cast<float>(reference.scale().spacing);
    const std::vector<Index> far = indices_where(reference.size(), [&](Index i) {
      return moved.is_lost(i) || (moved.had_changed(i) && std::abs(displacement[i]) > kFar * spacing);
    });
    if (far.size() < kFewestFar) return;
    spacings = leaf_spacings(reference);
    side_ = kCell * static_cast<float>(
                        median(sample_of(far.size(), [&](std::size_t k) { return spacings[far[k] / kLeafSize]; })));
    const Vectors vectors(earlier);
    boost::unordered_flat_map<Cell, Index> counts;
    for (const Index i : far) ++counts[cell_of(foot_of(reference, displacement, vectors, i))];
    for (const auto& [cell, count] : counts) {
      for (int k = 0; k < 27 && count >= kFewestFar; ++k)
        cells_.insert({cell[0] + k % 3 - 1, cell[1] + k / 3 % 3 - 1, cell[2] + k / 9 - 1});
    }
    if (cells_.empty()) return;
    std::ranges::copy_if(far, std::back_inserter(points),
                         [&](Index i) { return contains(foot_of(reference, displacement, vectors, i)); });
    add_stable_ground(reference, now.get(keys::kStable));
  }

  [[nodiscard]] Epoch of(const Store& store, const EpochRecord& epoch, const Frame& frame) const {
    const Scan scan = aligned_scan(store, epoch);
    const auto is_in = [&](Index row) { return contains(frame.to_local(scan.points[row]).cast<float>()); };
    return {std::make_shared<Scan>(scan.select(indices_where(scan.points.size(), is_in))), frame};
  }

  /// The reference's points for which it is done. Empty if there is no need.
  std::vector<Index> points;
  /// Of the reference's leaves.
  std::vector<float> spacings;

 private:
  using Cell = std::array<int, 3>;

  [[nodiscard]] Cell cell_of(const Point& place) const {
    constexpr float kFarthest = 1e9;
    const Eigen::Array3i cell = (place.array() / side_).floor().max(-kFarthest).min(kFarthest).cast<int>();
    return {cell[0], cell[1], cell[2]};
  }
  [[nodiscard]] bool contains(const Point& place) const { return cells_.contains(cell_of(place)); }

  /// Swatches from all over the site, more of them in each round.
  void add_stable_ground(const Epoch& reference, std::span<const std::uint8_t> stable) {
    const std::vector<Index> ground = indices_where(stable.size(), [&](Index i) { return stable[i] != 0; });
    for (std::size_t swatches = 4; swatches < 2 * ground.size(); swatches *= 2) {
      const std::vector<Index> inside =
          indices_where(stable.size(), [&](Index i) { return contains(reference.points()[i]); });
      const auto still =
          static_cast<std::size_t>(std::ranges::count_if(inside, [&](Index i) { return stable[i] != 0; }));
      if (still == ground.size() ||
          static_cast<double>(still) >= kStablePerMoved * static_cast<double>(inside.size() - still))
        return;
      for (const Index k : even_sample(static_cast<Index>(ground.size()), swatches))
        cells_.insert(cell_of(reference.points()[ground[k]]));
    }
  }

  float side_ = 1;
  boost::unordered_flat_set<Cell> cells_;
};

/// For each of the cutout's points, the predecessor's point that it had become, or kNoIndex.
std::vector<Index> successors(const Epoch& reference, const Cutout& cutout, const Columns& earlier,
                              const Epoch& predecessor) {
  const std::span<const float> displacement = earlier.get(keys::kDisplacement);
  const Vectors vectors(earlier);
  std::vector<Point> feet(cutout.points.size());
  parallel_for(feet.size(),
               [&](std::size_t k) { feet[k] = foot_of(reference, displacement, vectors, cutout.points[k]); });
  const auto reach = static_cast<float>(2.5 * std::max(1.0, predecessor.scale().spacing / reference.scale().spacing));
  const std::vector<Nearest> nearest =
      find_nearest(predecessor.tree(), feet, reach * std::ranges::max(cutout.spacings));
  std::vector<Index> points(feet.size());
  parallel_for(points.size(), [&](std::size_t k) {
    const bool is_near = std::sqrt(nearest[k].squared_distance) < reach * cutout.spacings[cutout.points[k] / kLeafSize];
    points[k] = is_near ? nearest[k].index : kNoIndex;
  });
  return points;
}

/// Measures on the predecessor's own points, which follow a surface that has moved far or fallen off. Returns a row for
/// each of the cutout's points, or nothing if the two scans have no ground in common there.
Columns measure_on_predecessor(Site& site, const EpochRecord& epoch, const EpochRecord& before, const Cutout& cutout,
                               const Columns& earlier) {
  Survey& main = site.survey();
  Survey pair = survey_like(main, cutout.of(site.store, before, main.frame), cutout.of(site.store, epoch, main.frame));
  if (std::min(pair.reference.size(), pair.current.size()) < kPointsPerValue) return {};
  // Both are filtered and aligned already. An area may ask for classes, which an aligned scan has not.
  Pipeline pipeline = site.pipeline_to_run();
  std::erase_if(pipeline.steps, [](const Step& step) {
    const Contract contract = step.stage->contract();
    // What is cut out of a tunnel is none, and takes its side from the reference.
    if (step.entry.name == "tunnel" || step.entry.name == "chainage") return true;
    return !step.is(StageKind::kChange) && (!step.is(StageKind::kSurface) || contract.adds_column(keys::kAnchor));
  });
  const AlignmentPtr alignment = align(pair, pipeline);
  if (!alignment->verdict.trusted()) return {};
  const std::vector<Index> became = successors(main.reference, cutout, earlier, pair.reference);

  // Without a scanner, each scan chooses its own positive side.
  const auto agreement = [&](std::size_t k) {
    return became[k] == kNoIndex ? kUnknown
                                 : main.reference.normals[cutout.points[k]].dot(pair.reference.normals[became[k]]);
  };
  measure(pair, pipeline, alignment);
  Columns steps = main_columns(pair.reference.columns);
  copy_vectors(pair.reference.columns, steps);
  steps = steps.gather(became);
  const std::span<float> displacement = steps.edit(keys::kDisplacement);
  const std::span<std::uint8_t> status = steps.edit(keys::kStatus);
  parallel_for(became.size(), [&](std::size_t k) {
    if (became[k] == kNoIndex) status[k] = kUnobserved;
    if (agreement(k) < 0) displacement[k] = -displacement[k];
  });
  return steps;
}

/// Ground that had moved, and that can no longer be told from the reference alone, has gone on by its increment. So it
/// is followed however far it goes, and however its shape changes over time. The errors of the steps add up. Returns
/// whether there was any.
bool follow_lost_ground(Columns& now, const Columns& earlier, std::span<const Index> points, const Columns& steps) {
  const MovedGround moved(now, earlier);
  const Vectors earlier_vectors(earlier);
  const Vectors step_vectors(steps);
  const std::span<std::uint8_t> status = now.edit(keys::kStatus);
  const auto floats = [&](ColumnKey<float> key) { return std::tuple(now.edit(key), earlier.get(key), steps.get(key)); };
  const auto [displacement, earlier_displacement, step] = floats(keys::kDisplacement);
  const auto [lod95, earlier_lod95, step_lod95] = floats(keys::kLod95);
  const auto has_vector = [&](Index k) { return moved.has_lost_vector(points[k]) && step_vectors.is_known(k); };
  const std::vector<Index> lost = indices_where(points.size(), [&, step_status = steps.get(keys::kStatus)](Index k) {
    return is_measured(step_status[k]) && (status[points[k]] == kUnobserved || has_vector(k));
  });
  for (const Index k : lost) {
    const Index i = points[k];
    if (!is_measured(status[i])) {
      displacement[i] = earlier_displacement[i] + step[k];
      lod95[i] = std::hypot(earlier_lod95[i], step_lod95[k]);
    }
    status[i] = kChanged;
  }
  std::vector<Index> slid = lost;
  std::erase_if(slid, std::not_fn(has_vector));
  if (!slid.empty()) {
    const EditedVectors followed(now, status.size());
    const std::span<std::uint8_t> moving = now.edit(keys::kMoving);
    for (const Index k : slid) {
      const Index i = points[k];
      followed.set(i, earlier_vectors[i] + step_vectors[k],
                   std::hypot(earlier_vectors.lod95(i), step_vectors.lod95(k)));
      moving[i] = 1;
    }
  }
  return !lost.empty();
}

}  // namespace

void measure_increment(Site& site, const EpochRecord& epoch) {
  const EpochRecord before = site.predecessor(epoch.time);
  site.store.discard(epoch, "increment_regions.csv");  // Of version 0.1.0, and no longer true.
  const SharedColumns of_epoch = site.cumulative(epoch);
  const Columns& now = *of_epoch;
  if (before.is_reference()) return site.write(main_columns(now), epoch, kIncrementFile);

  Survey& survey = site.survey();
  const SharedColumns of_predecessor = site.cumulative(before);
  const Columns& earlier = *of_predecessor;
  Columns increment = difference(survey, epoch, now, earlier);
  ensure_normals(survey.reference);
  const Cutout cutout(survey.reference, now, earlier);
  const Columns steps =
      cutout.points.empty() ? Columns() : measure_on_predecessor(site, epoch, before, cutout, earlier);
  if (steps.size() > 0) {
    const std::span<const std::uint8_t> status = steps.get(keys::kStatus);
    const std::vector<Index> measured = indices_where(status.size(), [&](Index k) { return is_measured(status[k]); });
    const auto take = [&]<class T>(ColumnKey<T> key) {
      const std::span<const T> from = steps.get(key);
      const std::span<T> to = increment.edit(key);
      for (const Index k : measured) to[cutout.points[k]] = from[k];
    };
    take(keys::kDisplacement), take(keys::kLod95), take(keys::kStatus);
    if (Columns followed = now; follow_lost_ground(followed, earlier, cutout.points, steps))
      site.write(std::move(followed), epoch, kCumulativeFile);
  }
  site.write(std::move(increment), epoch, kIncrementFile);
}

}  // namespace stillpoint::series
