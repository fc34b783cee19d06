// Which of a series' rules raise an alarm.

#include <algorithm>

#include "place_text.hpp"
#include "stillpoint/core/text.hpp"
#include "watch.hpp"

namespace stillpoint::series {
namespace {

std::string readable_duration(double seconds) {
  return seconds < 2 * kSecondsPerDay ? fmt::format("{:.1f} h", seconds / 3600)
                                      : fmt::format("{:.1f} days", seconds / kSecondsPerDay);
}

}  // namespace

void Watch::check(const Rule& rule, const Subject& subject, std::vector<Alarm>& alarms) const {
  if (subject.samples.empty()) return;
  const Sample latest = subject.latest();
  const double coverage = subject.samples.back().coverage;
  const Motion& motion = subject.motion;
  const Scale scale{metres_};
  std::vector<Alarm> met;
  bool all = true;
  const auto condition = [&](const char* quantity, double value, double limit, bool holds, const std::string& words) {
    all = all && holds;
    met.push_back({rule.name, &subject, quantity, value, limit, words});
  };
  const auto above = [&](const char* quantity, double value, double limit, double lod95, const auto& written) {
    condition(
        quantity, value, limit, std::abs(value) > std::max(limit, lod95),
        fmt::format("has its {} at {}, beyond {}", quantity, written(value), written(std::copysign(limit, value))));
  };
  const auto in_unit = [&](const char* power) {
    return
        [=, this](double value) { return fmt::format("{} {}{}", readable_number(value), unit_name(metres_), power); };
  };
  if (rule.displacement)
    above("displacement", latest.displacement, rule.displacement->in(scale), latest.lod95,
          std::bind_front(&Watch::length, this));
  if (rule.velocity)
    above("velocity", motion.velocity, rule.velocity->in(scale)*kSecondsPerDay / rule.per, motion.velocity_lod95,
          std::bind_front(&Watch::speed, this));
  if (rule.area) above("area", subject.region->area, std::pow(rule.area->in(scale), 2), 0, in_unit("²"));
  if (rule.volume) above("volume", subject.region->volume, std::pow(rule.volume->in(scale), 3), 0, in_unit("³"));
  if (rule.failure_within) {
    const double limit = *rule.failure_within / kSecondsPerDay;
    condition("failure_within", motion.days_to_failure, limit, motion.days_to_failure < limit,
              fmt::format("speeds up so that its inverse velocity reaches zero in {:.2g} {}s", motion.days_to_failure,
                          site.time_unit()));
  }
  const std::string seen = fmt::format("was measured at only {:.0f} % of its points", 100 * coverage);
  if (rule.coverage) condition("coverage", coverage, *rule.coverage, coverage < *rule.coverage, seen);
  if (met.empty()) condition("area", subject.region->area, 0, true, "is " + subject.region->state);
  if (!all && !subject.region && !rule.coverage && coverage < kLeastCoverage) {
    met = {{rule.name, &subject, "coverage", coverage, kLeastCoverage, seen + ", so the rule cannot be checked"}};
  } else if (!all) {
    return;
  }
  for (std::size_t k = 1; k < met.size(); ++k) met[0].sentence += " and " + met[k].sentence;
  const std::string place = std::isnan(latest.x) ? "" : fmt::format(" at ({})", place_text(*this, latest));
  met[0].sentence = fmt::format("{}: {}{} {}.", rule.name, subject.title, place, met[0].sentence);
  alarms.push_back(met[0]);
}

void Watch::check_data(const Rule& rule, double now, std::vector<Alarm>& alarms) const {
  if (rule.missing && !site.is_dated()) return;
  const double age = now - measured.time;
  const double refused = store.number("SELECT count(*) FROM epochs WHERE time > ?", measured.time);
  if ((rule.missing && age <= *rule.missing && !is_in_future(measured, now)) ||
      (rule.refused && refused < *rule.refused) || (rule.coverage && !(measured.measured_share < *rule.coverage)))
    return;
  if (rule.missing) {
    alarms.push_back(
        {rule.name, nullptr, "missing", age / kSecondsPerDay, *rule.missing / kSecondsPerDay,
         fmt::format("{}: The last measured scan is from {}, {} {}.", rule.name, site.readable(measured.time),
                     readable_duration(std::abs(age)), age > 0 ? "ago" : "in the future")});
  } else if (rule.refused) {
    alarms.push_back({rule.name, nullptr, "refused", refused, static_cast<double>(*rule.refused),
                      fmt::format("{}: The last {} could not be aligned. {}", rule.name,
                                  counted(static_cast<std::size_t>(refused), "scan"), newest.reasons)});
  } else {
    alarms.push_back({rule.name, nullptr, "coverage", measured.measured_share, *rule.coverage,
                      fmt::format("{}: The last scan measured only {:.0f} % of the site.", rule.name,
                                  100 * measured.measured_share)});
  }
}

std::vector<Alarm> Watch::alarms(double now) const {
  std::vector<Alarm> raised;
  const auto watch = [&](const Rule& rule, const Subject& subject) {
    const std::size_t before = raised.size();
    check(rule, subject, raised);
    if (raised.size() == before && subject.along_normals) check(rule, *subject.along_normals, raised);
  };
  for (const Rule& rule : file.rules) {
    if (!rule.zone.empty()) {
      watch(rule, *std::ranges::find(zones, rule.zone, &Subject::zone));
    } else if (rule.regions == Rule::Regions::kNone) {
      check_data(rule, now, raised);
    }
    for (const Subject& subject : regions) {
      const bool watched =
          rule.regions == Rule::Regions::kAny ? subject.region->is_live() : subject.region->state == kConfirmed;
      if (rule.regions != Rule::Regions::kNone && watched) watch(rule, subject);
    }
  }
  return raised;
}

}  // namespace stillpoint::series
