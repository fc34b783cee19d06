#include "history.hpp"

#include <map>

#include "motion.hpp"
#include "smoother.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/series/times.hpp"
#include "stillpoint/stage/status.hpp"
#include "tracker.hpp"

namespace stillpoint::series {
namespace {

constexpr int kEpochsPerCheckpoint = 16;
constexpr int kRingsOfMargin = 2;
/// In lod95 of the smoothed map. The verdict tells two bodies apart from about half of this on.
constexpr float kPlainlyMoved = 12;
/// The same in lod95 of a vector, which is a pair's, and is twice as wide as the smoothed map's.
constexpr float kPlainlySlid = kPlainlyMoved / 2;
/// A false alarm in the smoothed map would last for several epochs, and so be confirmed.
constexpr double kFalseAlarmChance = 1e-4;

/// The correlated error, with its heavy tails, keeps its share of the whole.
void add_systematic(Columns& map, const EpochRecord& epoch) {
  const std::span<const float> lod95 = map.get(keys::kLod95);
  map.add(keys::kSystematic, lod95.size(),
          static_cast<float>(epoch.correlated_error * median(sample_of(lod95)) / epoch.median_lod95));
}

/// Clears the flag of each point that has a neighbour without it.
void shrink(std::vector<std::uint8_t>& flags, const NeighbourGraph& graph) {
  std::vector<unsigned> unflagged(batch_count(flags.size()));
  for (const Index i : indices_where(flags.size(), [&](Index k) { return flags[k] == 0; }))
    unflagged[i / kLeafSize] |= 1U << i % kLeafSize;
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    for (const Link& link : batch.links) {
      for (Index lane = 0; unflagged[link.leaf] != 0 && lane < batch.queries; ++lane) {
        if ((link.members[lane] & unflagged[link.leaf]) != 0) flags[batch.first_query + lane] = 0;
      }
    }
  });
}

class History {
 public:
  /// As that epoch left it.
  History(Site& site, EpochRecord last) : site_(site), survey_(site.survey()), last_(std::move(last)) {
    if (!last_.is_reference()) state_ = site.read_once(last_, kStateFile);
    tracks_.regions = site.store.select<RegionRecord>("WHERE time = ?", last_.time);
    tracks_.next_number = static_cast<Index>(site.store.number("SELECT max(region) FROM regions")) + 1;
    for (Step& step : site.pipeline().steps) {
      if (step.stage->contract().adds_column(keys::kRegion)) regions_ = std::move(step.stage);
    }
  }

  void advance(EpochRecord epoch, bool is_last) {
    epoch.rank = last_.rank + 1;
    site_.store.put(epoch);
    const auto [cumulative, increment, earlier] = site_.measurements(epoch, last_);
    const Measurements measured{survey_, epoch, last_, *cumulative, *increment, *earlier};
    const double days = (epoch.time - site_.reference.time) / kSecondsPerDay;
    Columns& map = survey_.reference.columns = smooth_epoch(
        state_, measured.cumulative, {days, (epoch.time - last_.time) / kSecondsPerDay, days / epoch.rank});
    decide(epoch, measured.cumulative);
    add_systematic(map, epoch);
    for (const char* name : {keys::kMoving.name, keys::kObject.name, keys::kEnclosedVolume.name}) {
      if (const Column* flags = measured.cumulative.find(name)) map.set(*flags);
    }
    Findings unused;
    regions_->run(survey_, unused);
    track_regions(survey_, state_, tracks_, epoch.time);
    record_regions(measured);
    mark_calm(Vectors(measured.cumulative));
    drop_working_columns(map);
    shorten(map);
    site_.write(std::exchange(map, {}), epoch, kHistoryFile);
    if (is_last || static_cast<long>(epoch.rank) % kEpochsPerCheckpoint == 0) {
      site_.write_once(state_, epoch, kStateFile);
    } else {
      site_.store.discard(epoch, kStateFile);
    }
    last_ = std::move(epoch);
  }

 private:
  /// A point has changed if the smoothed map says so, or the pair alone does.
  void decide(const EpochRecord& epoch, const Columns& pair) {
    Columns& map = survey_.reference.columns;
    const std::span<const std::uint8_t> pair_status = pair.get(keys::kStatus);
    const std::span<std::uint8_t> status = add_status(map, pair_status.size());
    std::ranges::replace_copy(pair_status, status.begin(), std::uint8_t{kChanged}, std::uint8_t{kUnchanged});
    const std::span<float> displacement = map.edit(keys::kDisplacement);
    const std::span<float> lod95 = map.edit(keys::kLod95);
    // After one scan there is nothing to smooth, and the map is the pair's own.
    if (epoch.rank > 1) flag_changes(survey_, epoch, kFalseAlarmChance);
    const std::span<const float> pair_displacement = pair.get(keys::kDisplacement);
    const std::span<const float> pair_lod95 = pair.get(keys::kLod95);
    parallel_for(status.size(), [&](std::size_t i) {
      if (status[i] == kChanged || (pair_status[i] != kChanged && epoch.rank > 1)) return;
      status[i] = pair_status[i];
      displacement[i] = pair_displacement[i];
      lod95[i] = pair_lod95[i];
    });
  }

  /// By how much the pair's values exceed the smoothed ones in a region. With this, its mean is the one that `compare`
  /// gives: by area, and without any lag.
  [[nodiscard]] double mean_lag(const Columns& pair, std::span<const Index> points, double region) const {
    const Columns& map = survey_.reference.columns;
    const std::span<const float> smoothed = map.get(keys::kDisplacement);
    const std::span<const float> raw = pair.get(keys::kDisplacement);
    const std::span<const Index> number = map.get(keys::kRegion);
    double sum = 0;
    double count = 0;
    for (const Index i : points) {
      if (number[i] == region && !std::isnan(raw[i] - smoothed[i])) sum += raw[i] - smoothed[i], ++count;
    }
    return count > 0 ? sum / count : 0;
  }

  void record_regions(const Measurements& measured) {
    const std::span<const Index> owner = state_.get<Index>("owner");
    std::map<Index, std::vector<Index>> members;
    for (const Index i : indices_where(owner.size(), [&](Index k) { return owner[k] != 0; }))
      members[owner[i]].push_back(i);
    for (RegionRecord& region : tracks_.regions) {
      const std::vector<Index>& points = members[static_cast<Index>(region.region)];
      static_cast<Sample&>(region) =
          points.empty() ? Sample{measured.epoch.time, 0, region.x, region.y, region.z} : measured.sample(points);
      if (const auto found = tracks_.means.find(region.region); found != tracks_.means.end())
        region.displacement = found->second + mean_lag(measured.cumulative, points, region.region);
      site_.store.put(region);
    }
  }

  /// Marks the ground on which the next epoch is aligned: well clear of all that has moved, whatever the tolerance. The
  /// margin also covers the lines that stay at rest between a rise and a fall. What is out of sight stays as it was.
  void mark_calm(const Vectors& vectors) {
    Columns& map = survey_.reference.columns;
    const std::span<const float> displacement = map.get(keys::kDisplacement);
    const std::span<const float> lod95 = map.get(keys::kLod95);
    const std::span<const std::uint8_t> status = map.get(keys::kStatus);
    const std::span<std::uint8_t> moved = state_.edit_or_add<std::uint8_t>("moved", status.size());
    std::vector<std::uint8_t> calm(status.size());
    parallel_for(moved.size(), [&](std::size_t i) {
      // A flat face that slides along itself still fixes the pose across it. Relief that slides shows along its
      // normals.
      const bool has_changed = status[i] == kChanged && (!vectors.is_moving(i) || std::abs(displacement[i]) > lod95[i]);
      if (is_measured(status[i])) moved[i] = has_changed || std::abs(displacement[i]) > 2.5F * lod95[i] ? 1 : 0;
      calm[i] = moved[i] ^ 1;
    });
    const NeighbourGraph& graph = survey_.reference.neighbours(kDefaultNeighbours);
    for (int ring = 0; ring < kRingsOfMargin; ++ring) shrink(calm, graph);
    // Creep that a pair of scans could not yet tell from a rigid body's error may be the wrong way round.
    parallel_for(calm.size(), [&](Index i) {
      const bool slid_far =
          vectors.is_moving(i) && (!vectors.is_known(i) || vectors[i].norm() > kPlainlySlid * vectors.lod95(i));
      if (calm[i] == 0 && moved[i] != 0 && !slid_far && std::abs(displacement[i]) < kPlainlyMoved * lod95[i])
        calm[i] = kDoubted;
    });
    map.set({kCalm, std::move(calm)});
  }

  Site& site_;
  Survey& survey_;
  EpochRecord last_;
  Columns state_;
  Tracks tracks_;
  std::unique_ptr<Stage> regions_ = std::make_unique<RegionStage>();
};

}  // namespace

void flag_changes(Survey& survey, const EpochRecord& epoch, double false_alarm_chance) {
  add_systematic(survey.reference.columns, epoch);
  SignificanceStage significance;
  significance.options = {.false_alarm_chance = false_alarm_chance, .on_creases = false};
  Findings unused;
  significance.run(survey, unused);
  drop_working_columns(survey.reference.columns);
}

void update_history(Site& site, double from) {
  Store& store = site.store;
  EpochRecord start = site.predecessor(from);
  while (!start.is_reference() && !std::filesystem::exists(store.file(start, kStateFile)))
    start = site.predecessor(start.time);
  const std::vector<EpochRecord> epochs =
      store.select<EpochRecord>("WHERE time > ? AND rank IS NOT NULL ORDER BY time", start.time);
  store.change("DELETE FROM regions WHERE time > ?", start.time);
  store.change("DELETE FROM zones WHERE time >= ?", from);
  if (epochs.empty()) return;
  History history(site, start);
  for (const EpochRecord& epoch : epochs) history.advance(epoch, &epoch == &epochs.back());
  if (static_cast<long>(start.rank) % kEpochsPerCheckpoint != 0) store.discard(start, kStateFile);
}

}  // namespace stillpoint::series
