#include "tracker.hpp"

#include <algorithm>
#include <map>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {
namespace {

/// A region is confirmed when at least this many of its points have changed, the same way, twice in a row.
constexpr Index kFewestRepeated = 10;
/// One that has gone keeps its number if it comes back within this many epochs.
constexpr double kEpochsRemembered = 20;

/// What this epoch shows where a remembered region lay.
struct Footprint {
  Index points = 0;
  Index measured = 0;
  Index still_off = 0;
  /// Per region of this epoch that has the same sign.
  std::map<Index, Index> overlap;
};

class Tracker {
 public:
  Tracker(Survey& survey, Columns& state, Tracks& tracks, double time)
      : table_(region_table(survey)),
        tracks_(tracks),
        time_(time),
        displacement_(survey.reference.columns.get(keys::kDisplacement)),
        lod95_(survey.reference.columns.get(keys::kLod95)),
        status_(survey.reference.columns.get(keys::kStatus)),
        found_(survey.reference.columns.edit(keys::kRegion)),
        moving_(survey.reference.columns.get_or_empty(keys::kMoving)),
        owner_(state.edit_or_add<Index>("owner", found_.size())),
        last_sign_(state.edit_or_add<std::int8_t>("last_sign", found_.size())),
        repeated_(table_.rows() + 1, 0) {
    for (const RegionRecord& region : tracks.regions) {
      if (region.state != kMerged && region.absent < kEpochsRemembered)
        known_[static_cast<Index>(region.region)] = region;
    }
  }

  void run() {
    tracks_.means.clear();
    find_footprints();
    std::vector<Index> numbers(table_.rows() + 1, 0);
    std::map<Index, RegionRecord> next = known_;
    for (auto& [number, region] : next) fade(region, footprints_[number]);
    // Each remembered region lives on in the one that has most of it.
    std::vector<std::vector<Index>> ancestors(numbers.size());
    std::vector<std::pair<Index, Index>> parent(numbers.size());
    for (const auto& [number, footprint] : footprints_) {
      if (footprint.overlap.empty()) continue;
      ancestors[std::ranges::max_element(footprint.overlap, {}, &std::pair<const Index, Index>::second)->first]
          .push_back(number);
      for (const auto& [found, shared] : footprint.overlap) {
        if (known_.at(number).is_live()) parent[found] = std::max(parent[found], {shared, number});
      }
    }
    for (Index found = 1; found < numbers.size(); ++found) {
      const RegionRecord region = identify(found, ancestors[found], parent[found].second);
      numbers[found] = static_cast<Index>(region.region);
      for (const Index ancestor : ancestors[found]) {
        if (known_.at(ancestor).is_live())
          next.at(ancestor).state = kMerged, next.at(ancestor).merged_into = region.region;
      }
      next[numbers[found]] = region;
    }
    relabel(numbers, next);
    tracks_.regions.clear();
    for (const auto& [number, region] : next) tracks_.regions.push_back(region);
  }

 private:
  [[nodiscard]] std::int8_t sign_at(std::size_t i) const { return displacement_[i] < 0 ? -1 : 1; }
  /// Relief that slides has either sign, and changes it as it goes.
  [[nodiscard]] bool has_sign(std::size_t i, double sign) const {
    return sign == sign_at(i) || (sign != 0 && !moving_.empty() && moving_[i] != 0);
  }

  void find_footprints() {
    for (const Index i : indices_where(found_.size(), [&](Index k) { return found_[k] != 0 || owner_[k] != 0; })) {
      if (found_[i] != 0 && has_sign(i, last_sign_[i])) ++repeated_[found_[i]];
      const auto owner = known_.find(owner_[i]);
      if (owner == known_.end()) continue;
      Footprint& footprint = footprints_[owner_[i]];
      ++footprint.points;
      if (!is_measured(status_[i])) continue;
      ++footprint.measured;
      if (!has_sign(i, owner->second.sign)) continue;
      footprint.still_off += std::abs(displacement_[i]) > lod95_[i] ? 1 : 0;
      if (found_[i] != 0) ++footprint.overlap[found_[i]];
    }
  }

  /// What becomes of a region if this epoch does not find it.
  static void fade(RegionRecord& region, const Footprint& footprint) {
    // Out of sight, nothing is known against it. And one that is near the limit of detection need not start anew.
    const bool hidden = 2 * footprint.measured < footprint.points;
    const bool lingers = region.state == kConfirmed && 2 * footprint.still_off > footprint.measured;
    if (region.is_live() && (hidden || lingers)) return;
    region.state = kTransient;
    region.absent += 1;
  }

  RegionRecord identify(Index found, const std::vector<Index>& ancestors, Index parent) {
    const auto value = [&](const char* column) { return table_.find(column)->number(found - 1); };
    RegionRecord region;
    if (ancestors.empty()) {
      region.region = tracks_.next_number++;
      region.first_seen = parent != 0 ? known_.at(parent).first_seen : time_;
      if (parent != 0) region.split_from = parent;
    } else {
      region = known_.at(std::ranges::min(ancestors, {}, [&](Index number) {
        return std::tuple(known_.at(number).state != kConfirmed, !known_.at(number).is_live(), number);
      }));
    }
    // A speck that came and went where it now lies was not its beginning.
    if (region.state == kTransient && 2 * region.points < value("points")) region.first_seen = time_;
    // Most of it, now or before, must be the same points: a bush is off somewhere in every scan, but not in the same
    // place.
    const double before = ancestors.empty() ? value("points") : std::min(value("points"), region.points);
    const bool repeats =
        region.first_seen < time_ && repeated_[found] >= kFewestRepeated && 2 * repeated_[found] >= before;
    region.state = repeats || region.state == kConfirmed ? kConfirmed : kUnconfirmed;
    region.absent = 0;
    region.sign = std::copysign(1, value("mean_displacement"));
    tracks_.means[region.region] = value("mean_displacement");
    region.points = value("points");
    region.area = value("area");
    region.volume = value("volume");
    region.peak = value("peak_displacement");
    if (table_.contains(kKindColumn)) region.kind = kKindWords.at(table_.get(kKindColumn)[found - 1]);
    return region;
  }

  void relabel(const std::vector<Index>& numbers, const std::map<Index, RegionRecord>& next) {
    std::vector<Index> seen(numbers);
    std::ranges::sort(seen);
    parallel_for(found_.size(), [&](std::size_t i) {
      if (is_measured(status_[i])) last_sign_[i] = found_[i] != 0 ? sign_at(i) : 0;
      if (found_[i] != 0) {
        found_[i] = owner_[i] = numbers[found_[i]];
        return;
      }
      const auto owner = owner_[i] == 0 ? next.end() : next.find(owner_[i]);
      if (owner == next.end()) {
        owner_[i] = 0;
        return;
      }
      const RegionRecord& region = owner->second;
      if (region.state == kMerged) owner_[i] = static_cast<Index>(region.merged_into);
      // A region that was found has given up the measured points outside it. One that was not keeps all its points.
      if (is_measured(status_[i]) && std::ranges::binary_search(seen, owner_[i])) owner_[i] = 0;
    });
  }

  const Columns& table_;
  Tracks& tracks_;
  double time_;
  std::span<const float> displacement_;
  std::span<const float> lod95_;
  std::span<const std::uint8_t> status_;
  std::span<Index> found_;
  std::span<const std::uint8_t> moving_;
  /// Per point: the region that it last belonged to, and its sign if it was in one when it was last measured.
  std::span<Index> owner_;
  std::span<std::int8_t> last_sign_;
  /// Per region of this epoch, its points that had changed before too.
  std::vector<Index> repeated_;
  std::map<Index, RegionRecord> known_;
  std::map<Index, Footprint> footprints_;
};

}  // namespace

void track_regions(Survey& survey, Columns& state, Tracks& tracks, double time) {
  Tracker(survey, state, tracks, time).run();
}

}  // namespace stillpoint::series
