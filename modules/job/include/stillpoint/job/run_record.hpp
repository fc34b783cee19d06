#pragma once

#include <array>
#include <string>
#include <vector>

#include "stillpoint/job/job.hpp"
#include "stillpoint/job/units.hpp"
#include "stillpoint/report/report.hpp"
#include "stillpoint/stage/status.hpp"
#include "stillpoint/tiles/tiles.hpp"

namespace stillpoint {

/// How far the current scan was moved, measured where it lies and not at the origin of its coordinates.
struct SiteMotion {
  /// In the files' coordinates.
  Eigen::Vector3d centre;
  /// Of that centre, and of the point that moved farthest, in the data's unit.
  Eigen::Vector3d shift;
  double largest = 0;
  double degrees = 0;

  explicit SiteMotion(const Survey& survey);
};

/// Over the measured points of the reference, or NaN.
double median_level_of_detection(const Survey& survey);

/// Everything about one job that its record and its summary tell.
struct RunRecord {
  /// Of run.json and the result files that it lists.
  static constexpr int kFormatVersion = 1;

  const Job& job;
  const Input& reference;
  const Input& current;
  const Units& units;
  const Survey& survey;
  SiteMotion motion;
  Outcome outcome;
  /// Rows of the change map per Status. All 0 if there is no map.
  std::array<std::size_t, kStatusWords.size()> statuses{};
  /// The result files.
  std::vector<std::string> outputs;

  /// These are the survey's, unless that holds only a sample.
  PerScan<PointUse> uses{PointUse{survey.reference.duplicates(), survey.reference.size()},
                         PointUse{survey.current.duplicates(), survey.current.size()}};

  /// Taken at once, since writing the change map uses up the survey's columns. NaN if nothing was measured.
  double median_lod95 = median_level_of_detection(survey);

  /// What `report` leaves: the sample of a run without a change map, and the sentences on the regions.
  Columns fit;
  std::vector<std::string> regions_told;

  /// Those of the survey, for `require_measurement` too.
  void count_statuses();
  /// Throws InputError if next to nothing was measured.
  void require_measurement() const;

  [[nodiscard]] nlohmann::ordered_json json() const;
  /// Of run.json.
  [[nodiscard]] std::string json_text() const;
  /// For the record: what may make the whole result wrong, what else there is to say of the inputs, and the settings.
  [[nodiscard]] nlohmann::ordered_json remarks() const;
  /// The text of report.html. If nothing was measured, it is drawn from `fit`, which this fills.
  std::string report(Survey& of_run);
  [[nodiscard]] std::string summary() const;
};

}  // namespace stillpoint
