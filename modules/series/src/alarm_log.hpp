#pragma once

#include <nlohmann/json_fwd.hpp>

#include "rules.hpp"

namespace stillpoint::series {

/// A change of an alarm's state.
struct EventRecord {
  static constexpr const char* kTable = "alarm_events";
  static constexpr const char* kKey = "number";
  static constexpr const char* kNew = "new";
  static constexpr const char* kWorse = "worse";
  static constexpr const char* kAcknowledged = "acknowledged";
  static constexpr const char* kCleared = "cleared";

  double number = 0;
  double alarm = 0;
  std::string source;
  /// By the clock, and the name of the newest epoch then.
  double time = 0;
  std::string epoch;
  /// One of those words.
  std::string event;
  std::string severity, rule, message;
  /// Who acknowledged it; and why, or why it cleared.
  std::string author, reason;
  /// What the hook gets.
  std::string json;
  /// 1 if there was a hook to tell, or may have been but for a fault.
  double is_due = 0;
  double delivered = NAN;
  /// Of the last try.
  std::string error;

  void fields(const auto& visit) {
    visit("number", number), visit("alarm", alarm), visit("source", source), visit("time", time), visit("epoch", epoch);
    visit("event", event), visit("severity", severity), visit("rule", rule), visit("message", message);
    visit("author", author), visit("reason", reason), visit("json", json), visit("is_due", is_due);
    visit("delivered", delivered), visit("error", error);
  }
};

/// The stored alarms, brought up to date with what the rules find now. Only `store` changes the series.
class AlarmLog {
 public:
  explicit AlarmLog(Watch& watch);

  /// Throws InputError.
  void acknowledge(const Acknowledgement& given);
  /// Throws SQLite::Exception.
  void store();

  /// Those that are raised: first the ones that nobody has acknowledged, and then by severity.
  [[nodiscard]] std::vector<AlarmRecord> raised() const;
  /// What has happened since the last were stored.
  [[nodiscard]] const std::vector<EventRecord>& events() const { return events_; }

  /// "new", "continuing", "acknowledged" or "cleared".
  [[nodiscard]] const char* state(const AlarmRecord& alarm) const;
  /// With the date of its value, if that is out of date.
  [[nodiscard]] std::string message(const AlarmRecord& alarm) const;
  /// "warning, acknowledged by Ana: blasting"
  [[nodiscard]] std::string standing(const AlarmRecord& alarm) const;
  [[nodiscard]] nlohmann::ordered_json json(const AlarmRecord& alarm) const;

 private:
  void follow(AlarmRecord& alarm, const Finding& finding);
  void follow_lost(AlarmRecord& alarm, std::span<const Finding> findings, std::vector<bool>& is_taken);
  void raise(AlarmRecord& alarm, const char* event);
  void clear(AlarmRecord& alarm, const std::string& reason);
  void note(const AlarmRecord& alarm, const char* event, const std::string& author, const std::string& reason);
  [[nodiscard]] bool is_seen_as_well(const AlarmRecord& alarm, const Finding& finding) const;
  [[nodiscard]] bool is_out_of_date(const AlarmRecord& alarm) const;

  Watch& watch_;
  /// As they were stored, and then the new ones. Those that have just cleared are still here.
  std::vector<AlarmRecord> alarms_;
  std::vector<AlarmRecord> stored_;
  std::vector<EventRecord> events_;
  double last_event_ = 0;
};

/// Those that the hook has yet to get, in order.
std::vector<EventRecord> undelivered(const Store& store, const AlarmFile& file);

}  // namespace stillpoint::series
