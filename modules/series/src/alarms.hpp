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

/// It raises an alarm when all its conditions hold.
struct Rule {
  enum class Regions { kNone, kOnlyConfirmed, kAny };

  std::string name;
  /// What it watches. With neither, it watches the series' data.
  std::string zone;
  Regions regions = Regions::kNone;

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
};

struct AlarmFile {
  /// An absent default file has no zones and no rules. Throws InputError, with the line.
  explicit AlarmFile(const WatchedSeries& series);

  /// The increments that a velocity is taken over.
  int window = 3;
  std::vector<Zone> zones;
  std::vector<Rule> rules;
};

}  // namespace stillpoint::series
