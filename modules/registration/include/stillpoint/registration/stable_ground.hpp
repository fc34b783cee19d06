#pragma once

#include <memory>

#include "stillpoint/registration/corrections.hpp"
#include "stillpoint/registration/free_directions.hpp"
#include "stillpoint/registration/icp.hpp"
#include "stillpoint/reliability/class_scores.hpp"

// Finding what stood still. docs/method.md explains the steps.

namespace stillpoint {

struct Probes;

struct StableGroundOptions {
  int max_points = 30000;
  bool warped = false;
  double seed_sigmas = 4;
  double grow_sigmas = 1.5;
  std::optional<Length> max_distance;
  int max_iterations = 60;
  Length translation_tolerance = Length::spacings(0.001);
  std::optional<double> rotation_tolerance;
  double objective_tolerance = 1e-3;

  void declare(Parameters& p) {
    p.add("max_points", max_points, "Align on a sample of about this many current points.", Range::from(100));
    p.add("warped", warped,
          "The scans are warped as a whole, as the sweeps of a moving platform are. Align on all of them, and take a "
          "misfit of up to 7.5 times the noise for error. That hides real movement of that size.");
    p.add("seed_sigmas", seed_sigmas, "A patch that is this many deviations off starts a changed area.",
          Range::above(0));
    p.add("grow_sigmas", grow_sigmas, "The area grows over the patches that are this many off.", Range::above(0));
    p.add("max_distance", max_distance, "auto",
          "Points farther from the reference have no match. Auto: a fifth of its radius, and twice that at first.");
    declare_convergence(p, *this);
  }
};

/// One rigid body, and the pose that takes the current scan's part of it onto the reference's.
struct RigidBody {
  /// Its motion starts from where the current scan is.
  Solution solution;
  /// Per probe: a MatchClass, in which stable means part of this body.
  std::vector<MatchClass> classes;
  /// Per probe, under the solution.
  std::vector<Match> matches;
  /// Of each match's normal, from noise.
  std::vector<float> tilt_variances;
  /// By how many deviations the patch around each probe is off. NaN where there is none.
  std::vector<float> scores;

  /// Shares of all probes: those that have a match, that lie well inside this body, and that agree with it.
  double overlap = 0;
  double share = 0;
  double agreement = 0;
  /// Those on ground that the anchor doubts.
  double doubted = 0;
  /// Deviations: of the two scans' points together, and of the error that does not average out.
  double noise = 0;
  double correlated = 0;
  /// Whether the latter was chosen, and not widened until the body fitted.
  bool has_given_allowance = false;
  /// The bound on it.
  double most_correlated = 0;

  MotionBasis basis;
  FreeDirections free;
  /// Of the pose, in the basis. Zero along the free directions.
  Matrix6d covariance = Matrix6d::Zero();
  /// How far the scans are apart along those, by the surface outside the body that faces them. 0 if none does.
  double free_offset = 0;

  /// Of the probes that are stable or deformed, the share that lies well inside this body. The others were held out,
  /// unreliable or outside the user's areas.
  [[nodiscard]] double stable_share() const { return share / judged_share(); }
  [[nodiscard]] double judged_share() const;
  /// For choosing between bodies that were found from different starts.
  [[nodiscard]] double merit() const { return solution.converged ? agreement : 0; }
  /// Of one point's residual.
  [[nodiscard]] double deviation() const { return std::hypot(noise, correlated); }
  /// Whether the residuals have a peak of their own. If not, the allowance for errors is at its bound, and some share
  /// of any surface would fit by chance.
  [[nodiscard]] bool has_peak() const { return correlated < 0.95 * most_correlated; }
  /// With more of a correlated error, ground agrees by chance, or as a compromise between two bodies.
  [[nodiscard]] double sharp_allowance() const { return std::min(correlated, noise / 2); }
  /// The stable share that is more than chance.
  [[nodiscard]] double least_share() const;
  /// Whether it is too large to agree with some pose by chance.
  [[nodiscard]] bool is_substantial() const;
  /// How far another motion than the solution's puts this body off its surface: the root mean square along the normals.
  [[nodiscard]] double misfit_under(const Pose& motion) const { return difference_under(motion, true); }
  /// The same over all that has a match, or over this body alone.
  [[nodiscard]] double difference_under(const Pose& motion, bool body_only) const;
};

/// In the column `anchor`: ground that a series has seen creep, though not yet so far that a pair of scans could tell
/// which part moved. It does not carry the pose, but may still be a rival, or the part that fits as given.
inline constexpr std::uint8_t kDoubted = 2;

/// Looks for rigid bodies among a sample of the current scan, its probes.
/// If the reference has the column `anchor`, only the points with a 1 in it count.
class RigidBodyFinder {
 public:
  /// The probes stay with the survey until `forget`. Without options, it takes those of the finder before it.
  RigidBodyFinder(Survey& survey, const StableGroundOptions& options);
  explicit RigidBodyFinder(Survey& survey);
  void forget();

  [[nodiscard]] std::span<const Point> probes() const;
  /// The steps in which the two files store their coordinates.
  [[nodiscard]] PerScan<Eigen::Vector3d> steps() const;
  /// The share of the current scan that the probes were drawn from.
  [[nodiscard]] double probed_share() const;

  /// The largest body, coarse to fine. `trust` is empty, or multiplies each probe's weight.
  RigidBody largest(std::span<const float> trust = {});
  /// The largest body near the given motion, among the probes with a 1, or among all if there are no flags.
  RigidBody near(const Pose& motion, std::span<const std::uint8_t> among = {}, std::span<const float> trust = {});
  /// Notes the body that the current scan is about to be moved by, and what speaks against that.
  void remember(const RigidBody& body, std::optional<RigidBody> fits_as_given);
  /// The largest body near the current scan's pose. It is the one that was remembered, if the scan was moved by that.
  RigidBody at_pose();
  /// The same for the part that fits where the files put it, against that body.
  std::optional<RigidBody> part_as_given(const RigidBody& body);
  /// What agrees with the motion as it is, within the noise and that correlated error.
  RigidBody in_place(const Pose& motion, double correlated, bool takes_held_out = false);
  /// Leaves in the body only the areas that are too wide and too sharply bounded to agree by chance, and returns their
  /// share of all probes. Against another body, they must also fit clearly better than they do under its pose.
  double keep_real_parts(RigidBody& body, const RigidBody* against = nullptr) const;
  /// The frame that the files came in is evidence. This is the surface that fits under that motion though the body's
  /// pose says that it moved, if there is any that chance does not explain.
  std::optional<RigidBody> part_that_fits(const Pose& given, const RigidBody& body);
  /// A robust ICP of the same probes, to get near.
  Pose approach(const Pose& motion, std::span<const std::uint8_t> among = {});

  /// Fits those parts of a warp along with the pose, gives the current scan the warp and the reference `warp_variance`,
  /// and returns the largest body of the corrected scan. `stood_still` says that the files' frame vouches for the rigid
  /// body. `fits_as_given` is left with what fits in that frame and is no part of the result.
  RigidBody correct(const Corrections& wanted, const RigidBody& rigid, bool stood_still,
                    std::optional<RigidBody>& fits_as_given, Findings& findings);
  /// A warp under which whole areas that moved against the body agree with it, while the body fits no worse.
  [[nodiscard]] std::optional<SuspectedWarp> warp_that_explains(const RigidBody& body) const;

  /// The classes of the probes, carried over to the reference points beside them. Unreliable where there is none.
  [[nodiscard]] std::vector<MatchClass> classes_on_reference(const RigidBody& body) const;

 private:
  Survey& survey_;
  StableGroundOptions options_;
  std::shared_ptr<Probes> probes_;
};

/// The measured points that the verdict's column `stable` marks: those that were held out, or the others.
std::vector<Index> measured_stable_ground(const Epoch& reference, bool held_out);

}  // namespace stillpoint
