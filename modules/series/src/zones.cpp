// The samples of zones and their parts. They are worked out when first asked for, and then kept.

#include <algorithm>
#include <map>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "watch.hpp"

namespace stillpoint::series {
namespace {

/// As a region needs to be confirmed.
constexpr std::size_t kFewestInPart = 10;
/// A part is what has moved by this share of its largest values, so that its faint rim does not dilute its mean.
constexpr double kCoreOfPart = 2.0 / 3;
constexpr double kLargestValues = 0.95;
/// Below this, some of a region is out of sight, and that may be its part in a zone.
constexpr double kWhollySeen = 0.9;

/// What follows a zone's definition in that of its parts, before the region's number. Alone it says that the parts of
/// that epoch have been stored.
constexpr char kPartMark = '#';

class ZoneSamples {
 public:
  ZoneSamples(Site& site, std::span<const Zone> zones) : site_(site), zones_(zones), members_(zones.size()) {}

  /// The epochs must be asked for one after another, since it holds the columns of only one.
  Sample of(std::size_t z, const EpochRecord& epoch) {
    const std::string& definition = zones_[z].definition;
    const auto stored = [&](const std::string& of) {
      return site_.store.first<ZoneRecord>("WHERE definition = ? AND time = ?", of, epoch.time);
    };
    const std::optional<ZoneRecord> known = stored(definition);
    if (known && stored(definition + kPartMark)) return *known;
    if (points_of(z).empty()) return {epoch.time};
    load(epoch);
    add_parts(z, epoch);
    return computed_.emplace_back(known ? Sample(*known) : measurements_->sample(points_of(z)), definition);
  }

  /// Of those regions that are still there, from that time on.
  [[nodiscard]] std::vector<Subject> parts(const Watch& watch, std::size_t z, double from) const {
    const Zone& zone = zones_[z];
    const std::string prefix = zone.definition + kPartMark;
    std::vector<Subject> parts;
    for (const Subject& region : watch.regions) {
      if (!region.region->is_live()) continue;
      std::vector<ZoneRecord> records = site_.store.select<ZoneRecord>("WHERE definition = ? AND time BETWEEN ? AND ?",
                                                                       prefix + region.name, from, watch.measured.time);
      std::ranges::copy_if(computed_, std::back_inserter(records),
                           [&](const ZoneRecord& record) { return record.definition == prefix + region.name; });
      std::ranges::sort(records, {}, &ZoneRecord::time);
      if (records.empty()) continue;
      if (records.back().time < watch.measured.time) {
        if (region.coverage() >= kWhollySeen) continue;
        records.push_back({{watch.measured.time}});
      }
      parts.push_back({Subject::kZone,
                       zone.name,
                       fmt::format("Part of zone {} (region {})", zone.name, region.name),
                       {records.begin(), records.end()},
                       region.region});
    }
    return parts;
  }

  void keep() { keep_samples(site_.store, computed_); }

 private:
  const std::vector<Index>& points_of(std::size_t z) {
    if (members_[z]) return *members_[z];
    const Zone& zone = zones_[z];
    members_[z].emplace();
    const Selection area = select_area(zone.area, site_.survey().reference, site_.survey().frame);
    members_[z] = indices_where(area.inside.size(), [&](Index i) { return area.inside[i] != 0; });
    if (members_[z]->empty())
      throw InputError("no point of the reference, but for any that are excluded, lies in it.{}", area.comparison);
    return *members_[z];
  }

  void load(const EpochRecord& epoch) {
    if (measurements_ && epoch_.time == epoch.time) return;
    measurements_.reset();
    epoch_ = epoch;
    predecessor_ = site_.predecessor(epoch.time);
    columns_ = site_.measurements(epoch, predecessor_);
    history_ = site_.read(epoch, kHistoryFile);
    measurements_.emplace(site_.survey(), epoch_, predecessor_, *columns_[0], *columns_[1], *columns_[2]);
  }

  void add_parts(std::size_t z, const EpochRecord& epoch) {
    const std::string prefix = zones_[z].definition + kPartMark;
    const std::span<const Index> number = history_->get(keys::kRegion);
    const std::span<const float> displacement = history_->get(keys::kDisplacement);
    const Vectors vectors(measurements_->cumulative);
    std::map<Index, std::vector<Index>> members;
    for (const Index i : points_of(z)) {
      if (number[i] != 0) members[number[i]].push_back(i);
    }
    for (auto& [region, points] : members) {
      const auto record = site_.store.first<RegionRecord>("WHERE time = ? AND region = ?", epoch.time, region);
      // What is smaller than one independent value may be a bird or a twig, and waits for a second scan.
      const bool counts = record && points.size() >= kFewestInPart &&
                          (record->state == kConfirmed || static_cast<double>(points.size()) >= kPointsPerValue);
      if (!counts) continue;
      const auto size_at = [&](Index i) { return std::abs(displacement[i]); };
      const double least =
          kCoreOfPart *
          quantile(sample_of(points.size(), [&](std::size_t k) { return size_at(points[k]); }), kLargestValues);
      std::erase_if(points, [&](Index i) { return !vectors.is_moving(i) && size_at(i) < least; });
      computed_.emplace_back(measurements_->sample(points), prefix + std::to_string(region));
    }
    computed_.push_back({{epoch.time}, prefix});
  }

  Site& site_;
  std::span<const Zone> zones_;
  std::vector<std::optional<std::vector<Index>>> members_;
  EpochRecord epoch_;
  EpochRecord predecessor_;
  std::array<SharedColumns, 3> columns_;
  SharedColumns history_;
  std::optional<Measurements> measurements_;
  std::vector<ZoneRecord> computed_;
};

}  // namespace

void keep_samples(Store& store, std::span<const ZoneRecord> records) {
  try {
    for (const ZoneRecord& record : records) store.put(record);
    if (!records.empty()) store.commit();
  } catch (const SQLite::Exception&) {
    store.roll_back();
  }
}

void note_zones(Site& site, const AlarmFile& file, const EpochRecord& epoch) {
  ZoneSamples samples(site, file.zones);
  for (std::size_t z = 0; z < file.zones.size(); ++z) {
    try {
      samples.of(z, epoch);
    } catch (const InputError&) {
      continue;  // The status tells it.
    }
  }
  samples.keep();
}

void add_zones(Watch& watch, std::size_t seen) {
  std::vector<Subject>& zones = watch.zones;
  for (const Zone& zone : watch.file.zones) zones.push_back({Subject::kZone, zone.name, "Zone " + zone.name});
  ZoneSamples samples(watch.site, watch.file.zones);
  std::vector<std::size_t> wanted(zones.size(), seen);
  for (EpochRecord epoch = watch.measured; !epoch.is_reference() && std::ranges::any_of(wanted, std::identity());
       epoch = watch.site.predecessor(epoch.time)) {
    for (std::size_t z = 0; z < zones.size(); ++z) {
      if (wanted[z] == 0) continue;
      try {
        wanted[z] -= zones[z].samples.emplace_back(samples.of(z, epoch)).is_seen() ? 1 : 0;
      } catch (const InputError& error) {
        watch.faults.push_back(fmt::format("the zone '{}': {}", zones[z].name, error.what()));
        wanted[z] = 0;
      }
    }
  }
  for (std::size_t z = 0; z < zones.size(); ++z) {
    std::ranges::reverse(zones[z].samples);
    if (!zones[z].samples.empty()) zones[z].parts = samples.parts(watch, z, zones[z].samples.front().time);
  }
  samples.keep();
}

}  // namespace stillpoint::series
