#pragma once

#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/stage/stage.hpp"

// The one ICP engine, after Section 4.4 of the three-class paper, whose equation numbers are cited here.
// Methods differ by residual, loss and policy.

namespace stillpoint {

enum class Loss { kSquared, kTrimmed, kCauchy };

/// For any options that have these four members.
template <class Options>
void declare_convergence(Parameters& p, Options& options) {
  p.add("max_iterations", options.max_iterations, "Reaching this many is a failure, not convergence.", Range::from(1));
  p.add("translation_tolerance", options.translation_tolerance,
        "Convergence needs a smaller shift of the scan's centre.");
  p.add("rotation_tolerance", options.rotation_tolerance, "auto",
        "Convergence needs a smaller turn, in degrees. Auto: translation_tolerance at the scan's radius.");
  p.add("objective_tolerance", options.objective_tolerance,
        "Convergence needs a smaller relative change of the objective.", Range::above(0));
}

struct IcpOptions {
  Residual residual = Residual::kPlane;
  Loss loss = Loss::kCauchy;
  double keep = 0.8;
  double cauchy_constant = 2.3849;
  std::optional<Length> max_distance = Length::spacings(6);
  std::optional<int> max_points;
  int max_iterations = 60;
  Length translation_tolerance = Length::spacings(0.002);
  std::optional<double> rotation_tolerance;
  double objective_tolerance = 1e-4;
  double max_condition = 1e6;

  void declare(Parameters& p) {
    p.add("residual", residual, {"point", "plane"}, "Distance to the nearest point, or to its tangent plane.");
    declare_loss(p);
    declare_iteration(p);
  }

  void declare_loss(Parameters& p) {
    p.add("loss", loss, {"squared", "trimmed", "cauchy"}, "How large residuals are weighted.");
    p.add("keep", keep, "The share of the matches, smallest residuals first, that a trimmed loss keeps.",
          Range::above(0, 1));
    p.add("cauchy_constant", cauchy_constant, "Robust standard deviations at which the Cauchy weight is one half.",
          Range::above(0));
  }

  void declare_iteration(Parameters& p) {
    p.add("max_distance", max_distance, "none", "Points farther from the reference have no match.");
    p.add("max_points", max_points, "none", "Align on an even sample of this many current points.", Range::from(6));
    declare_convergence(p, *this);
    p.add("max_condition", max_condition, "A normal matrix with a larger condition number is damped, and degenerate.",
          Range::above(1));
  }
};

/// What an iteration knows before it solves.
struct IcpState {
  int iteration;
  /// From the source as it was given.
  Pose pose;
  MotionBasis basis;
  /// One per source point.
  std::span<const Match> matches;
};

/// What makes one ICP method differ from another, beyond residual and loss. This base class is plain ICP.
class IcpPolicy {
 public:
  explicit IcpPolicy(bool on_doubted_ground = false) : on_doubted_ground_(on_doubted_ground) {}
  virtual ~IcpPolicy() = default;

  /// One match per source point, under the pose. If the target has the column `anchor`, only where that is 1.
  virtual void match(std::span<const Point> source, const Pose& pose, Epoch& target, const IcpOptions& options,
                     std::vector<Match>& matches);
  /// Sets each match's reliability, the a of Equation 11. They arrive as 1.
  virtual void weigh(const IcpState& /*state*/, std::span<float> /*reliabilities*/) {}
  /// The step to take, in the state's basis. `proposed` solves Equation 15.
  virtual Twist step(const IcpState& /*state*/, const NormalEquations& /*equations*/, const Twist& proposed) {
    return proposed;
  }

 protected:
  /// By its value in the column `anchor`.
  [[nodiscard]] bool may_match(std::uint8_t anchor) const { return anchor == 1 || (on_doubted_ground_ && anchor != 0); }

 private:
  bool on_doubted_ground_;
};

struct IcpResult {
  Solution solution;
  /// Of the last normal matrix, smallest first, in a MotionBasis.
  Twist eigenvalues = Twist::Zero();
  bool degenerate = false;
  /// The robust scale of the last residuals.
  double sigma = 0;
  std::size_t matches = 0;
  double matching_seconds = 0;
  double solving_seconds = 0;

  void record(Findings& findings) const;
};

/// Finds the pose that takes the source points onto the target. Lengths take the target's scale.
IcpResult run_icp(std::span<const Point> source, Epoch& target, const IcpOptions& options, IcpPolicy& policy,
                  const Pose& guess = Pose::Identity());

/// The points of the epoch that the options choose to align on.
std::vector<Index> icp_sample(const Epoch& epoch, const IcpOptions& options);

class IcpStage : public WithOptions<RegistrationStage, IcpOptions> {
 public:
  static constexpr auto kName = "icp";
  static constexpr auto kSummary = "Point-to-point or point-to-plane ICP, with a squared, trimmed or Cauchy loss";

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{}}; }

 private:
  Solution solve(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
