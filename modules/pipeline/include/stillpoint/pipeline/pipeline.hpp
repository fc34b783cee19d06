#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "stillpoint/io/read.hpp"
#include "stillpoint/stage/stage_table.hpp"

namespace stillpoint {

/// What holds for a whole run. In a pipeline file these are the keys beside `stages`.
struct Settings {
  enum class Format { kLaz, kLas, kPly, kPcd, kCsv };
  enum class Up { kZ, kY };

  std::optional<Length> tolerance;
  std::vector<double> scanner;
  std::string unit = "auto";
  Up up = Up::kZ;
  Format format = Format::kLaz;
  std::string title = "none";
  int seed = 0;
  ReadOptions reading;
  std::optional<std::size_t> memory;
  int sample = 10'000'000;

  void declare(Parameters& p) {
    p.add("tolerance", tolerance, "none", "The smallest displacement that matters.", Range::from(0));
    p.add("scanner", scanner, 3, "Where the scanner stood, in the reference's coordinates. Overrides the file.");
    p.add("unit", unit, "The unit of all coordinates: mm, cm, m, km, in, ft or us-ft. Auto: the CRS's, or else m.");
    p.add("up", up, {"z", "y"}, "The axis that points up. Phones and game engines use y.");
    p.add("format", format, {"laz", "las", "ply", "pcd", "csv"}, "The format of the point clouds that are written.");
    p.add("title", title, "A line for the head of the report.");
    p.add("seed", seed, "Starts the random numbers.", Range::from(0));
    reading.declare(p);
    p.add_size("memory", memory, "Scans that need more are compared in tiles. Auto: three quarters of the machine's.");
    p.add("sample", sample, "A scan with more points is aligned on about this many, or on as many as `memory` holds.",
          Range::from(10'000));
  }

  /// The declared parameters, bound to this object.
  Parameters parameters();
  /// "laz"
  [[nodiscard]] std::string format_name() const;
};

/// One stage in its place in a pipeline.
struct Step {
  /// What --set and the run record call it: the stage's name, unless the pipeline gives it another.
  std::string name;
  StageTable::Entry entry;
  std::unique_ptr<Stage> stage;
  /// "file:line", for messages.
  std::string place;

  /// "stage 'icp'", with the plugin's file if it came from one.
  [[nodiscard]] std::string description() const;
  [[nodiscard]] bool is(StageKind kind) const { return stage->kind() == kind; }
  /// Whether it is a registration that does more than find a start.
  [[nodiscard]] bool fits() const { return is(StageKind::kRegistration) && !stage->contract().finds_start; }
};

struct Pipeline {
  /// Of pipeline files. It rises if a file would come to mean something else.
  static constexpr int kFormatVersion = 2;
  /// What a pipeline is run for.
  enum class Goal { kAlign, kCompare };

  Settings settings;
  /// The plugins that the pipeline names by path.
  std::vector<std::filesystem::path> plugins;
  std::vector<Step> steps;

  /// Applies "STAGE.KEY=VALUE", or "KEY=VALUE" for a setting. Throws InputError.
  void set(std::string_view assignment);
  void drop_registration();
  /// Drops what follows the last registration stage.
  void drop_measurement();

  /// Throws InputError, with the place, if a stage's parameters or its place in the chain are wrong.
  void check(Goal goal) const;

  /// How many steps come before the pose is judged: those up to the last registration, or to the first measurement.
  [[nodiscard]] std::size_t steps_before_verdict() const;
  [[nodiscard]] std::span<const Step> before_verdict() const { return std::span(steps).first(steps_before_verdict()); }
  [[nodiscard]] bool aligns() const;
  [[nodiscard]] std::vector<ExportStage*> exports() const;
  [[nodiscard]] bool measures() const;
  /// Those of the current scan's file.
  [[nodiscard]] bool reads_doubles_after_verdict() const;
};

}  // namespace stillpoint
