#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "place_text.hpp"
#include "stillpoint/core/text.hpp"
#include "watch.hpp"

namespace stillpoint {
namespace {

using namespace series;
using Json = nlohmann::ordered_json;

/// Of the JSON.
constexpr int kFormatVersion = 1;
constexpr std::size_t kRegionsTold = 20;

Json json_of(const Site& site, const EpochRecord& epoch) {
  return {
      {"name", epoch.name}, {"time", site.exact(epoch.time)}, {"verdict", epoch.verdict}, {"reasons", epoch.reasons}};
}

Json name_of(const Subject& subject) {
  return subject.region ? Json{{"region", static_cast<Index>(subject.region->region)}} : Json{{"zone", subject.zone}};
}

Json json_of(const Eigen::Vector3d& vector) {
  return vector.hasNaN() ? Json() : Json{vector.x(), vector.y(), vector.z()};
}

Json json_of(const Watch& watch, const Subject& subject) {
  Json json = name_of(subject);
  if (const std::optional<RegionRecord>& region = subject.region) {
    json.update({{"state", region->state},
                 {"first_seen", watch.site.exact(region->first_seen)},
                 {"area", region->area},
                 {"volume", region->volume},
                 {"peak", region->peak},
                 {"kind", region->kind.empty() ? Json() : Json(region->kind)}});
  }
  const Sample latest = subject.latest();
  const Motion& motion = subject.motion;
  json.update({{"place", {latest.x, latest.y, latest.z}},
               {"coverage", subject.samples.empty() ? 0 : subject.samples.back().coverage},
               {"displacement", latest.displacement},
               {"lod95", latest.lod95},
               {"velocity", motion.velocity},
               {"velocity_lod95", motion.velocity_lod95},
               {"inverse_velocity", motion.inverse_velocity},
               {"time_to_failure", motion.days_to_failure},
               {"measured_along", subject.along_normals ? "motion" : "normals"},
               {"motion", json_of(vector_of(latest))},
               {"motion_lod95", latest.motion_lod95},
               {"velocity_vector", json_of(velocity_vector(subject.samples, watch.file.window))}});
  return json;
}

Json json_of(const Alarm& alarm) {
  Json json{{"rule", alarm.rule}};
  if (alarm.subject != nullptr) {
    const Sample latest = alarm.subject->latest();
    json.update(name_of(*alarm.subject));
    json["place"] = {latest.x, latest.y, latest.z};
  }
  json.update(
      {{"quantity", alarm.quantity}, {"value", alarm.value}, {"limit", alarm.limit}, {"message", alarm.sentence}});
  return json;
}

std::string line_of(const Watch& watch, const Subject& subject) {
  const Sample latest = subject.latest();
  if (!(latest.coverage > 0)) return fmt::format("  {}: not measured", subject.title);
  const std::string state =
      subject.region ? fmt::format(", {}, since {}, {} m²", subject.region->state_and_kind(),
                                   watch.site.readable(subject.region->first_seen),
                                   readable_number(subject.region->area * std::pow(watch.site.metres_per_unit(), 2)))
                     : "";
  return fmt::format("  {} at ({}){}: {}, {}", subject.title, place_text(watch, latest), state, watch.distance(subject),
                     watch.pace(subject.motion));
}

}  // namespace

SeriesStatus series_status(const WatchedSeries& series, double now) {
  const Watch watch(series, Watch::Past::kAsTheRulesNeed);
  const Site& site = watch.site;
  const auto epochs = static_cast<std::size_t>(watch.store.number("SELECT count(*) FROM epochs"));
  const auto refused = static_cast<std::size_t>(watch.store.number("SELECT count(*) FROM epochs WHERE rank IS NULL"));
  Json json{{"format_version", kFormatVersion},
            {"unit", unit_name(site.metres_per_unit())},
            {"time_unit", site.time_unit()},
            {"epochs", epochs},
            {"refused", refused},
            {"reference", json_of(site, site.reference)},
            {"newest", json_of(site, watch.newest)},
            {"last_measured", json_of(site, watch.measured)},
            {"alarms", Json::array()},
            {"zones", Json::array()},
            {"regions", Json::array()}};
  std::vector<std::string> lines{fmt::format("{} from {} to {}, {} of them refused.", counted(epochs, "epoch"),
                                             site.readable(site.reference.time), site.readable(watch.newest.time),
                                             refused)};
  if (watch.newest.is_refused())
    lines.push_back(
        fmt::format("The newest, {}, is {}. {}", watch.newest.name, watch.newest.verdict, watch.newest.reasons));
  for (const Subject& zone : watch.zones) {
    json["zones"].push_back(json_of(watch, zone));
    lines.push_back(line_of(watch, zone));
  }
  std::size_t live = 0;
  for (const Subject& region : watch.regions) {
    json["regions"].push_back(json_of(watch, region));
    if (region.region->is_live() && ++live <= kRegionsTold) lines.push_back(line_of(watch, region));
  }
  if (live > kRegionsTold) lines.push_back(fmt::format("  and {} more", live - kRegionsTold));
  if (live == 0 && !watch.measured.is_reference()) lines.emplace_back("No region has changed.");
  std::ranges::copy(site.caveats(watch.measured), std::back_inserter(lines));

  if (is_in_future(watch.newest, now))
    lines.push_back(
        fmt::format("The newest, {}, is dated in the future, and hides all scans before that.", watch.newest.name));

  SeriesStatus status{.faults = watch.faults};
  for (const Alarm& alarm : watch.alarms(now)) {
    json["alarms"].push_back(json_of(alarm));
    status.alarms.push_back("ALARM " + alarm.sentence);
  }
  lines.insert(lines.end(), status.alarms.begin(), status.alarms.end());
  if (status.alarms.empty())
    lines.push_back(watch.file.rules.empty()
                        ? "There are no alarm rules."
                        : fmt::format("No alarm from {}.", counted(watch.file.rules.size(), "rule")));
  status.text = fmt::format("{}\n", fmt::join(lines, "\n"));
  status.json = json_text(json);
  return status;
}

}  // namespace stillpoint
