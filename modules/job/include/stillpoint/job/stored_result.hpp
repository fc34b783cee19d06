#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "stillpoint/job/units.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// The text of a run.json. A number that is not known is null there, and NaN here.
nlohmann::json parse_record(const std::string& text);

/// A folder that `compare` or `align` wrote, read back. Everything here throws InputError.
class StoredResult {
 public:
  explicit StoredResult(const std::filesystem::path& folder);

  /// The reference with the result's columns, in the types that the stages gave them. Nothing if the run measured
  /// nothing.
  [[nodiscard]] std::optional<Scan> change_map() const;
  /// What its report is drawn from, as ReportSource describes it. Of a change map with very many points, it has a
  /// sample.
  [[nodiscard]] Survey survey() const;
  /// The names of its tables and its change map, if their hashes are no longer those in the record.
  [[nodiscard]] std::vector<std::string> edited_files() const;
  /// These are read from where the run found them, and must not have changed since.
  [[nodiscard]] Scan reference() const { return reference_.read(); }
  /// Converted and corrected, but not moved.
  [[nodiscard]] Scan current() const;

  nlohmann::json record;
  std::string verdict;
  std::vector<std::string> reasons;
  bool aligned = false;
  Frame frame;
  /// Takes the current scan onto the reference, in the frame.
  Pose pose = Pose::Identity();
  /// Between the reference's points.
  double spacing = 1;

 private:
  struct Source {
    std::filesystem::path path;
    std::string sha256;
    /// Is tried too, for a result that was moved together with its scans.
    std::filesystem::path result_folder;
    ReadOptions reading;
    Conversion conversion;

    [[nodiscard]] Scan read() const;
  };

  /// Checks a change map or a piece of it, and restores its columns' types.
  void restore(Columns& columns) const;

  std::filesystem::path folder_;
  Source reference_;
  Source current_;
  Warp warp_;
  std::filesystem::path change_map_;
};

}  // namespace stillpoint
