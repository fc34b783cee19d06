#include "watch.hpp"

#include <algorithm>
#include <climits>

#include "stillpoint/core/error.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint::series {
namespace {

/// A region's samples up to that time: the last that many in which it was seen, and all since.
std::vector<Sample> samples_of(const Store& store, double region, double until, int seen) {
  const auto oldest =
      store.select<RegionRecord>("WHERE region = ? AND time <= ? AND coverage >= ? ORDER BY time DESC LIMIT ?", region,
                                 until, kLeastCoverage, seen);
  const double from = std::ssize(oldest) == seen ? oldest.back().time : -HUGE_VAL;
  const auto records =
      store.select<RegionRecord>("WHERE region = ? AND time BETWEEN ? AND ? ORDER BY time", region, from, until);
  return {records.begin(), records.end()};
}

/// From the epoch's record, since the reference takes long to read.
Frame frame_of(const Store& store, const EpochRecord& measured) {
  try {
    return StoredResult(store.folder_of(measured)).frame;
  } catch (const InputError&) {
    return {};  // A lost record must not keep an alarm from being told.
  }
}

}  // namespace

Sample Subject::latest() const {
  const auto last = std::find_if(samples.rbegin(), samples.rend(), std::mem_fn(&Sample::is_seen));
  return last != samples.rend() ? *last : (samples.empty() ? Sample{} : samples.back());
}

void Subject::find_motion(std::size_t window) {
  for (Subject& part : parts) part.find_motion(window);
  motion = motion_at_end(samples, window);
  if (!is_sliding(samples)) return;
  along_normals = std::make_shared<Subject>(kind, name, title, samples, region, motion);
  samples = along_motion(samples, window);
  motion = motion_at_end(samples, window);
}

bool watches(const Rule& rule, const Subject& subject) {
  if (subject.kind == Subject::kZone) return rule.zone == subject.name;
  if (subject.kind == Subject::kPoint) return rule.point == subject.name || rule.point == kEveryPoint;
  return rule.regions != Rule::Regions::kNone && subject.region->is_live();
}

Watch::Watch(const WatchedSeries& series, Past past, double at)
    : now(at), file(series), store(series.folder), site(store), metres(site.metres_per_unit()), faults(file.faults) {
  newest = *store.first<EpochRecord>("ORDER BY time DESC");
  // If the reference is in the future too, it is the clock that is wrong.
  while (is_in_future(newest.time, now) && !is_in_future(site.reference.time, now))
    newest = *store.first<EpochRecord>("WHERE time < ? ORDER BY time DESC", future.emplace_back(newest).time);
  measured = newest.is_refused() ? site.predecessor(newest.time) : newest;
  frame = frame_of(store, measured);

  const int seen = past == Past::kAll ? INT_MAX : static_cast<int>(kWindowsForForecast) * file.window;
  for (const RegionRecord& region : store.select<RegionRecord>(
           "WHERE time = ? ORDER BY state != 'confirmed', state != 'unconfirmed', area DESC", measured.time)) {
    regions.push_back({Subject::kRegion, fmt::to_string(region.region), fmt::format("Region {}", region.region),
                       samples_of(store, region.region, measured.time, seen), region});
  }
  add_zones(*this, seen);
  add_points(*this, seen);
  for (const Rule& rule : file.rules) {
    if (rule.missing && !site.is_dated()) faults.push_back(rule.name + ": `missing` needs a series with dates");
  }
  for (std::vector<Subject>* subjects : {&zones, &points, &regions}) {
    for (Subject& subject : *subjects) subject.find_motion(file.window);
  }
}

const Subject* Watch::region_numbered(double number) const {
  const auto found = std::ranges::find(regions, number, [](const Subject& one) { return one.region->region; });
  return found != regions.end() ? &*found : nullptr;
}

bool Watch::is_out_of_date(const Subject& subject) const {
  const Sample latest = subject.latest();
  return !latest.is_seen() || latest.time < newest.time;
}

std::string Watch::place(const Sample& sample, int decimals) const {
  return readable_place(frame, {sample.x, sample.y, sample.z}, decimals);
}

std::string Watch::length(double value) const { return std::isnan(value) ? "unknown" : signed_length(value * metres); }

std::string Watch::distance(const Subject& subject) const {
  const Sample latest = subject.latest();
  if (!subject.along_normals || std::isnan(latest.displacement)) return length(latest.displacement);
  return fmt::format("{} {}", readable_length(latest.displacement * metres), direction_in_words(vector_of(latest)));
}

std::string Watch::pace(const Motion& motion) const {
  return motion.is_at_rest() ? "at rest within " + speed(motion.velocity_lod95).substr(1) : speed(motion.velocity);
}

std::string Watch::speed(double value) const {
  return std::isnan(value) ? "unknown" : fmt::format("{}/{}", length(value), site.time_unit());
}

}  // namespace stillpoint::series
