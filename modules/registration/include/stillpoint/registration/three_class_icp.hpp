#pragma once

#include "stillpoint/registration/icp.hpp"
#include "stillpoint/reliability/model.hpp"

namespace stillpoint {

struct ThreeClassOptions {
  enum class Weighting { kSoft, kHard, kNone };

  ModelOptions classifier;
  Weighting weighting = Weighting::kSoft;
  double gamma = 1;
  double min_weight = 0.05;
  IcpOptions icp;

  void declare(Parameters& p) {
    classifier.declare(p);
    p.add("weighting", weighting, {"soft", "hard", "none"},
          "By the stable score (Equation 10); only matches whose stable score is above one half; or not at all.");
    p.add("gamma", gamma, "The power to which the stable score is raised.", Range::above(0));
    p.add("min_weight", min_weight, "The least soft weight (a_min).", Range::above(0, 1));
    icp.declare_loss(p);
    icp.declare_iteration(p);
  }
};

/// Algorithm 1 of the three-class paper: point-to-plane ICP whose matches a classifier weighs in every iteration.
/// While the gate is closed, it is the same ICP without the weights.
class ThreeClassIcpStage : public WithOptions<RegistrationStage, ThreeClassOptions> {
 public:
  static constexpr auto kName = "three_class_icp";
  static constexpr auto kSummary =
      "ICP weighted by a learned stable / deformed / unreliable classifier, or a binary one";

  [[nodiscard]] Contract contract() const override;

 private:
  Solution solve(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
