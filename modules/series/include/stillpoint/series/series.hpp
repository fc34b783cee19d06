#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "stillpoint/pipeline/run.hpp"
#include "stillpoint/series/times.hpp"

// Many epochs of one site, in a folder. docs/series.md describes it. Each function has the series to itself while it
// runs, and changes it wholly or not at all.

namespace stillpoint {

/// Whether the folder holds a series.
bool is_series(const std::filesystem::path& folder);

struct Added {
  bool refused = false;
  /// A line or a few, for the user.
  std::string summary;
};

/// Adds one scan. Without a time, it takes the file's own. The first scan makes the series, and is its reference.
///
/// `pipeline` is how to measure. An existing series keeps its own, but for new stable areas: if `is_chosen`, any other
/// difference is an error.
Added add_to_series(const std::filesystem::path& folder, const TimedScan& scan, Pipeline& pipeline, bool is_chosen,
                    const Progress& progress = {});

/// Returns a line or a few for the user, which say where the files are that were not the series' to remove.
std::string remove_from_series(const std::filesystem::path& folder, const std::string& name);

inline constexpr const char* kAlarmFile = "alarms.yaml";

/// A series, and the YAML file with its zones and alarm rules: by default kAlarmFile in its folder, if that exists.
struct WatchedSeries {
  std::filesystem::path folder;
  std::filesystem::path alarms;
};

/// Leaves a link to the rules in a series that has none, so that a later command without them does not say that all is
/// well. The link holds when the project's folder is renamed, and when the series is moved alone.
void link_alarms(const WatchedSeries& series);

struct SeriesStatus {
  std::string json;
  std::string text;
  /// A line each.
  std::vector<std::string> alarms;
  /// Why some zones or rules could not be checked.
  std::vector<std::string> faults;
};

SeriesStatus series_status(const WatchedSeries& series, double now);

/// Writes report.html into the series' folder.
void write_series_report(const WatchedSeries& series, double now);

struct SeriesExport {
  std::filesystem::path folder;
  /// Places at whose nearest points to write the history.
  std::vector<Eigen::Vector3d> places;
  /// Epochs to write as point clouds, and their format.
  std::vector<std::string> epochs;
  std::string format = "laz";
};

/// Returns a line or two for the user.
std::string export_series(const WatchedSeries& series, const SeriesExport& wanted);

/// The measured epochs of a series as columns on its reference, for a viewer. It does not hold the series.
struct EpochMaps {
  explicit EpochMaps(const std::filesystem::path& folder);

  Frame frame;
  double spacing = 1;
  std::vector<Point> points;
  std::vector<Point> normals;
  struct Entry {
    std::string name;
    /// The name and the time.
    std::string heading;
    /// Both read from the disk. The latter is the epoch's own scan, aligned.
    std::function<Columns()> columns;
    std::function<Scan()> scan;
  };
  /// In the order of time. There is at least one.
  std::vector<Entry> epochs;
};

}  // namespace stillpoint
