#pragma once

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

struct CoarseOptions {
  enum class When { kNeeded, kAlways };

  When when = When::kNeeded;

  void declare(Parameters& p) {
    p.add("when", when, {"needed", "always"},
          "Needed: keep the given pose if part of the scan bears it out. Always: search, and take the best fit.");
  }
};

/// Records its `outcome`: "kept" the given pose, "settled" from it, "found" another, or found "none" that convinces.
class CoarseStage : public WithOptions<RegistrationStage, CoarseOptions> {
 public:
  static constexpr auto kName = "coarse";
  static constexpr auto kSummary = "Finds a starting pose from any position, by FPFH and RANSAC";

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{}, .finds_start = true}; }

 private:
  Solution solve(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
