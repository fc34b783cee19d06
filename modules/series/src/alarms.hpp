#pragma once

#include "stillpoint/areas/area.hpp"
#include "stillpoint/series/series.hpp"

// The user's file of zones and alarm rules.

namespace stillpoint::series {

struct Zone {
  std::string name;
  AreaOptions area;
  /// Changes whenever the area does.
  std::string definition;
};

enum class Severity { kNotice, kWarning, kCritical };
inline constexpr std::array kSeverityWords{"notice", "warning", "critical"};
inline const char* word_for(Severity severity) { return kSeverityWords.at(static_cast<std::size_t>(severity)); }
inline Severity severity_called(std::string_view word) {
  return static_cast<Severity>(std::ranges::find(kSeverityWords, word) - kSeverityWords.begin());
}

/// It raises an alarm when all its conditions hold.
struct Rule {
  enum class Regions { kNone, kOnlyConfirmed, kAny };

  std::string name;
  /// What its alarms are known by: its name, and a number if an earlier rule has that too.
  std::string key;
  /// Changes whenever a condition does, or what it watches.
  std::string terms;
  /// Without one, it follows from the conditions.
  std::optional<Severity> severity;

  /// What it watches. With none, it watches the series' data.
  std::string zone;
  Regions regions = Regions::kNone;
  /// The name of a check point, or kEveryPoint.
  std::string point;
  /// Whether a zone's moving parts and a region's peak count, as well as the mean.
  bool parts = true;

  // Limits on sizes, whatever the sign.
  std::optional<Length> displacement;
  std::optional<Length> velocity;
  /// The seconds that the velocity's length is per.
  double per = kSecondsPerDay;
  /// As the side of a square, and of a cube.
  std::optional<Length> area;
  std::optional<Length> volume;
  /// In seconds.
  std::optional<double> failure_within;

  /// Limits on the data: the least share that is measured, the seconds without a scan, the refused scans in a row.
  std::optional<double> coverage;
  std::optional<double> missing;
  std::optional<int> refused;

  [[nodiscard]] bool is_on_motion() const { return displacement || velocity || failure_within; }
  [[nodiscard]] bool is_on_data() const { return zone.empty() && point.empty() && regions == Regions::kNone; }
};

inline constexpr const char* kEveryPoint = "all";

/// The user's command, which is told of each change of an alarm.
struct Hook {
  /// For the shell. Empty if there is none.
  std::string command;
  /// Where it runs.
  std::filesystem::path folder;
  Severity least_severity = Severity::kNotice;
  /// In seconds.
  double timeout = 60;
};

struct AlarmFile {
  AlarmFile() = default;
  /// An absent default file has no zones and no rules. Whatever has a fault is left out, and all else is kept.
  explicit AlarmFile(const WatchedSeries& series);

  /// Keeps the series' own rules for the day on which an edit has left their file unreadable. The series must be
  /// locked.
  void keep_copy(const std::filesystem::path& folder) const;

  /// Empty for the series' own rules. The alarms of any other file have a history of their own, under its name.
  std::string source;
  /// The file, if it could be read.
  std::filesystem::path path;
  /// The increments that a velocity is taken over.
  int window = 3;
  std::vector<Zone> zones;
  /// A table of check points, in place of the pipeline's.
  std::filesystem::path points;
  std::vector<Rule> rules;
  Hook hook;
  /// Each with its file and line.
  std::vector<std::string> faults;
};

}  // namespace stillpoint::series
