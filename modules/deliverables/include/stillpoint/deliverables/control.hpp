#pragma once

#include "stillpoint/deliverables/table_stage.hpp"

// Control: named points that stood still, and the sphere targets at them. docs/points.md describes it.

namespace stillpoint {

/// What the stages that read a table of control points share.
struct ControlPoints {
  std::filesystem::path table;
  Length search = Length::millimetres(300);

  void declare_table(Parameters& p) {
    p.add("table", table, "The points that stood still: name, x, y, z, and perhaps a sphere's radius or diameter.");
    p.add("search", search, "How far from its point a sphere's centre may be, and how large its radius.");
  }
};

struct StablePointOptions : ControlPoints {
  std::optional<Length> radius;

  void declare(Parameters& p) {
    declare_table(p);
    p.add("radius", radius, "auto", "Of the surface around a point. Auto: what holds a hundredth of the scan.");
  }
};

/// Adds the surface around each point that has no sphere to the column `anchor`.
class StablePointStage : public WithOptions<SurfaceStage, StablePointOptions> {
 public:
  static constexpr auto kName = "stable_points";
  static constexpr auto kSummary = "Names ground that stood still, by a table of points";

  /// Without `scans`: anchors lie on the reference.
  void declare(Parameters& parameters) override { options.declare(parameters); }
  [[nodiscard]] Contract contract() const override;
  void run(Survey& survey, Findings& findings) override;

 private:
  void apply(Epoch& /*epoch*/, const Frame& /*frame*/, const Scale& /*scale*/, Findings& /*findings*/) override {}
};

struct ControlOptions : ControlPoints {
  Length centring = Length::millimetres(0.3);

  void declare(Parameters& p) {
    declare_table(p);
    p.add("centring", centring, "How well a sphere is put back in its place: the deviation along each axis.");
  }
};

/// Follows a registration on the surface, which has brought the targets near. Its findings have their residuals.
class ControlStage : public WithOptions<RegistrationStage, ControlOptions> {
 public:
  static constexpr auto kName = "control";
  static constexpr auto kSummary = "Finds sphere targets in both scans, and aligns on their centres";

  [[nodiscard]] Contract contract() const override;

 private:
  Solution solve(Survey& survey, Findings& findings) override;
};

struct ControlTableOptions {
  std::string file = "control.csv";

  void declare(Parameters& p) { p.add("file", file, "The name of the file that is written."); }
};

class ControlTableStage : public WithOptions<TableStage, ControlTableOptions> {
 public:
  static constexpr auto kName = "control_table";
  static constexpr auto kSummary = "Writes the residuals that the stage control has found";

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{}}; }
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file}; }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
