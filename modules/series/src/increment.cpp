// What moved between an epoch and its predecessor.

#include "measure.hpp"
#include "pairs.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/maps/raster.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {
namespace {

/// For each reference point, the predecessor's point that it had become, or kNoIndex.
std::vector<Index> successors(Epoch& reference, const Columns& earlier, const Epoch& predecessor) {
  const std::span<const float> displacement = earlier.get_or_empty(keys::kDisplacement);
  const Vectors vectors(earlier);
  std::vector<Point> feet(reference.size());
  parallel_for(feet.size(), [&](std::size_t i) {
    feet[i] = reference.points()[i];
    if (vectors.is_moving(i) && vectors.is_known(i)) {
      feet[i] += vectors[i];
    } else if (!displacement.empty() && !std::isnan(displacement[i] + reference.normals[i].x())) {
      feet[i] += displacement[i] * reference.normals[i];
    }
  });
  const std::vector<float> spacings = leaf_spacings(reference);
  const auto reach = static_cast<float>(2.5 * std::max(1.0, predecessor.scale().spacing / reference.scale().spacing));
  const std::vector<Nearest> nearest = find_nearest(predecessor.tree(), feet, reach * std::ranges::max(spacings));
  std::vector<Index> points(feet.size());
  parallel_for(points.size(), [&](std::size_t i) {
    points[i] = std::sqrt(nearest[i].squared_distance) < reach * spacings[i / kLeafSize] ? nearest[i].index : kNoIndex;
  });
  return points;
}

/// Ground that had moved, and that can no longer be told from the reference alone, has gone on by its increment. So it
/// is followed however far it goes, and however its shape changes over time. The errors of the steps add up.
void follow_lost_ground(Site& site, const EpochRecord& epoch, const Columns& earlier, const Columns& increment,
                        const Columns& steps) {
  Columns now = site.cumulative(epoch);
  const std::span<std::uint8_t> status = now.edit(keys::kStatus);
  const Vectors vectors(now);
  const Vectors earlier_vectors(earlier);
  const Vectors step_vectors(steps);
  const auto has_lost_vector = [&](Index i) {
    return vectors.exist() && !vectors.is_known(i) && earlier_vectors.is_moving(i) && earlier_vectors.is_known(i) &&
           step_vectors.is_known(i);
  };
  const std::vector<Index> lost = indices_where(
      status.size(), [&, before = earlier.get(keys::kStatus), step = increment.get(keys::kStatus)](Index i) {
        return before[i] == kChanged && is_measured(step[i]) && (status[i] == kUnobserved || has_lost_vector(i));
      });
  if (lost.empty()) return;
  const auto floats = [&](ColumnKey<float> key) {
    return std::tuple(now.edit(key), earlier.get(key), increment.get(key));
  };
  const auto [displacement, earlier_displacement, step] = floats(keys::kDisplacement);
  const auto [lod95, earlier_lod95, step_lod95] = floats(keys::kLod95);
  for (const Index i : lost) {
    if (!is_measured(status[i])) {
      displacement[i] = earlier_displacement[i] + step[i];
      lod95[i] = std::hypot(earlier_lod95[i], step_lod95[i]);
    }
    status[i] = kChanged;
  }
  std::vector<Index> slid = lost;
  std::erase_if(slid, std::not_fn(has_lost_vector));
  if (!slid.empty()) {
    const EditedVectors followed(now, status.size());
    const std::span<std::uint8_t> moving = now.edit(keys::kMoving);
    for (const Index i : slid) {
      followed.set(i, earlier_vectors[i] + step_vectors[i],
                   std::hypot(earlier_vectors.lod95(i), step_vectors.lod95(i)));
      moving[i] = 1;
    }
  }
  site.write(now, epoch, kCumulativeFile);
}

/// Measures on the predecessor's own points, which follow a surface that has moved far or fallen off, and carries the
/// values over to the reference's. `current` is aligned.
void measure_increment(Site& site, const EpochRecord& epoch, Epoch current) {
  const EpochRecord before = site.predecessor(epoch.time);
  site.store.change("DELETE FROM zones WHERE time = ?", epoch.time);
  site.store.discard(epoch, "increment_regions.csv");
  Survey& main = site.survey();
  Survey pair = survey_like(
      main, before.is_reference() ? main.reference : aligned_epoch(site.store, before, main.frame), std::move(current));
  pair.reference.columns = {};
  // Both are filtered and aligned already. An area may ask for classes, which an aligned scan has not.
  Pipeline pipeline = site.pipeline();
  std::erase_if(pipeline.steps, [](const Step& step) {
    return !step.is(StageKind::kChange) &&
           (!step.is(StageKind::kSurface) || step.stage->contract().adds_column(keys::kAnchor));
  });
  const AlignmentPtr alignment = align(pair, pipeline);
  ensure_normals(main.reference);

  const Columns earlier = site.cumulative(before);
  const std::vector<Index> became = successors(main.reference, earlier, pair.reference);

  // Without a scanner, each scan chooses its own positive side.
  const auto agreement = [&](std::size_t i) {
    return became[i] == kNoIndex ? kUnknown : main.reference.normals[i].dot(pair.reference.normals[became[i]]);
  };
  if (median(sample_of(became.size(), agreement)) < 0) {
    for (Point& normal : pair.reference.normals) normal = -normal;
  }
  Columns increment;
  Columns steps;
  if (alignment->verdict.trusted()) {
    measure(pair, pipeline, alignment);
    increment = main_columns(pair.reference.columns).gather(became);
    copy_vectors(pair.reference.columns, steps);
    if (const Columns& regions = region_table(pair); regions.size() > 0)
      write_csv(regions, site.store.staging(epoch) / "increment_regions.csv");
  } else {  // The two have no ground in common.
    for (const char* name : {keys::kDisplacement.name, keys::kLod95.name})
      increment.add<float>(name, became.size(), kUnknown);
    std::ranges::fill(add_status(increment, became.size()), kUnobserved);
  }
  const std::span<float> displacement = increment.edit(keys::kDisplacement);
  const std::span<std::uint8_t> status = increment.edit(keys::kStatus);
  parallel_for(became.size(), [&](std::size_t i) {
    if (became[i] == kNoIndex) status[i] = kUnobserved;
    if (agreement(i) < 0) displacement[i] = -displacement[i];
  });
  site.write(increment, epoch, kIncrementFile);
  if (!before.is_reference()) follow_lost_ground(site, epoch, earlier, increment, steps.gather(became));
}

}  // namespace

void measure_increment_again(Site& site, const EpochRecord& epoch) {
  measure_increment(site, epoch, aligned_epoch(site.store, epoch, site.survey().frame));
}

}  // namespace stillpoint::series
