#pragma once

#include <cmath>
#include <string>

// What the database holds. A number that is not known is NaN here and NULL there.

namespace stillpoint::series {

struct EpochRecord {
  static constexpr const char* kTable = "epochs";

  /// Of its folder.
  std::string name;
  std::string sha256;
  /// The file that it came from.
  std::string source;
  /// In a series without dates, each epoch counts as a day.
  double time = 0;
  /// "reference", or the verdict's word.
  std::string verdict;
  std::string reasons;
  double stable_share = NAN;
  /// How far the alignment moved the scan's centre.
  double shift = NAN;
  /// The deviation of what does not average out over an area: the correlated error and the pose's.
  double common_error = NAN;
  double correlated_error = NAN;
  double median_lod95 = NAN;
  double measured_share = NAN;
  /// Its place among the measured epochs, of which the reference is number 0. Unknown for a refused one.
  double rank = NAN;
  /// The share of its points that the series holds in memory and follows. Unknown stands for all.
  double followed = NAN;

  [[nodiscard]] bool is_reference() const { return verdict == "reference"; }
  [[nodiscard]] bool is_refused() const { return verdict == "refused" || verdict == "ambiguous"; }

  /// Calls visit(column's name, member) for each.
  void fields(const auto& visit) {
    visit("name", name), visit("sha256", sha256), visit("source", source), visit("time", time);
    visit("verdict", verdict), visit("reasons", reasons), visit("stable_share", stable_share), visit("shift", shift);
    visit("common_error", common_error), visit("correlated_error", correlated_error);
    visit("median_lod95", median_lod95), visit("measured_share", measured_share), visit("rank", rank);
    visit("followed", followed);
  }
};

/// Below this share of its points, a mean says too little of a region or a zone: to go by, or to keep an alarm silent
/// on.
inline constexpr double kLeastCoverage = 0.1;

/// What one epoch measured on a region or a zone.
struct Sample {
  /// The epoch's.
  double time = 0;
  /// Of its points, the share that was measured.
  double coverage = 0;
  double x = NAN, y = NAN, z = NAN;
  /// Means over its points: since the reference, and since the epoch before, `interval` seconds ago.
  double displacement = NAN;
  double lod95 = NAN;
  double increment = NAN;
  double increment_lod95 = NAN;
  double interval = NAN;
  /// The same two means of the 3D vectors, over the points that have one, and the share of its points that slid.
  double motion_x = NAN, motion_y = NAN, motion_z = NAN, motion_lod95 = NAN;
  double step_x = NAN, step_y = NAN, step_z = NAN, step_lod95 = NAN;
  double slid = NAN;

  [[nodiscard]] bool is_seen() const { return coverage >= kLeastCoverage; }

  void fields(const auto& visit) {
    visit("time", time), visit("coverage", coverage), visit("x", x), visit("y", y), visit("z", z);
    visit("displacement", displacement), visit("lod95", lod95), visit("increment", increment);
    visit("increment_lod95", increment_lod95), visit("interval", interval);
    visit("motion_x", motion_x), visit("motion_y", motion_y), visit("motion_z", motion_z);
    visit("motion_lod95", motion_lod95), visit("step_x", step_x), visit("step_y", step_y), visit("step_z", step_z);
    visit("step_lod95", step_lod95), visit("slid", slid);
  }
};

// The states of a region.
inline constexpr const char* kUnconfirmed = "unconfirmed";
inline constexpr const char* kConfirmed = "confirmed";
inline constexpr const char* kTransient = "transient";
inline constexpr const char* kMerged = "merged";

/// A region as one epoch left it.
struct RegionRecord : Sample {
  static constexpr const char* kTable = "regions";

  double region = 0;
  std::string state;
  double sign = 0;
  double first_seen = 0;
  /// The number of epochs since it was last seen.
  double absent = 0;
  double split_from = NAN;
  double merged_into = NAN;
  /// When it was last seen.
  double points = 0;
  double area = NAN, volume = NAN, peak = NAN;
  /// As in the region table. Empty if an older version last saw it.
  std::string kind;

  [[nodiscard]] bool is_live() const { return state == kUnconfirmed || state == kConfirmed; }
  /// For people: "confirmed (lost)". Ground that merely moved needs no word.
  [[nodiscard]] std::string state_and_kind() const {
    return kind.empty() || kind == "moved" ? state : state + " (" + kind + ")";
  }

  void fields(const auto& visit) {
    Sample::fields(visit);
    visit("region", region), visit("state", state), visit("sign", sign), visit("first_seen", first_seen);
    visit("absent", absent), visit("split_from", split_from), visit("merged_into", merged_into);
    visit("points", points), visit("area", area), visit("volume", volume), visit("peak", peak), visit("kind", kind);
  }
};

/// Kept only so that it need not be computed again.
struct ZoneRecord : Sample {
  static constexpr const char* kTable = "zones";

  /// The zone's definition, so that one that is drawn anew gets new records.
  std::string definition;

  void fields(const auto& visit) {
    Sample::fields(visit);
    visit("definition", definition);
  }
};

/// A file that an inbox has held, or a scan that could not be added.
struct ArrivalRecord {
  static constexpr const char* kTable = "arrivals";
  static constexpr const char* kKey = "name";

  std::string name;
  /// Its size and time, so that a file that is sent again counts again.
  std::string stamp;
  /// How often an add of it began and never ended.
  double unfinished = 0;
  /// Why it was not added. It is forgotten once a scan that is not late has been measured.
  std::string fault;

  void fields(const auto& visit) {
    visit("name", name), visit("stamp", stamp), visit("unfinished", unfinished), visit("fault", fault);
  }
};

}  // namespace stillpoint::series
