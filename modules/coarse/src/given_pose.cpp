#include "stillpoint/coarse/given_pose.hpp"

#include "sketch.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/matrix.hpp"

namespace stillpoint {

Contract PoseStage::contract() const {
  if (options.file.empty()) throw InputError("'file' must name the matrix file");
  return {.reads = Reads{}, .finds_start = true};
}

Solution PoseStage::solve(Survey& survey, Findings& findings) {
  const Eigen::Affine3d given(survey.frame.motion_to_local(read_matrix(options.file)));
  // On the squares of the singular values. Admits three decimals, and I + skew for turns of up to 4 degrees.
  constexpr double kRounding = 5e-3;
  if (!is_rigid(given.matrix(), kRounding)) {
    throw InputError("{}: the matrix is not a rigid motion: it scales, shears or mirrors", options.file.string());
  }

  // The correction turns the scan about its own middle. About the files' origin, it could move a site by kilometres.
  const Pose undo = survey.current.pose().inverse();
  const std::vector<Eigen::Vector3d> sample = coarse::exact_sample(survey.current, 4096);
  const Eigen::Vector3d site = undo * median_point(sample);
  Pose pose = nearest_rigid(given.matrix());
  pose.translation() = given * site - pose.linear() * site;

  double correction = 0;
  for (const Eigen::Vector3d& point : sample) {
    correction = std::max(correction, (pose * (undo * point) - given * (undo * point)).norm());
  }
  findings.record("largest_correction", correction);
  return {.motion = pose * undo,
          .converged = true,
          .termination = "the pose was given",
          .is_start = true,
          .is_given = true};
}

}  // namespace stillpoint
