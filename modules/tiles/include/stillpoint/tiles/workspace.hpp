#pragma once

#include <filesystem>
#include <optional>

#include "stillpoint/motion/motion.hpp"
#include "stillpoint/tiles/sample.hpp"

namespace stillpoint {

/// Reads a scan anew each time that it is called, in the same pieces.
using ScanSource = std::function<void(const std::function<void(Scan)>& take)>;

/// What one reading of a scan has shown.
struct ScanFacts {
  /// As ScanInPieces needs them, and with the whole scan's counts of what was left out.
  Scan extremes;
  std::size_t points = 0;
  std::size_t pieces = 0;
  std::string sha256;
};

/// All that was settled before any tile is measured.
struct Plan {
  PerScan<ScanFacts> scans;
  /// Up to the verdict.
  Outcome outcome;

  std::size_t memory = 0;
  std::size_t sample_points = 0;
  std::size_t piece_points = 0;
  /// Of the reference, in the sample that the report and the exports are drawn from.
  std::size_t overview_points = 0;

  /// Each tile's, in the files' coordinates.
  std::vector<Eigen::Vector3d> origins;
  /// The reference's first row in each piece, and then its end.
  std::vector<Index> piece_starts;

  /// From the mosaic: each step's findings, and the result's columns for some points.
  std::vector<StepRecord> steps;
  Columns example;

  /// For a series: the working columns that the results keep, and where the ground is expected.
  std::vector<std::string> kept_columns;
  ExpectedMotion expected;
  /// As in NormalStage, since no pipeline file says it.
  bool looks_for_station = true;
};

/// The folder, inside that of the results, in which a comparison in tiles keeps its work until it is done. Every file
/// in it that counts appears whole or not at all, so any process on any machine can take up the work.
class Workspace {
 public:
  explicit Workspace(const std::filesystem::path& results) : folder_(results / "unfinished-tiles") {}

  /// Nothing unless a whole plan was saved by this version; with a `job`, for that very job.
  [[nodiscard]] std::optional<Plan> load_plan(const std::optional<std::string>& job = {}) const;
  void save_plan(const std::string& job, const Plan& plan) const;
  [[nodiscard]] bool has_plan() const { return std::filesystem::exists(folder_ / "plan"); }
  void remove() const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path pipeline() const { return folder_ / "pipeline.yaml"; }
  [[nodiscard]] std::filesystem::path alignment() const { return folder_ / "alignment"; }
  [[nodiscard]] std::filesystem::path overview_of_current() const { return folder_ / "overview"; }
  [[nodiscard]] std::filesystem::path uncut(int scan) const { return folder_ / (scan == 0 ? "reference" : "current"); }
  [[nodiscard]] std::filesystem::path points(std::size_t tile, int scan) const;
  [[nodiscard]] std::filesystem::path result(std::size_t tile) const;
  [[nodiscard]] bool is_measured(std::size_t tile) const { return std::filesystem::exists(result(tile)); }

 private:
  std::filesystem::path folder_;
};

}  // namespace stillpoint
