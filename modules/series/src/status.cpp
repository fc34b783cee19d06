#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "notify.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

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

Json json_of(const Eigen::Vector3d& vector) {
  return vector.hasNaN() ? Json() : Json{vector.x(), vector.y(), vector.z()};
}

Json json_of(const Watch& watch, const Subject& subject) {
  Json json{{subject.kind, subject.name}};
  if (const std::optional<RegionRecord>& region = subject.region) json["region"] = static_cast<Index>(region->region);
  if (subject.kind == Subject::kRegion) {
    const RegionRecord& region = *subject.region;
    json.update({{"state", region.state},
                 {"first_seen", watch.site.exact(region.first_seen)},
                 {"area", region.area},
                 {"volume", region.volume},
                 {"peak", region.peak},
                 {"kind", region.kind.empty() ? Json() : Json(region.kind)}});
  }
  const Sample latest = subject.latest();
  const Motion& motion = subject.motion;
  json.update({{"place", {latest.x, latest.y, latest.z}},
               {"coverage", subject.coverage()},
               {"as_of", latest.is_seen() ? Json(watch.site.exact(latest.time)) : Json()},
               {"out_of_date", watch.is_out_of_date(subject)},
               {"displacement", latest.displacement},
               {"lod95", latest.lod95},
               {"velocity", motion.velocity},
               {"velocity_lod95", motion.velocity_lod95},
               {"inverse_velocity", motion.inverse_velocity},
               {"time_to_failure", motion.days_to_failure},
               {"measured_along", subject.measured_along()},
               {"motion", json_of(vector_of(latest))},
               {"motion_lod95", latest.motion_lod95},
               {"velocity_vector", json_of(velocity_vector(subject.samples, watch.file.window))}});
  if (subject.kind == Subject::kZone && !subject.region) json["parts"] = Json::array();
  for (const Subject& part : subject.parts) json["parts"].push_back(json_of(watch, part));
  return json;
}

std::string line_of(const Watch& watch, const Subject& subject) {
  const Sample latest = subject.latest();
  if (!latest.is_seen()) return fmt::format("  {}: not measured", subject.title);
  const std::string state = subject.kind == Subject::kRegion
                                ? fmt::format(", {}, since {}, {} m²", subject.region->state_and_kind(),
                                              watch.site.readable(subject.region->first_seen),
                                              readable_number(subject.region->area * watch.metres * watch.metres))
                                : "";
  return fmt::format("  {} at ({}){}: {}, {}{}", subject.title, watch.place(latest), state, watch.distance(subject),
                     watch.pace(subject.motion),
                     watch.is_out_of_date(subject)
                         ? fmt::format(". Out of date: that was on {}", watch.site.readable(latest.time))
                         : "");
}

/// All but the alarms.
std::vector<std::string> describe(const Watch& watch, Json& json) {
  const Site& site = watch.site;
  const auto epochs = static_cast<std::size_t>(watch.store.number("SELECT count(*) FROM epochs"));
  const auto refused = static_cast<std::size_t>(watch.store.number("SELECT count(*) FROM epochs WHERE rank IS NULL"));
  json = {{"format_version", kFormatVersion},
          {"unit", unit_name(watch.metres)},
          {"time_unit", site.time_unit()},
          {"epochs", epochs},
          {"refused", refused},
          {"reference", json_of(site, site.reference)},
          {"newest", json_of(site, watch.newest)},
          {"last_measured", json_of(site, watch.measured)}};
  for (const char* list : {"alarms", "zones", "points", "regions"}) json[list] = Json::array();
  std::vector<std::string> lines{fmt::format("{} from {} to {}, {} of them refused.", counted(epochs, "epoch"),
                                             site.readable(site.reference.time), site.readable(watch.newest.time),
                                             refused)};
  if (watch.newest.is_refused())
    lines.push_back(
        fmt::format("The newest, {}, is {}. {}", watch.newest.name, watch.newest.verdict, watch.newest.reasons));
  for (const EpochRecord& epoch : watch.future)
    lines.push_back(fmt::format("{} is dated in the future, and is left out.", epoch.name));
  for (const std::vector<Subject>* subjects : {&watch.zones, &watch.points}) {
    for (const Subject& subject : *subjects) {
      json[subject.kind + "s"].push_back(json_of(watch, subject));
      lines.push_back(line_of(watch, subject));
      for (const Subject& part : std::span(subject.parts).first(std::min(subject.parts.size(), kRegionsTold)))
        lines.push_back("  " + line_of(watch, part));
    }
  }
  std::size_t live = 0;
  for (const Subject& region : watch.regions) {
    json["regions"].push_back(json_of(watch, region));
    if (region.region->is_live() && ++live <= kRegionsTold) lines.push_back(line_of(watch, region));
  }
  if (live > kRegionsTold) lines.push_back(fmt::format("  and {} more", live - kRegionsTold));
  if (live == 0 && !watch.measured.is_reference())
    lines.push_back(watch.newest.is_refused() ? fmt::format("No region had changed by {}. Nothing is known since.",
                                                            site.readable(watch.measured.time))
                                              : "No region has changed.");
  std::ranges::copy(site.caveats(watch.measured), std::back_inserter(lines));
  return lines;
}

/// What is left to do once the series is unlocked.
struct Judged {
  SeriesStatus status;
  Json json;
  AlarmFile file;
  /// The changes that could not be stored.
  std::vector<EventRecord> unstored;
};

Judged judge(const WatchedSeries& series, double now, Consequences consequences, const Acknowledgement* given) {
  Watch watch(series, Watch::Past::kAsTheRulesNeed, now);
  Judged judged{{.faults = watch.faults}, {}, watch.file};
  SeriesStatus& status = judged.status;
  std::vector<std::string> lines = describe(watch, judged.json);
  AlarmLog log(watch);
  if (given != nullptr) log.acknowledge(*given);
  if (consequences == Consequences::kStoreAndNotify) {
    try {
      log.store();
      watch.file.keep_copy(series.folder);
    } catch (const SQLite::Exception& error) {
      if (given != nullptr) throw;
      // A series that is only lent for reading is no fault. A full disk must not keep an alarm from a person.
      if (access((series.folder / Store::kDatabase).c_str(), W_OK) == 0) {
        status.faults.push_back(fmt::format("the history of the alarms could not be stored: {}", error.what()));
        judged.unstored = log.events();
      }
    }
  }

  for (const AlarmRecord& alarm : log.raised()) {
    judged.json["alarms"].push_back(log.json(alarm));
    const bool is_open = std::isnan(alarm.acknowledged);
    status.needs_attention = status.needs_attention || is_open;
    status.alarms.push_back(fmt::format("{} {} [alarm {}: {}]", is_open ? "ALARM" : "Acknowledged:", log.message(alarm),
                                        alarm.number, log.standing(alarm)));
  }
  for (const EventRecord& event : log.events()) {
    status.changes.push_back(fmt::format("Alarm {} ({}) is {}. {}{}{}", event.alarm, event.severity, event.event,
                                         event.message, event.reason.empty() ? "" : " ", event.reason));
  }
  lines.insert(lines.end(), status.alarms.begin(), status.alarms.end());
  if (status.alarms.empty())
    lines.push_back(watch.file.rules.empty()
                        ? "There are no alarm rules."
                        : fmt::format("No alarm from {}.", counted(watch.file.rules.size(), "rule")));
  status.text = fmt::format("{}\n", fmt::join(lines, "\n"));
  return judged;
}

SeriesStatus status_of(const WatchedSeries& series, double now, Consequences consequences, const Acknowledgement* given,
                       UnrecordedDeliveries& unrecorded) {
  auto [status, json, file, unstored] = judge(series, now, consequences, given);
  Delivery delivery;
  try {
    if (consequences == Consequences::kStoreAndNotify) delivery = deliver(series.folder, file, now, unrecorded);
  } catch (const SQLite::Exception& error) {
    status.faults.push_back(fmt::format("a delivery could not be noted, and may be repeated: {}", error.what()));
  }
  for (const EventRecord& event : unstored) {
    if (file.hook.command.empty() || severity_called(event.severity) < file.hook.least_severity) continue;
    if (std::string error = tell(file.hook, event, unrecorded); !error.empty())
      delivery = {delivery.waiting + 1, error};
  }
  if (delivery.waiting > 0) {
    status.faults.push_back(fmt::format("`notify` failed: {}. It will be tried again with {}.", delivery.error,
                                        counted(delivery.waiting, "change")));
  }
  json["undelivered"] = delivery.waiting;
  json["faults"] = status.faults;
  status.json = json_text(json);
  return status;
}

}  // namespace

SeriesStatus series_status(const WatchedSeries& series, double now, Consequences consequences) {
  UnrecordedDeliveries none;
  return status_of(series, now, consequences, nullptr, none);
}

SeriesStatus series_status(const WatchedSeries& series, double now, UnrecordedDeliveries& unrecorded) {
  return status_of(series, now, Consequences::kStoreAndNotify, nullptr, unrecorded);
}

SeriesStatus acknowledge_alarms(const WatchedSeries& series, const Acknowledgement& given, double now) {
  if (given.by.empty() || given.reason.empty()) throw InputError("An acknowledgement needs a name and a reason.");
  UnrecordedDeliveries none;
  return status_of(series, now, Consequences::kStoreAndNotify, &given, none);
}

}  // namespace stillpoint
