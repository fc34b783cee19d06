#pragma once

#include "stillpoint/registration/stable_ground.hpp"

namespace stillpoint {

struct StableIcpOptions {
  StableGroundOptions ground;
  std::filesystem::path model;
  bool scores = false;
  bool from_afar = true;
  std::string correct = "none";

  void declare(Parameters& p) {
    ground.declare(p);
    p.add("from_afar", from_afar, "Also search far from the start. Turn it off if the start is known to be right.");
    p.add("correct", correct,
          "Also fit these faults of the current scan, and undo them: any of scale, dome and strips.");
    p.add("model", model, "Also weigh the stable ground by this learned model's stable score.");
    p.add("scores", scores, "Add the stable, deformed and unreliable scores as columns.");
  }
};

/// The default registration: coarse to fine, on the largest rigid body alone.
class StableIcpStage : public WithOptions<RegistrationStage, StableIcpOptions> {
 public:
  static constexpr auto kName = "stable_icp";
  static constexpr auto kSummary =
      "Finds what stood still from the coherence of the residuals, and aligns on that alone";

  [[nodiscard]] Contract contract() const override;

 private:
  Solution solve(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
