#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/job/units.hpp"

namespace stillpoint {

/// A folder that `compare` or `align` wrote, read back. Everything here throws InputError.
class StoredResult {
 public:
  explicit StoredResult(const std::filesystem::path& folder);

  /// The reference with the result's columns, in the types that the stages gave them. Nothing if the run measured
  /// nothing.
  [[nodiscard]] std::optional<Scan> change_map() const;
  /// These are read from where the run found them, and must not have changed since.
  [[nodiscard]] Scan reference() const { return reference_.read(); }
  /// Converted and corrected, but not moved.
  [[nodiscard]] Scan current() const;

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

  Source reference_;
  Source current_;
  Warp warp_;
  std::filesystem::path change_map_;
};

}  // namespace stillpoint
