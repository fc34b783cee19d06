#pragma once

#include "stillpoint/deliverables/table_stage.hpp"

// The inventory of what fell from a face. docs/rockfall.md describes it.

namespace stillpoint {

/// The number of events of a volume V or more is `count` (V / `complete_from`) ^ -`exponent`.
struct PowerLaw {
  /// With fewer events, the exponent is uncertain by more than half of itself.
  static constexpr std::size_t kFewestEvents = 10;

  double exponent = 0;
  /// At 95 %.
  double exponent_uncertainty = 0;
  double complete_from = 0;
  std::size_t count = 0;

  /// The exponent by maximum likelihood, from the volume on which the law fits best by the Kolmogorov-Smirnov distance
  /// (Clauset, Shalizi and Newman 2009). Nothing if there are too few different volumes.
  static std::optional<PowerLaw> fit(std::vector<double> volumes);
};

struct RockfallOptions {
  enum class When { kAuto, kAlways, kNever };

  std::string file = "rockfall.csv";
  When when = When::kAuto;
  double steep = 45;

  void declare(Parameters& p) {
    p.add("file", file, "The name of the file that is written.");
    p.add("when", when, {"auto", "always", "never"},
          "Auto: if the site is a rough, steep face that has lost material.");
    p.add("steep", steep, "In degrees. Steeper ground is the face.", Range::from(0, 90));
  }
};

class RockfallStage : public WithOptions<TableStage, RockfallOptions> {
 public:
  static constexpr auto kName = "rockfall";
  static constexpr auto kSummary = "On a cliff, lists losses and deposits with their sizes, and fits their frequency";

  [[nodiscard]] Contract contract() const override;
  [[nodiscard]] std::vector<std::string> files() const override { return {options.file}; }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
