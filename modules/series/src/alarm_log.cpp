#include "alarm_log.hpp"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/paths.hpp"

namespace stillpoint::series {
namespace {

using Json = nlohmann::ordered_json;
using Truth = Finding::Truth;

/// To clear an alarm, a scan must see this share of what the one that bore it out did.
constexpr double kEnoughToClear = 0.5;

template <class Record>
double last_number(const Store& store) {
  const std::optional<Record> last = store.first<Record>("ORDER BY number DESC");
  return last ? last->number : 0;
}

bool is_open(const AlarmRecord& alarm) { return std::isnan(alarm.cleared); }
bool is_acknowledged(const AlarmRecord& alarm) { return !std::isnan(alarm.acknowledged); }

/// A late scan may give a region's number to another one.
bool is_same(const AlarmRecord& one, const AlarmRecord& other) {
  return one.rule_key == other.rule_key && one.kind == other.kind && one.subject == other.subject &&
         (one.kind != Subject::kRegion || one.first_seen == other.first_seen);
}

double distance_between(const Watch& watch, const AlarmRecord& one, const AlarmRecord& other) {
  return watch.distance_between({one.x, one.y, one.z}, {other.x, other.y, other.z});
}

bool exceeds(const std::string& sizes, const std::string& limits) {
  const std::vector<std::string> found = split_list(sizes);
  const std::vector<std::string> allowed = split_list(limits);
  for (std::size_t k = 0; k < std::min(found.size(), allowed.size()); ++k) {
    if (parse_number(found[k]) > parse_number(allowed[k])) return true;
  }
  return false;
}

/// Whether the alarm was larger, by one of its conditions, than it can be now.
bool rules_out(const Finding& finding, const AlarmRecord& alarm) {
  const std::vector<std::string> sizes = split_list(alarm.sizes);
  for (std::size_t k = 0; k < std::min(sizes.size(), finding.at_most.size()); ++k) {
    if (parse_number(sizes[k]) > finding.at_most[k]) return true;
  }
  return false;
}

/// What was found, with the alarm's own history.
void take_values(AlarmRecord& alarm, AlarmRecord found) {
  const auto history = [](AlarmRecord& of) {
    return std::tie(of.number, of.source, of.raised, of.raised_epoch, of.acknowledged, of.acknowledged_by, of.reason,
                    of.returns_at);
  };
  history(found) = history(alarm);
  alarm = std::move(found);
}

/// The value of a rule on time changes with every look, and need not be written each time.
bool is_worth_storing(const AlarmRecord& now, const AlarmRecord& before) {
  const auto gist = [](const AlarmRecord& of) {
    return fmt::format("{} {} {} {} {} {} {} {}", of.message, of.terms, of.severity, of.as_of, of.first_seen, of.raised,
                       of.acknowledged, of.cleared);
  };
  return gist(now) != gist(before);
}

}  // namespace

AlarmLog::AlarmLog(Watch& watch)
    : watch_(watch),
      alarms_(
          watch.store.select<AlarmRecord>("WHERE source = ? AND cleared IS NULL ORDER BY number", watch.file.source)),
      stored_(alarms_),
      last_event_(last_number<EventRecord>(watch.store)) {
  const std::vector<Finding> findings = findings_of(watch);
  std::vector<bool> is_taken(findings.size());
  std::vector<AlarmRecord*> lost;
  for (AlarmRecord& alarm : alarms_) {
    // Check points may share a name.
    const auto distance = [&](std::size_t k) { return distance_between(watch, alarm, findings[k].alarm); };
    std::optional<std::size_t> own;
    for (std::size_t k = 0; k < findings.size(); ++k) {
      if (!is_taken[k] && is_same(alarm, findings[k].alarm) && (!own || distance(k) < distance(*own))) own = k;
    }
    if (own) {
      is_taken[*own] = true;
      follow(alarm, findings[*own]);
    } else {
      lost.push_back(&alarm);
    }
  }
  for (AlarmRecord* alarm : lost) follow_lost(*alarm, findings, is_taken);

  double number = last_number<AlarmRecord>(watch.store);
  for (std::size_t k = 0; k < findings.size(); ++k) {
    if (is_taken[k] || findings[k].truth != Truth::kHolds || !findings[k].may_raise) continue;
    AlarmRecord& alarm = alarms_.emplace_back(findings[k].alarm);
    alarm.number = ++number;
    alarm.source = watch.file.source;
    raise(alarm, EventRecord::kNew);
  }
}

bool AlarmLog::is_seen_as_well(const AlarmRecord& alarm, const Finding& finding) const {
  if (finding.alarm.coverage < kEnoughToClear * alarm.coverage) return false;
  const Subject* part = alarm.kind == Subject::kZone ? watch_.region_numbered(alarm.region) : nullptr;
  return part == nullptr || !part->region->is_live() || part->region->coverage >= kEnoughToClear;
}

void AlarmLog::follow(AlarmRecord& alarm, const Finding& finding) {
  const bool has_new_terms = finding.alarm.terms != alarm.terms;
  if (finding.truth != Truth::kHolds) {
    if (has_new_terms) return clear(alarm, "Its rule was changed.");
    if (finding.truth == Truth::kUnknown || !is_seen_as_well(alarm, finding)) return;
    if (finding.truth == Truth::kUndetected && !rules_out(finding, alarm)) return;
    if (finding.truth != Truth::kNearLimit)
      return clear(alarm, fmt::format("The scan {} shows that it holds no more.", watch_.measured.name));
  }
  const bool is_graver = severity_called(finding.alarm.severity) > severity_called(alarm.severity);
  // A view that narrows scan by scan must not lower what it takes to clear.
  const double coverage = std::fmax(alarm.coverage, finding.alarm.coverage);
  take_values(alarm, finding.alarm);
  alarm.coverage = coverage;
  if (has_new_terms && is_acknowledged(alarm)) alarm.returns_at = alarm.worse;
  if (is_graver || (is_acknowledged(alarm) && exceeds(alarm.sizes, alarm.returns_at)))
    raise(alarm, EventRecord::kWorse);
}

/// For an alarm whose rule or subject is not among the findings.
void AlarmLog::follow_lost(AlarmRecord& alarm, std::span<const Finding> findings, std::vector<bool>& is_taken) {
  if (alarm.terms.empty()) return clear(alarm, "It holds no more.");
  if (std::ranges::count(watch_.file.rules, alarm.rule_key, &Rule::key) == 0 ||
      (alarm.kind == Subject::kPoint && !watch_.faults.empty())) {
    // Its rule may be the very one that has a fault.
    if (watch_.faults.empty()) clear(alarm, "Its rule was removed.");
    return;
  }
  if (alarm.kind != Subject::kRegion)
    return clear(alarm, alarm.kind.empty() ? "It holds no more." : "Its rule was changed.");

  // The ground may go on under another number: merged, numbered anew, or fallen, which changes its sign.
  const Subject* former = watch_.region_numbered(alarm.region);
  const bool is_itself = former != nullptr && former->region->first_seen == alarm.first_seen;
  const double merged_into = is_itself ? former->region->merged_into : NAN;
  std::optional<std::size_t> heir;
  double nearest = HUGE_VAL;
  for (std::size_t k = 0; k < findings.size(); ++k) {
    const AlarmRecord& other = findings[k].alarm;
    if (other.rule_key != alarm.rule_key || other.kind != alarm.kind || findings[k].truth < Truth::kNearLimit) continue;
    const double distance = other.region == merged_into ? 0 : distance_between(watch_, alarm, other);
    if (distance < std::min(nearest, std::sqrt(watch_.region_numbered(other.region)->region->area)))
      heir = k, nearest = distance;
  }
  if (!heir) return clear(alarm, fmt::format("The scan {} shows that it holds no more.", watch_.measured.name));
  if (is_taken[*heir])
    return clear(alarm, fmt::format("It goes on in the alarm of region {}.", findings[*heir].alarm.subject));
  is_taken[*heir] = true;
  const bool is_worse = !is_acknowledged(alarm) && exceeds(findings[*heir].alarm.sizes, alarm.worse);
  alarm.coverage = NAN;
  follow(alarm, findings[*heir]);
  if (is_worse && is_open(alarm) && std::isnan(merged_into)) raise(alarm, EventRecord::kWorse);
}

void AlarmLog::raise(AlarmRecord& alarm, const char* event) {
  alarm.raised = watch_.now;
  alarm.raised_epoch = watch_.newest.time;
  alarm.acknowledged = NAN;
  alarm.acknowledged_by = alarm.reason = alarm.returns_at = "";
  note(alarm, event, "", "");
}

void AlarmLog::clear(AlarmRecord& alarm, const std::string& reason) {
  alarm.cleared = watch_.now;
  note(alarm, EventRecord::kCleared, "", reason);
}

void AlarmLog::note(const AlarmRecord& alarm, const char* event, const std::string& author, const std::string& reason) {
  const double number = ++last_event_;
  const std::string series = full_path(watch_.store.folder() / Store::kDatabase).parent_path();
  Json told{
      {"event", event},
      {"event_id", static_cast<Index>(number)},
      {"time", iso_time(watch_.now)},
      {"series", series},
      {"epoch", watch_.newest.name},
      {"unit", unit_name(watch_.metres)},
      {"time_unit", watch_.site.time_unit()},
      {"text", fmt::format("[{}, {}] {}{}{}{}", alarm.severity, event, message(alarm),
                           author.empty() ? "" : fmt::format(" {}:", author), reason.empty() ? "" : " ", reason)}};
  told.update(json(alarm));
  if (!reason.empty()) told["reason"] = reason;
  const bool is_due = !watch_.file.hook.command.empty() || !watch_.file.faults.empty();
  events_.push_back({number, alarm.number, alarm.source, watch_.now, watch_.newest.name, event, alarm.severity,
                     alarm.rule, message(alarm), author, reason,
                     told.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n", is_due ? 1.0 : 0.0});
}

void AlarmLog::acknowledge(const Acknowledgement& given) {
  const auto is_meant = [](const AlarmRecord& alarm, const std::string& word) {
    return is_open(alarm) && (word == "all" || word == alarm.rule || word == fmt::to_string(alarm.number));
  };
  for (const std::string& word : given.alarms) {
    if (std::ranges::any_of(alarms_, [&](const AlarmRecord& alarm) { return is_meant(alarm, word); })) continue;
    std::vector<std::string> open;
    for (const AlarmRecord& alarm : raised()) open.push_back(fmt::format("{} ({})", alarm.number, alarm.rule));
    if (open.empty()) throw InputError("{}: no alarm is raised", watch_.store.folder().string());
    throw InputError("no alarm '{}' is raised. Those that are: {}", word, fmt::join(open, ", "));
  }
  for (AlarmRecord& alarm : alarms_) {
    if (std::ranges::none_of(given.alarms, std::bind_front(is_meant, alarm))) continue;
    alarm.acknowledged = watch_.now;
    alarm.acknowledged_by = given.by;
    alarm.reason = given.reason;
    alarm.returns_at = alarm.worse;
    note(alarm, EventRecord::kAcknowledged, given.by, given.reason);
  }
}

void AlarmLog::store() {
  for (std::size_t k = 0; k < alarms_.size(); ++k) {
    const bool has_event = std::ranges::count(events_, alarms_[k].number, &EventRecord::alarm) > 0;
    if (has_event || is_worth_storing(alarms_[k], stored_.at(k))) watch_.store.put(alarms_[k]);
  }
  for (const EventRecord& event : events_) watch_.store.put(event);
  watch_.store.commit();
}

std::vector<AlarmRecord> AlarmLog::raised() const {
  std::vector<AlarmRecord> open;
  std::ranges::copy_if(alarms_, std::back_inserter(open), is_open);
  std::ranges::stable_sort(open, std::greater(), [](const AlarmRecord& alarm) {
    return std::pair(!is_acknowledged(alarm), severity_called(alarm.severity));
  });
  return open;
}

const char* AlarmLog::state(const AlarmRecord& alarm) const {
  if (!is_open(alarm)) return EventRecord::kCleared;
  if (is_acknowledged(alarm)) return EventRecord::kAcknowledged;
  return alarm.raised_epoch == watch_.newest.time ? EventRecord::kNew : "continuing";
}

bool AlarmLog::is_out_of_date(const AlarmRecord& alarm) const { return alarm.as_of < watch_.newest.time; }

std::string AlarmLog::message(const AlarmRecord& alarm) const {
  if (!is_out_of_date(alarm)) return alarm.message;
  return fmt::format("{} That was on {}{}.", alarm.message, watch_.site.readable(alarm.as_of),
                     is_open(alarm) ? ", and is out of date: no scan since could tell" : "");
}

std::string AlarmLog::standing(const AlarmRecord& alarm) const {
  if (!is_acknowledged(alarm)) return fmt::format("{}, {}", alarm.severity, state(alarm));
  return fmt::format("{}, acknowledged by {}: {}", alarm.severity, alarm.acknowledged_by, alarm.reason);
}

Json AlarmLog::json(const AlarmRecord& alarm) const {
  Json json{{"id", static_cast<Index>(alarm.number)},
            {"rule", alarm.rule},
            {"severity", alarm.severity},
            {"state", state(alarm)}};
  if (!alarm.kind.empty() && alarm.kind != Subject::kRegion) json[alarm.kind] = alarm.subject;
  if (!std::isnan(alarm.region)) json["region"] = static_cast<Index>(alarm.region);
  if (!alarm.kind.empty()) json["place"] = {alarm.x, alarm.y, alarm.z};
  json.update({{"quantity", alarm.quantity},
               {"value", alarm.value},
               {"limit", alarm.threshold},
               {"message", message(alarm)},
               {"as_of", std::isnan(alarm.as_of) ? Json() : Json(watch_.site.exact(alarm.as_of))},
               {"out_of_date", is_out_of_date(alarm)},
               {"raised", iso_time(alarm.raised)},
               {"acknowledged", is_acknowledged(alarm) ? Json{{"by", alarm.acknowledged_by},
                                                              {"reason", alarm.reason},
                                                              {"time", iso_time(alarm.acknowledged)}}
                                                       : Json()}});
  return json;
}

std::vector<EventRecord> undelivered(const Store& store, const AlarmFile& file) {
  if (file.hook.command.empty()) return {};
  // A hook that is new hears of the alarms that are raised, and not of the whole past.
  std::vector<EventRecord> events = store.select<EventRecord>(
      "WHERE source = ? AND delivered IS NULL AND (is_due OR alarm IN (SELECT number FROM alarms WHERE cleared IS "
      "NULL)) ORDER BY number",
      file.source);
  std::erase_if(events,
                [&](const EventRecord& event) { return severity_called(event.severity) < file.hook.least_severity; });
  return events;
}

}  // namespace stillpoint::series
