#pragma once

#include "watch.hpp"

// What the rules say of a series now, whatever they said before.

namespace stillpoint::series {

/// An alarm, from when it is raised until it clears.
struct AlarmRecord {
  static constexpr const char* kTable = "alarms";
  static constexpr const char* kKey = "number";

  /// The rule's name, key and terms. The alarms that need no rule have no terms.
  std::string rule, rule_key, terms;
  /// The subject's kind and name, or empty.
  std::string kind, subject;
  /// The region that it is about, also as a part of a zone.
  double region = NAN;
  double first_seen = NAN;
  double x = NAN, y = NAN, z = NAN;
  /// A key of the rule, its value and its limit: in the data's unit, and days.
  std::string quantity;
  double value = NAN, threshold = NAN;
  std::string severity;
  std::string message;
  /// The epoch that the value is from, and how much of the subject that saw.
  double as_of = NAN, coverage = NAN;
  /// Lists of numbers: how bad it is by each condition, and from where on it would be clearly worse.
  std::string sizes, worse;

  // The history fills in the rest.
  double number = NAN;
  /// As in AlarmFile.
  std::string source;
  /// By the clock, and the newest epoch then.
  double raised = NAN, raised_epoch = NAN;
  double cleared = NAN;
  double acknowledged = NAN;
  std::string acknowledged_by, reason;
  /// What `worse` was then.
  std::string returns_at;

  void fields(const auto& visit) {
    visit("number", number), visit("source", source), visit("rule", rule), visit("rule_key", rule_key);
    visit("terms", terms), visit("kind", kind), visit("subject", subject), visit("region", region);
    visit("first_seen", first_seen), visit("x", x), visit("y", y), visit("z", z), visit("quantity", quantity);
    visit("value", value), visit("threshold", threshold), visit("severity", severity), visit("message", message);
    visit("as_of", as_of), visit("coverage", coverage), visit("sizes", sizes), visit("worse", worse);
    visit("raised", raised), visit("raised_epoch", raised_epoch), visit("cleared", cleared);
    visit("acknowledged", acknowledged), visit("acknowledged_by", acknowledged_by), visit("reason", reason);
    visit("returns_at", returns_at);
  }
};

/// One rule on one subject.
struct Finding {
  /// In rising order. Only the last raises an alarm, and the first clears one. The second is a value within its lod95,
  /// which may yet be beyond the limit. That clears an alarm only if it rules out the size that the alarm had.
  enum class Truth { kRefuted, kUndetected, kUnknown, kNearLimit, kHolds };

  AlarmRecord alarm;
  Truth truth = Truth::kHolds;
  /// False for a region that is not confirmed, under a rule that waits for that. It may still take an alarm over.
  bool may_raise = true;
  /// For each condition, in the order of the alarm's sizes: the most that an undetected value can be, or else infinity.
  std::vector<double> at_most;
};

/// Of each rule on each of its subjects; and of the data and the faults, those that hold.
std::vector<Finding> findings_of(const Watch& watch);

}  // namespace stillpoint::series
