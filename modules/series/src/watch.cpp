#include "watch.hpp"

#include <algorithm>

#include "stillpoint/motion/vectors.hpp"

namespace stillpoint::series {

bool is_in_future(const EpochRecord& epoch, double now) { return epoch.time > now + kSecondsPerDay; }

Sample Subject::latest() const {
  const auto last = std::find_if(samples.rbegin(), samples.rend(),
                                 [](const Sample& sample) { return sample.coverage >= kLeastCoverage; });
  return last != samples.rend() ? *last : seen_before.value_or(samples.empty() ? Sample{} : samples.back());
}

void Subject::find_motion(std::size_t window) {
  motion = motion_at_end(samples, window);
  const std::span<const Sample> last_seen(seen_before ? &*seen_before : nullptr, seen_before ? 1 : 0);
  if (!is_sliding(samples) && !is_sliding(last_seen)) return;
  along_normals = std::make_shared<Subject>(*this);
  samples = along_motion(samples, window);
  motion = motion_at_end(samples, window);
  if (seen_before) seen_before = along_motion(last_seen, window).front();
}

Watch::Watch(const WatchedSeries& series, Past past)
    : file(series),
      store(series.folder),
      site(store),
      newest(*store.first<EpochRecord>("ORDER BY time DESC")),
      measured(site.predecessor(HUGE_VAL)),
      metres_(site.metres_per_unit()) {
  const int samples = past == Past::kAll ? -1 : static_cast<int>(kWindowsForForecast) * file.window;
  add_zones(samples);
  for (const Rule& rule : file.rules) {
    if (rule.missing && !site.is_dated()) faults.push_back(rule.name + ": `missing` needs a series with dates");
  }
  for (const RegionRecord& region : store.select<RegionRecord>(
           "WHERE time = ? ORDER BY state != 'confirmed', state != 'unconfirmed', area DESC", measured.time)) {
    const auto records =
        store.select<RegionRecord>("WHERE region = ? ORDER BY time DESC LIMIT ?", region.region, samples);
    regions.push_back({fmt::format("Region {}", region.region), "", region, {records.rbegin(), records.rend()}});
    regions.back().seen_before = store.first<RegionRecord>("WHERE region = ? AND coverage >= ? ORDER BY time DESC",
                                                           region.region, kLeastCoverage);
  }
  for (std::vector<Subject>* subjects : {&zones, &regions}) {
    for (Subject& subject : *subjects) subject.find_motion(file.window);
  }
}

void Watch::add_zones(int samples) {
  for (const Zone& zone : file.zones) zones.push_back({"Zone " + zone.name, zone.name});
  if (zones.empty()) return;
  std::vector<EpochRecord> epochs = store.select<EpochRecord>("WHERE rank > 0 ORDER BY time DESC LIMIT ?", samples);
  std::ranges::reverse(epochs);
  std::vector<std::optional<std::vector<Index>>> members(zones.size());
  const auto points_of = [&](std::size_t z) -> const std::vector<Index>& {
    if (members[z]) return *members[z];
    const Selection area = select_area(file.zones[z].area, site.survey().reference, site.survey().frame);
    members[z] = indices_where(area.inside.size(), [&](Index i) { return area.inside[i] != 0; });
    if (members[z]->empty())
      faults.push_back(fmt::format("no point of the reference, but for any that are excluded, lies in the zone '{}'.{}",
                                   zones[z].zone, area.comparison));
    return *members[z];
  };

  std::vector<ZoneRecord> computed;
  for (const EpochRecord& epoch : epochs) {
    const EpochRecord predecessor = site.predecessor(epoch.time);
    std::optional<Measurements> measurements;
    for (std::size_t z = 0; z < zones.size(); ++z) {
      const std::string& definition = file.zones[z].definition;
      std::optional<ZoneRecord> record =
          store.first<ZoneRecord>("WHERE definition = ? AND time = ?", definition, epoch.time);
      if (!record && points_of(z).empty()) {
        record = ZoneRecord{{epoch.time}};
      } else if (!record) {
        if (!measurements)
          measurements.emplace(site.survey(), epoch, predecessor, site.read(epoch, kCumulativeFile),
                               site.read(epoch, kIncrementFile), site.cumulative(predecessor));
        record = computed.emplace_back(measurements->sample(points_of(z)), definition);
      }
      zones[z].samples.push_back(*record);
    }
  }
  try {
    for (const ZoneRecord& record : computed) store.put(record);
    if (!computed.empty()) store.commit();
  } catch (const SQLite::Exception&) {
    return;  // They only save time. A disk that is full or read-only must not silence the alarms.
  }
}

std::string Watch::length(double value) const { return std::isnan(value) ? "unknown" : signed_length(value * metres_); }

std::string Watch::distance(const Subject& subject) const {
  const Sample latest = subject.latest();
  if (!subject.along_normals || std::isnan(latest.displacement)) return length(latest.displacement);
  return fmt::format("{} {}", readable_length(latest.displacement * metres_), direction_in_words(vector_of(latest)));
}

std::string Watch::pace(const Motion& motion) const {
  return motion.is_at_rest() ? "at rest within " + speed(motion.velocity_lod95).substr(1) : speed(motion.velocity);
}

std::string Watch::speed(double value) const {
  return std::isnan(value) ? "unknown" : fmt::format("{}/{}", length(value), site.time_unit());
}

}  // namespace stillpoint::series
