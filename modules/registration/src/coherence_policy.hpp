#pragma once

#include "patch_table.hpp"
#include "stillpoint/registration/icp.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "surface_matcher.hpp"

namespace stillpoint {

/// The reliability model that needs no training: a match is stable if the residuals around it cohere with the largest
/// consensus, deformed if they cohere against it, and unreliable if it stands alone.
class CoherencePolicy : public IcpPolicy {
 public:
  struct Task {
    /// Empty, or one entry per probe.
    std::span<const std::uint8_t> among;
    std::span<const float> trust;
    /// If it is given, it is not measured.
    std::optional<double> correlated;
    /// Whether to look for other peaks than the nearest.
    bool searches = true;
    /// For a test that fits nothing. The holes would cut a narrow strip into pieces.
    bool takes_held_out = false;
  };

  CoherencePolicy(const Probes& probes, Survey& survey, const StableGroundOptions& options, const Task& task);

  void match(std::span<const Point> source, const Pose& pose, Epoch& target, const IcpOptions& options,
             std::vector<Match>& matches) override;
  void weigh(const IcpState& state, std::span<float> reliabilities) override;
  Twist step(const IcpState& state, const NormalEquations& equations, const Twist& proposed) override;

  /// Classifies the probes under the solution, without moving them, and describes what is stable.
  RigidBody describe(const Solution& solution);
  /// After which the policy is of no more use.
  SurfaceMatches take_matches() { return matcher_.take(); }

 private:
  const Patches& observe(const IcpState& state);
  [[nodiscard]] FreeDirections free_directions(const IcpState& state, const Patches& patches, bool stable_only) const;
  void measure_correlated(const Patches& patches, const PatchTable& sample, const Twist& step);
  /// Sets the classes, and returns the number of probes that stay stable after the changed areas are widened. Disorder
  /// counts only at the final pose, since a misalignment causes it too.
  std::size_t classify(const Patches& patches, std::span<const Match> matches, const Twist& step,
                       float most_disorder = kUnbounded);
  [[nodiscard]] float weight(const Patches& patches, Index probe) const;
  [[nodiscard]] NormalEquations stable_equations(const Patches& patches, Index begin, Index end) const;
  [[nodiscard]] double free_offset(const RigidBody& body) const;
  [[nodiscard]] Matrix6d covariance(const Patches& patches) const;

  const Probes& probes_;
  Survey& survey_;
  const StableGroundOptions& options_;
  Task task_;
  SurfaceMatcher matcher_;

  std::optional<Patches> patches_;
  Pose observed_at_ = Pose::Identity();
  std::vector<MatchClass> classes_;
  std::vector<float> scores_;
  std::vector<float> weights_;
  FreeDirections free_;
  double correlated_ = 0;
  /// The last step's length, in spacings.
  double last_step_ = HUGE_VAL;
  int calm_iterations_ = 0;
};

}  // namespace stillpoint
