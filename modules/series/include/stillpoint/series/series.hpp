#pragma once

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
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
  /// Of an add that only prepared.
  std::size_t tiles = 0;
};

struct AddOptions {
  /// An existing series keeps its own pipeline, but for new stable areas. If this holds, any other difference is an
  /// error.
  bool is_chosen = false;
  /// As in WatchedSeries. Its zones are worked out while the reference is at hand.
  std::filesystem::path alarms;
  /// No scan can be from much later than this. Without it, the clock says.
  std::optional<double> now;
  /// Whether it takes the place of an epoch that has its time, and came from the same file when that was shorter.
  bool replaces = false;
  /// Stop once its tiles can be measured. The same add without this then finishes the work.
  bool prepares_only = false;
  Progress progress;
};

/// Adds one scan. Without a time, it takes the file's own. The first scan makes the series, and is its reference.
/// `pipeline` is how to measure. A scan that is refused with an InputError raises an alarm until the next is measured.
Added add_to_series(const std::filesystem::path& folder, const TimedScan& scan, Pipeline& pipeline,
                    const AddOptions& options = {});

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

/// A JSON Schema (draft 7) of the file of zones and rules.
std::string alarm_schema();

struct SeriesStatus {
  std::string json;
  std::string text;
  /// A line for each alarm that is raised, and for each that has just been raised, has come back or has cleared.
  std::vector<std::string> alarms;
  std::vector<std::string> changes;
  /// Whether one of them has not been acknowledged.
  bool needs_attention = false;
  /// Why some zones or rules could not be checked, or a change could not be stored or delivered.
  std::vector<std::string> faults;
};

enum class Consequences { kStoreAndNotify, kNone };

/// The changes that the command has taken while the series could not record that, as on a full disk. A service keeps
/// them from one look to the next, or it would send them again every few seconds.
using UnrecordedDeliveries = std::set<std::string>;

/// Judges the rules. It then stores what has changed, and hands that to the command that the rules name, during which
/// the series is free for others.
SeriesStatus series_status(const WatchedSeries& series, double now,
                           Consequences consequences = Consequences::kStoreAndNotify);
SeriesStatus series_status(const WatchedSeries& series, double now, UnrecordedDeliveries& unrecorded);

struct Acknowledgement {
  /// The numbers of alarms, or the names of their rules, or "all".
  std::vector<std::string> alarms;
  std::string by;
  std::string reason;
};

/// Throws InputError, and acknowledges none, if one of them is not raised.
SeriesStatus acknowledge_alarms(const WatchedSeries& series, const Acknowledgement& given, double now);

/// The folder into which a station puts its scans. Nothing in it is ever changed.
class Inbox {
 public:
  /// A file is whole once it has not changed for `settle` seconds. Throws InputError.
  Inbox(std::filesystem::path series, std::filesystem::path folder, double settle, DateOrder order);

  /// The oldest file that is whole and has not been dealt with, by this process or an earlier one.
  std::optional<std::filesystem::path> next();
  /// Whether the last look found a file that may not be whole yet.
  [[nodiscard]] bool is_waiting() const { return is_waiting_; }
  /// Adds what `next` gave. After an InputError it is left alone until it changes, and after any other for a while.
  Added add(const std::filesystem::path& file, Pipeline& pipeline, AddOptions options);

 private:
  struct Sighting {
    std::string stamp;
    std::chrono::steady_clock::time_point due;
    bool has_failed = false;
  };

  std::filesystem::path series_;
  std::filesystem::path folder_;
  double settle_;
  DateOrder order_;
  std::map<std::string, Sighting> seen_;
  bool is_waiting_ = false;
};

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
