#include "rules.hpp"

#include <algorithm>
#include <tuple>

#include "stillpoint/core/text.hpp"

namespace stillpoint::series {
namespace {

using Truth = Finding::Truth;

/// An acknowledged alarm comes back when the ground has gone this many times as far or as fast, and when the data have
/// been wanting for this many times as long.
constexpr double kWorseGround = 1.25;
constexpr double kWorseData = 2;
/// A scan that measured less than this share of what the best one did may have missed what the rules watch for.
constexpr double kPoorView = 0.5;

std::string readable_duration(double seconds) {
  return seconds < 2 * kSecondsPerDay ? fmt::format("{:.1f} h", seconds / 3600)
                                      : fmt::format("{:.1f} days", seconds / kSecondsPerDay);
}

std::string only_seen(double coverage) {
  return fmt::format("was measured at only {:.0f} % of its points", 100 * coverage);
}

Severity severity_of(const Rule& rule) {
  const bool is_on_view =
      rule.coverage && !rule.is_on_motion() && !rule.area && !rule.volume && !rule.missing && !rule.refused;
  return rule.severity.value_or(rule.failure_within ? Severity::kCritical
                                                    : (is_on_view ? Severity::kNotice : Severity::kWarning));
}

AlarmRecord alarm_of(const Rule& rule) {
  return {.rule = rule.name, .rule_key = rule.key, .terms = rule.terms, .severity = word_for(severity_of(rule))};
}

void add_size(AlarmRecord& alarm, double size, double worse) {
  alarm.sizes += fmt::format("{} ", std::isfinite(size) ? size : 0);
  alarm.worse += fmt::format("{} ", std::isfinite(worse) ? worse : 0);
}

/// Gives it its subject and its sentence.
void describe(AlarmRecord& alarm, const Watch& watch, const Subject& subject, const std::string& predicate) {
  const Sample latest = subject.latest();
  alarm.kind = subject.kind, alarm.subject = subject.name;
  if (subject.region) alarm.region = subject.region->region, alarm.first_seen = subject.region->first_seen;
  alarm.x = latest.x, alarm.y = latest.y, alarm.z = latest.z;
  alarm.message = fmt::format("{}: {}{} {}.", alarm.rule, subject.title,
                              std::isnan(latest.x) ? "" : fmt::format(" at ({})", watch.place(latest)), predicate);
}

/// What is held against a limit.
struct Reading {
  double value;
  double lod95 = 0;
  /// Whether the subject has changed at all.
  bool is_detected = std::abs(value) > lod95;
  /// The word before its quantity, with a space.
  const char* which = "";
};

/// A region's mean falls as it takes in fainter ground, and may never reach a limit that its middle has long passed.
Reading displacement_of(const Watch& watch, const Rule& rule, const Subject& subject) {
  const Sample latest = subject.latest();
  const Reading mean{latest.displacement, latest.lod95};
  if (subject.kind != Subject::kRegion || !rule.parts || !(std::abs(subject.region->peak) > std::abs(mean.value)))
    return mean;
  // The peak is one point's value, and scatters as that does.
  return {subject.region->peak, std::fmax(mean.lod95, watch.measured.median_lod95), mean.is_detected, "peak "};
}

/// The conditions of one rule on one set of samples.
class Conditions {
 public:
  Conditions(const Watch& watch, const Rule& rule, const Subject& subject) : finding_{alarm_of(rule)} {
    const Sample latest = subject.latest();
    const Motion& motion = subject.motion;
    const auto in_unit = [&](const char* power) {
      return [&, power](double value) {
        return fmt::format("{} {}{}", readable_number(value), unit_name(watch.metres), power);
      };
    };
    if (rule.displacement) {
      above("displacement", displacement_of(watch, rule, subject), watch.displacement_limit(rule),
            std::bind_front(&Watch::length, &watch));
    }
    if (rule.velocity)
      above("velocity", {motion.velocity, motion.velocity_lod95}, watch.velocity_limit(rule),
            std::bind_front(&Watch::speed, &watch));
    if (rule.area) above("area", {subject.region->area}, std::pow(rule.area->in({watch.metres}), 2), in_unit("²"));
    if (rule.volume)
      above("volume", {subject.region->volume}, std::pow(rule.volume->in({watch.metres}), 3), in_unit("³"));
    if (rule.failure_within) before_failure(motion, *rule.failure_within / kSecondsPerDay, watch.site.time_unit());
    const bool is_on_ground = !words_.empty() || !rule.coverage;
    if (rule.coverage) {
      add("coverage", subject.coverage(), *rule.coverage,
          subject.coverage() < *rule.coverage ? Truth::kHolds : Truth::kRefuted, only_seen(subject.coverage()));
    }
    if (words_.empty()) {
      add("area", subject.region->area, 0, Truth::kHolds, "is " + subject.region->state);
      add_size(finding_.alarm, std::abs(latest.displacement),
               kWorseGround * std::abs(latest.displacement) + latest.lod95);
    }
    describe(finding_.alarm, watch, subject, fmt::to_string(fmt::join(words_, " and ")));
    finding_.alarm.as_of = is_on_ground ? latest.time : watch.measured.time;
    if (is_on_ground) finding_.alarm.coverage = latest.coverage;
    if (finding_.truth != Truth::kHolds && finding_.alarm.as_of < watch.newest.time) finding_.truth = Truth::kUnknown;
    // With the reference alone, nothing could have been measured yet.
    if (watch.measured.is_reference()) finding_.truth = Truth::kUnknown;
    if (is_on_ground && !latest.is_seen() && finding_.truth != Truth::kHolds) finding_.truth = Truth::kUnknown;
  }

  [[nodiscard]] const Finding& finding() const { return finding_; }

 private:
  void add(const char* quantity, double value, double limit, Truth truth, std::string words,
           double at_most = HUGE_VAL) {
    AlarmRecord& alarm = finding_.alarm;
    if (words_.empty()) alarm.quantity = quantity, alarm.value = value, alarm.threshold = limit;
    words_.push_back(std::move(words));
    finding_.truth = std::min(finding_.truth, truth);
    finding_.at_most.push_back(truth == Truth::kUndetected ? at_most : HUGE_VAL);
  }

  /// A value that hovers around its limit must not raise and clear an alarm with every scan.
  void above(const char* quantity, const Reading& reading, double limit, const auto& written) {
    const auto [value, lod95, is_detected, which] = reading;
    const double size = std::abs(value);
    const bool holds = is_detected && size > limit;
    const std::string limit_text = written(std::copysign(limit, value));
    std::string words = fmt::format("has its {}{} at {}, ", which, quantity, written(value));
    if (holds) {
      words += (written(value) == limit_text ? "just beyond " : "beyond ") + limit_text;
    } else {
      words += "not clearly back within " + limit_text;
    }
    const Truth in_doubt = is_detected ? Truth::kNearLimit : Truth::kUndetected;
    const Truth short_of_it = size + lod95 > limit ? in_doubt : Truth::kRefuted;
    add(quantity, value, limit, holds ? Truth::kHolds : (std::isnan(value) ? Truth::kUnknown : short_of_it), words,
        size + lod95);
    add_size(finding_.alarm, size, kWorseGround * size + lod95);
  }

  void before_failure(const Motion& motion, double limit, const char* time_unit) {
    const double days = motion.days_to_failure;
    // When the inverse velocities leave their line, ground that goes on moving has not become safe.
    Truth truth = motion.has_slowed ? Truth::kRefuted : Truth::kUnknown;
    if (motion.is_at_rest()) truth = Truth::kUndetected;
    if (!std::isnan(days)) truth = days < limit ? Truth::kHolds : Truth::kRefuted;
    add("failure_within", days, limit, truth,
        fmt::format("speeds up so that its inverse velocity reaches zero in {:.2g} {}s", days, time_unit),
        std::abs(motion.velocity) + motion.velocity_lod95);
    add_size(finding_.alarm, std::abs(motion.velocity),
             kWorseGround * std::abs(motion.velocity) + motion.velocity_lod95);
  }

  Finding finding_;
  std::vector<std::string> words_;
};

/// Of two findings that are as true and as recent, the graver has the larger value, or less time until failure.
auto gravity(const Finding& finding) {
  const AlarmRecord& alarm = finding.alarm;
  return std::tuple(finding.truth, alarm.as_of,
                    alarm.quantity == "failure_within" ? -alarm.value : std::abs(alarm.value));
}

/// The rule holds if it does along the motion or along the normals, on the whole or on a part. The gravest is told.
Finding check(const Watch& watch, const Rule& rule, const Subject& subject) {
  const auto either_way = [&](const Subject& one) {
    Finding finding = Conditions(watch, rule, one).finding();
    if (!one.along_normals) return finding;
    Finding other = Conditions(watch, rule, *one.along_normals).finding();
    return other.truth > finding.truth ? other : finding;
  };
  Finding whole = either_way(subject);
  whole.may_raise = rule.regions != Rule::Regions::kOnlyConfirmed || subject.region->state == kConfirmed;
  if (subject.kind != Subject::kZone || !rule.parts || !rule.is_on_motion() || rule.coverage) return whole;

  Finding worst = whole;
  double holding = 0;
  double largest = 0;
  for (const Subject& part : subject.parts) {
    Finding finding = either_way(part);
    // A part that is out of sight, and was within the limits, says nothing.
    if (finding.truth == Truth::kUnknown && watch.is_out_of_date(part)) continue;
    if (finding.truth == Truth::kHolds) ++holding, largest = std::max(largest, std::abs(finding.alarm.value));
    if (finding.truth == Truth::kUndetected && worst.truth == Truth::kUndetected) {
      std::ranges::transform(finding.at_most, worst.at_most, finding.at_most.begin(), std::ranges::max);
      worst.at_most = finding.at_most;
    }
    if (gravity(finding) > gravity(worst)) worst = std::move(finding);
  }
  worst.alarm.coverage = whole.alarm.coverage;
  add_size(worst.alarm, holding, holding);
  if (!rule.failure_within) add_size(worst.alarm, largest, kWorseGround * largest);
  return worst;
}

double refused_in_a_row(const Watch& watch) {
  return watch.store.number("SELECT count(*) FROM epochs WHERE time > ? AND time <= ?", watch.measured.time,
                            watch.newest.time);
}

Finding on_data(AlarmRecord alarm, const char* quantity, double value, double limit, const std::string& sentence) {
  alarm.quantity = quantity, alarm.value = value, alarm.threshold = limit;
  alarm.message = fmt::format("{}: {}", alarm.rule, sentence);
  if (alarm.quantity != "coverage") add_size(alarm, value, kWorseData * value);
  return {alarm};
}

Finding on_refusals(const Watch& watch, AlarmRecord alarm, double limit, const char* warning = "") {
  const double refused = refused_in_a_row(watch);
  return on_data(std::move(alarm), "refused", refused, limit,
                 fmt::format("The last {} could not be aligned{}. {}",
                             refused == 1 ? "scan" : counted(static_cast<std::size_t>(refused), "scan"), warning,
                             watch.newest.reasons));
}

Finding on_view(const Watch& watch, AlarmRecord alarm, double limit) {
  const double share = watch.measured.measured_share;
  alarm.as_of = watch.measured.time;
  return on_data(std::move(alarm), "coverage", share, limit,
                 fmt::format("The last scan measured only {:.0f} % of the site.", 100 * share));
}

std::optional<Finding> check_data(const Watch& watch, const Rule& rule) {
  if (rule.missing && !watch.site.is_dated()) return std::nullopt;
  const double age = watch.now - watch.measured.time;
  if ((rule.missing && age <= *rule.missing && age > -kSecondsPerDay) ||
      (rule.refused && refused_in_a_row(watch) < *rule.refused) ||
      (rule.coverage && !(watch.measured.measured_share < *rule.coverage)))
    return std::nullopt;
  if (rule.missing) {
    return on_data(alarm_of(rule), "missing", age / kSecondsPerDay, *rule.missing / kSecondsPerDay,
                   fmt::format("The last measured scan is from {}, {} {}.", watch.site.readable(watch.measured.time),
                               readable_duration(std::abs(age)), age > 0 ? "ago" : "in the future"));
  }
  return rule.refused ? on_refusals(watch, alarm_of(rule), *rule.refused)
                      : on_view(watch, alarm_of(rule), *rule.coverage);
}

/// One that no rule asks for. `which` tells it from the others of its name.
AlarmRecord unasked(const std::string& name, Severity severity, const std::string& which = "") {
  return {.rule = name, .rule_key = fmt::format("!{}:{}", name, which), .severity = word_for(severity)};
}

/// With any rule in force, not knowing is an alarm.
void add_what_is_not_known(const Watch& watch, std::vector<Finding>& findings) {
  const std::vector<Rule>& rules = watch.file.rules;
  const auto any_rule = [&](const auto& test) { return std::ranges::any_of(rules, test); };
  if (watch.newest.is_refused()) {
    // A user with a rule on refusals has said how many are serious.
    const bool is_expected = any_rule([](const Rule& rule) { return rule.refused.has_value(); });
    findings.push_back(on_refusals(watch, unasked("not measured", is_expected ? Severity::kNotice : Severity::kWarning),
                                   1, ", so nothing is known of the site now. A large failure looks like this too"));
  }
  const double least = kPoorView * watch.store.number("SELECT max(measured_share) FROM epochs");
  if (watch.measured.measured_share < least &&
      any_rule([](const Rule& rule) { return rule.regions != Rule::Regions::kNone; }) &&
      !any_rule([](const Rule& rule) { return rule.is_on_data() && rule.coverage; }))
    findings.push_back(on_view(watch, unasked("poor view", Severity::kNotice), least));

  for (const std::vector<Subject>* subjects : {&watch.zones, &watch.points}) {
    for (const Subject& subject : *subjects) {
      const auto blind =
          std::ranges::find_if(rules, [&](const Rule& rule) { return watches(rule, subject) && !rule.coverage; });
      const double coverage = (subject.along_normals ? *subject.along_normals : subject).coverage();
      if (blind == rules.end() || subject.samples.empty() || coverage >= kLeastCoverage) continue;
      Finding finding = on_data(unasked("out of sight", Severity::kNotice), "coverage", coverage, kLeastCoverage, "");
      finding.alarm.rule = blind->name;
      describe(finding.alarm, watch, subject, only_seen(coverage) + ", so the rule cannot be checked");
      findings.push_back(std::move(finding));
    }
  }
  for (const EpochRecord& epoch : watch.future) {
    findings.push_back(on_data(
        unasked("wrong date", Severity::kWarning, epoch.name), "future", NAN, NAN,
        fmt::format("The scan {} is dated {}, in the future, and is left out. Remove it, and add it with --time.",
                    epoch.name, watch.site.readable(epoch.time))));
  }
  for (const ArrivalRecord& arrival : watch.store.select<ArrivalRecord>("WHERE fault != '' ORDER BY name"))
    findings.push_back(
        on_data(unasked("not added", Severity::kWarning, arrival.name), "file", NAN, NAN, arrival.fault));
}

}  // namespace

std::vector<Finding> findings_of(const Watch& watch) {
  std::vector<Finding> findings;
  for (const Rule& rule : watch.file.rules) {
    if (const std::optional<Finding> finding = rule.is_on_data() ? check_data(watch, rule) : std::nullopt)
      findings.push_back(*finding);
    for (const std::vector<Subject>* subjects : {&watch.zones, &watch.points, &watch.regions}) {
      for (const Subject& subject : *subjects) {
        if (watches(rule, subject)) findings.push_back(check(watch, rule, subject));
      }
    }
  }
  if (!watch.file.rules.empty()) add_what_is_not_known(watch, findings);
  for (const std::string& fault : watch.faults) {
    // Without its file and line, which another edit or another working folder changes.
    const std::string cause = fault.substr(std::min(fault.find(": "), fault.size()));
    findings.push_back(on_data(unasked("faulty rules", Severity::kWarning, cause), "fault", NAN, NAN, fault));
  }
  return findings;
}

}  // namespace stillpoint::series
