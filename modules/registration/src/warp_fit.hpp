#pragma once

#include <Eigen/Core>

#include "patches.hpp"
#include "stillpoint/registration/corrections.hpp"
#include "stillpoint/registration/stable_ground.hpp"

namespace stillpoint {

/// A value and its standard deviation.
struct Estimate {
  double value = 0;
  double deviation = 0;
};

/// What a fitted warp does to the scan.
struct WarpSizes {
  struct Strip {
    Eigen::Vector3d name;
    /// Of its middle, against the largest strip, along the reference's axes.
    Eigen::Vector3d shift;
    /// The root mean square of its motion along the normals.
    Estimate offset;
  };

  /// The factors that the scan is multiplied by, less 1. Nothing if the surface cannot show a scale.
  std::optional<Estimate> plan_scale;
  std::optional<Estimate> height_scale;
  /// How far the correction raises the place that it moves most, against the middle.
  std::optional<Estimate> dome;
  /// Those with a motion of their own.
  std::vector<Strip> strips;
  /// The root mean square along the normals of what the scale and the dome do.
  double effect_of_scale = 0;
  double effect_of_dome = 0;
};

/// Fits a warp together with the pose, by Gauss-Newton steps on a copy of the probes. All unknowns are lengths, as in a
/// MotionBasis, and act along the axes of the current scan's file.
class WarpFit {
 public:
  /// Starts without a warp, from that motion of the current scan.
  WarpFit(Survey& survey, const Probes& probes, const StableGroundOptions& options, const Corrections& wanted,
          const Pose& motion);

  /// One step on all probes, which lets go of the areas that disagree with the rest. Returns whether it was negligible.
  bool step_robustly();
  /// One step on the stable ground of a body that was found on these probes, and from its motion.
  bool step_on(const RigidBody& body);

  /// Per probe: the mean residual of its patch, in deviations. NaN where there is none. The first is of the scan as
  /// it lay, and the second is what the last step is expected to leave.
  [[nodiscard]] std::vector<float> first_scores(double correlated) const { return scores(first_, correlated); }
  [[nodiscard]] std::vector<float> scores(double correlated) const { return scores(means_, correlated); }

  [[nodiscard]] const Warp& warp() const { return warp_; }
  [[nodiscard]] const Pose& motion() const { return motion_; }
  /// Under the warp, and without the motion.
  [[nodiscard]] const std::shared_ptr<Probes>& probes() const { return probes_; }
  [[nodiscard]] WarpSizes sizes() const;
  /// Per probe: what the warp's uncertainty adds to the variance of a rigid pose along the normal. NaN without a match.
  [[nodiscard]] std::vector<float> added_variances() const;

 private:
  // The unknowns: the pose, a scale of everything, a further one of heights, the dome, and six for each strip.
  static constexpr int kScale = 6;
  static constexpr int kHeights = 7;
  static constexpr int kDome = 8;
  static constexpr int kShared = 11;
  using Row = Eigen::Matrix<double, kShared, 1>;

  /// A probe where it meets the reference.
  struct Contact {
    Point offset;
    Point normal;
    float tilt_variance = 0;
    /// Its residual's change per unit of each unknown that all strips share.
    Row row = Row::Zero();
  };
  struct Mean {
    float residual = kUnknown;
    float variance = 0;
  };
  struct Equations;

  void choose_strips();
  [[nodiscard]] Row row_at(const Point& offset, const Point& direction) const;
  /// Where the unknowns of the probe's strip begin, or 0 if it has none.
  [[nodiscard]] Eigen::Index strip_column(Index probe) const;
  [[nodiscard]] double effect(Index probe, const Eigen::VectorXd& amounts) const;
  [[nodiscard]] double variance(Index probe, const Row& shared, const Twist& of_strip) const;

  void observe();
  void average(const Eigen::VectorXd& step);
  [[nodiscard]] static std::vector<float> scores(std::span<const Mean> means, double correlated);
  [[nodiscard]] Equations equations(Index begin, Index end, const Eigen::VectorXd& step) const;
  void hold_free_unknowns();
  [[nodiscard]] Eigen::VectorXd solve();
  bool take(const Eigen::VectorXd& step);
  void place_probes();

  Survey& survey_;
  const StableGroundOptions& options_;
  Corrections wanted_;
  std::shared_ptr<Probes> probes_;
  /// The probes as the file has them.
  std::vector<Eigen::Vector3d> in_file_;
  std::vector<std::uint16_t> strip_of_;
  /// For each strip, as `strip_column` gives it.
  std::vector<Eigen::Index> columns_;
  MotionBasis basis_;
  Eigen::Vector3d up_;
  /// Its rows are two directions across the dome, and its axis.
  Eigen::Matrix3d dome_axes_;

  Pose motion_;
  Warp warp_;
  /// Of the warp so far. Those of the pose stay 0, since the motion takes them up.
  Eigen::VectorXd amounts_;

  std::optional<Patches> patches_;
  std::vector<Contact> contacts_;
  std::vector<Mean> means_;
  std::vector<Mean> first_;
  std::vector<float> weights_;
  /// Projects onto what the surface cannot show, or was not asked for.
  Eigen::MatrixXd held_;
  Eigen::MatrixXd covariance_;
  Matrix6d rigid_covariance_ = Matrix6d::Zero();
};

}  // namespace stillpoint
