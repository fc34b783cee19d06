#pragma once

#include <array>
#include <filesystem>
#include <memory>
#include <optional>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/stage/findings.hpp"
#include "stillpoint/stage/frame.hpp"
#include "stillpoint/stage/site_context.hpp"
#include "stillpoint/stage/warp.hpp"

namespace stillpoint {

/// Something that each scan has: first the reference's, then the current one's.
template <class T>
using PerScan = std::array<T, 2>;

/// What a registration stage returns.
struct Solution {
  /// Takes the current scan from where the stage found it onto the reference.
  Pose motion = Pose::Identity();
  bool converged = false;
  /// Why the solver stopped, as a clause: "it ran out of iterations".
  std::string termination;
  int iterations = 0;
  /// The pose is a starting point for later stages, as a given matrix or a coarse search is, and not a fit.
  bool is_start = false;
  /// The user vouches for the pose, so the verdict takes it as it takes scans that are not aligned at all.
  bool is_given = false;
};

/// The termination of a solver that reached its limit, which is never convergence.
std::string ran_out_of_iterations(int limit);

/// Whether a pose can be trusted. It is judged from the scans alone, in the same way whichever stage found it.
struct Verdict {
  enum class Kind { kAccepted, kPartial, kAmbiguous, kRefused };

  Kind kind = Kind::kAccepted;
  /// Sentences: what is wrong, and what to do next.
  std::vector<std::string> reasons;
  Findings figures;

  [[nodiscard]] bool trusted() const { return kind == Kind::kAccepted || kind == Kind::kPartial; }
  [[nodiscard]] const char* word() const;
};

/// How well a pose is known.
struct PoseUncertainty {
  /// In the frame.
  Eigen::Vector3d pivot = Eigen::Vector3d::Zero();
  /// Of a turn about the pivot in radians, and then a shift. Zero if the pose was given, and along free directions.
  Matrix6d covariance = Matrix6d::Zero();
  /// The same for the free directions alone: how far the scans may be apart along what the surface cannot show.
  Matrix6d doubt = Matrix6d::Zero();
};

/// Standard deviations on stable ground, of both scans together.
struct GroundErrors {
  double noise = 0;
  /// Of the error that does not average out.
  double correlated = 0;
  /// The steps in which each file stores its x, y and z, or 0.
  PerScan<Eigen::Vector3d> steps{Eigen::Vector3d::Zero(), Eigen::Vector3d::Zero()};
};

/// All that is known of how two scans fit together. `align` makes it, and after that it never changes: whatever
/// measures, be it on whole scans, on one tile, in a series or in a PCL class, goes by this alone.
struct Alignment {
  /// Of its file.
  static constexpr int kFormatVersion = 2;

  Frame frame;
  Conversion conversion;
  Warp warp;
  /// Takes the converted and corrected current scan onto the reference, in the frame.
  Pose pose = Pose::Identity();
  PoseUncertainty uncertainty;
  GroundErrors errors;
  Verdict verdict;
  /// The last registration stage's, if there was one.
  std::optional<Solution> solution;

  /// Points from all over the reference, in its file's coordinates. Their attributes are their normals, and the columns
  /// that the registration gave them: `stable` and `held_out` above all.
  std::shared_ptr<const Scan> ground = std::make_shared<Scan>();
  /// Of the whole scans before any filter, also where a sample was aligned in their place.
  PerScan<double> spacing{};
  std::size_t reference_points = 0;
  /// What the stages must share between the parts of a site. Nothing until `settle_figures` has measured them.
  std::optional<PerScan<SiteFigures>> figures;

  /// The steps that led here, with the verdict last.
  std::vector<StepRecord> steps;

  /// Takes the current scan's file onto the reference's, with its change of unit and of scale. A reprojection must be
  /// done first, and no matrix holds a dome or strips.
  [[nodiscard]] Eigen::Matrix4d transform() const;
  /// These hold in a frame with another origin.
  [[nodiscard]] Pose pose_in(const Frame& other) const;
  [[nodiscard]] PoseUncertainty uncertainty_in(const Frame& other) const;
};

using AlignmentPtr = std::shared_ptr<const Alignment>;

/// The file is CBOR, and holds every number exactly. Both throw InputError.
void write_alignment(const Alignment& alignment, const std::filesystem::path& file);
AlignmentPtr read_alignment(const std::filesystem::path& file);

}  // namespace stillpoint
