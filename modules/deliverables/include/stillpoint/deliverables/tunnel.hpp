#pragma once

#include "stillpoint/deliverables/table_stage.hpp"

// Tunnels. docs/tunnels.md describes the axis, the angles and the tables.

namespace stillpoint {

struct TunnelOptions {
  std::filesystem::path axis;
  std::optional<double> start;
  bool recognise = true;

  void declare(Parameters& p) {
    p.add("axis", axis, "The axis, along which the chainage grows: a line in a vector file, or a table of points.");
    p.add("start", start, "auto",
          "The chainage of the axis' first point, or else of the scan's start. Auto: the table's, or else 0.", Range{});
    p.add("recognise", recognise, "Without an axis, look whether the reference is a tunnel.");
  }
};

/// Follows the lining, and turns the normals inwards. Its findings have the centre line, for the two stages below.
class TunnelStage : public WithOptions<SurfaceStage, TunnelOptions> {
 public:
  static constexpr auto kName = "tunnel";
  static constexpr auto kSummary = "Finds a tunnel's centre line, and makes inwards positive";

  /// Without `scans`: the centre line is the reference's.
  void declare(Parameters& parameters) override { options.declare(parameters); }
  [[nodiscard]] Contract contract() const override;
  void run(Survey& survey, Findings& findings) override;

 private:
  void apply(Epoch& /*epoch*/, const Frame& /*frame*/, const Scale& /*scale*/, Findings& /*findings*/) override {}
};

inline constexpr ColumnKey<float> kChainage{"chainage"};
inline constexpr ColumnKey<float> kAngle{"angle"};

class ChainageStage : public ChangeStage {
 public:
  static constexpr auto kName = "chainage";
  static constexpr auto kSummary = "In a tunnel, gives each point its chainage and its angle from the crown";

  void declare(Parameters& /*parameters*/) override {}
  /// Other sites do not get its columns, so no stage can count on them.
  [[nodiscard]] Contract contract() const override { return {{keys::kStable}, {}, Reads{}}; }
  void run(Survey& survey, Findings& findings) override;
};

struct ConvergenceOptions {
  std::string file = "convergence";
  std::optional<Length> interval;
  std::vector<double> sections;

  void declare(Parameters& p) {
    p.add("file", file, "The name of the two files, without .csv and -sections.csv.");
    p.add("interval", interval, "auto",
          "Between the table's rows. Auto: a tenth of the width, rounded up to 1, 2 or 5 times a power of ten.");
    p.add("sections", sections, 0,
          "The chainages of the cross-sections. Otherwise one in each third, where it moved most.");
  }
};

class ConvergenceStage : public WithOptions<TableStage, ConvergenceOptions> {
 public:
  static constexpr auto kName = "convergence";
  static constexpr auto kSummary = "In a tunnel, writes crown, springlines and convergence per interval, and sections";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override {
    return {options.file + ".csv", options.file + "-sections.csv"};
  }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
