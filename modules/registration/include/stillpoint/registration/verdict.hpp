#pragma once

#include "stillpoint/registration/stable_ground.hpp"

namespace stillpoint {

namespace keys {
/// Only if too little stood still for a result: 1 on the ground that was judged, and does not fit the pose.
inline constexpr ColumnKey<std::uint8_t> kMisfit{"misfit"};
}  // namespace keys

/// What the scans show about the pose at which the registration stages left them.
struct PoseEvidence {
  /// The last of those stages'.
  std::optional<Solution> solution;
  Pose pose = Pose::Identity();
  /// The motion that takes the scan back to where it started.
  Pose to_start = Pose::Identity();
  /// Whether the user or a series has named the ground that may have stood still.
  bool anchored = false;
  bool overlaps = false;
  /// As in Plants.
  std::string lack_of_current_surface;
  /// The share of the current scan that was near enough to be looked at.
  double probed_share = 1;
  PerScan<Eigen::Vector3d> steps;

  /// Of a fitted pose, the largest rigid body near it. Of a given one, what agrees with it as it is.
  RigidBody body;
  /// Of a given pose: the largest rigid body near it.
  std::optional<RigidBody> nearby;
  /// Of a fitted pose: the ways in which another may be as good.
  std::optional<RigidBody> rival;
  std::optional<RigidBody> fits_as_given;
  std::optional<Eigen::Vector3d> contested_direction;
  bool fits_better_elsewhere = false;
  std::optional<SuspectedWarp> warp;

  [[nodiscard]] bool is_fitted() const { return solution && !solution->is_given; }
};

/// Gives the reference the columns `stable`, `held_out` and, if there is one, `second_body`. If the last registration
/// stage found the stable ground, it is not searched for again. The current scan is not moved.
PoseEvidence gather_evidence(Survey& survey);

/// Gives an alignment its frame, pose, uncertainty, errors and verdict, from the evidence alone.
Alignment judge(const PoseEvidence& evidence, const Frame& frame);

/// Both of the above, and the ground. That keeps these of the reference's columns beside the verdict's own.
Alignment conclude_alignment(Survey& survey, std::vector<std::string> columns = {});

/// For a caller whose current scan has been moved into place already, as a PCL program's has. Without an alignment, it
/// is judged here: as a fit if it lies where one would have put it, and otherwise as given.
void adopt_for_aligned_clouds(Survey& survey, const AlignmentPtr& alignment);

}  // namespace stillpoint
