#pragma once

#if __cplusplus < 202002L
#error "Stillpoint needs C++20. In CMake, use find_package(Stillpoint) and link stillpoint::pcl."
#endif

#include <pcl/common/transforms.h>
#include <pcl/registration/registration.h>

#include "stillpoint/coarse/coarse.hpp"
#include "stillpoint/coarse/given_pose.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/pcl/shell.hpp"
#include "stillpoint/registration/icp.hpp"
#include "stillpoint/registration/stable_icp.hpp"
#include "stillpoint/registration/three_class_icp.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/search/pcl_search.hpp"

namespace stillpoint {

/// A registration stage as a pcl::Registration. The target is the reference, and the source the current scan.
///
/// The setters of the base class set the stage's parameters, with the meanings that they have in PCL's ICP. One that
/// the stage cannot follow makes `align` throw. hasConverged is false if the iterations ran out.
template <class PointSource, class PointTarget, class StageT, class Scalar = float>
class PclAlignment : public pcl::Registration<PointSource, PointTarget, Scalar>, public StageShell<StageT> {
  using Base = pcl::Registration<PointSource, PointTarget, Scalar>;

 public:
  PclAlignment() {
    this->reg_name_ = StageT::kName;
    // Only getFitnessScore searches this tree, so it is built when that is first called.
    this->setSearchMethodTarget(pcl::make_shared<PclSearch<PointTarget>>());
    this->max_iterations_ = 0;
    this->corr_dist_threshold_ = 0;
    this->inlier_threshold_ = 0;
  }

  // PCL would print an error and keep the cloud from before.
  void setInputSource(const typename Base::PointCloudSourceConstPtr& cloud) override {
    if (!cloud || cloud->empty()) throw InputError("the source cloud is empty");
    Base::setInputSource(cloud);
  }
  void setInputTarget(const typename Base::PointCloudTargetConstPtr& cloud) override {
    if (!cloud || cloud->empty()) throw InputError("the target cloud is empty");
    Base::setInputTarget(cloud);
  }

  /// Why the last run stopped, and after how many iterations.
  [[nodiscard]] const Solution& solution() const { return solution_; }
  /// Has each run judged as a pipeline would judge it. hasConverged is then true only for a pose that can be trusted.
  /// It is on for StableIcp.
  void setJudged(bool judged) { judged_ = judged; }
  [[nodiscard]] const std::optional<Verdict>& verdict() const { return verdict_; }
  /// Of the last run if that was judged, and otherwise null. The classes that measure take it through setAlignment.
  [[nodiscard]] const AlignmentPtr& alignment() const { return alignment_; }

 protected:
  void computeTransformation(typename Base::PointCloudSource& output, const typename Base::Matrix4& guess) override {
    StageT stage = stage_with_base_settings();
    if (stage.contract().corrects) throw InputError("a pcl::Registration is rigid, and cannot correct a warp");
    // Not from `output`, which lacks the sensor's origin.
    const ScanOfCloud source(*this->input_, this->indices_.get());
    Survey survey(ScanOfCloud(*this->target_).required("target"), source.required("source"));
    if constexpr (std::is_same_v<StageT, StableIcpStage> || std::is_same_v<StageT, CoarseStage>) {
      this->keep_hard_surface(survey);
      refit_normals(survey.reference);
    }
    const Eigen::Matrix4d start = guess.template cast<double>();
    if (!is_rigid(start, 1e-3)) throw InputError("the guess is not a rigid motion");
    // Made rigid first: far from the origin, the rounding of a float matrix would otherwise turn into a shift.
    survey.start_pose = Pose(survey.frame.motion_to_local(nearest_rigid(start).matrix()));
    survey.current.move(survey.start_pose);
    this->run_stage(stage, survey);

    solution_ = *survey.solution;
    alignment_ = judged_ ? std::make_shared<const Alignment>(conclude_alignment(survey)) : nullptr;
    verdict_ = judged_ ? std::optional(alignment_->verdict) : std::nullopt;
    const Eigen::Matrix4d pose = survey.frame.motion_to_file(judged_ ? alignment_->pose : survey.current.pose());
    this->final_transformation_ = pose.cast<Scalar>();
    this->converged_ = verdict_ ? verdict_->trusted() : solution_.converged;
    this->nr_iterations_ = solution_.iterations;
    if constexpr (pcl::traits::has_normal_v<PointSource>) {
      pcl::transformPointCloudWithNormals(output, output, pose);
    } else {
      pcl::transformPointCloud(output, output, pose);
    }
  }

 private:
  StageT stage_with_base_settings() const {
    // The largest rotation is given as its cosine, and the largest shift as its square.
    const double turn = std::acos(this->transformation_rotation_epsilon_) / kRadiansPerDegree;
    return this->stage_with(
        {{"setMaximumIterations", "max_iterations", this->max_iterations_ != 0,
          static_cast<double>(this->max_iterations_)},
         {"setMaxCorrespondenceDistance", "max_distance", this->corr_dist_threshold_ != 0, this->corr_dist_threshold_},
         {"setTransformationEpsilon", "translation_tolerance", this->transformation_epsilon_ != 0,
          std::sqrt(this->transformation_epsilon_)},
         {"setTransformationRotationEpsilon", "rotation_tolerance", this->transformation_rotation_epsilon_ != 0, turn},
         {"setEuclideanFitnessEpsilon", "objective_tolerance", this->euclidean_fitness_epsilon_ > 0,
          this->euclidean_fitness_epsilon_},
         {"setRANSACIterations", nullptr, this->ransac_iterations_ != 0},
         {"setRANSACOutlierRejectionThreshold", nullptr, this->inlier_threshold_ != 0},
         {"a correspondence rejector", nullptr, !this->correspondence_rejectors_.empty()},
         {"setTransformationEstimation", nullptr, this->transformation_estimation_ != nullptr},
         {"setCorrespondenceEstimation", nullptr, this->correspondence_estimation_ != nullptr},
         {"setPointRepresentation", nullptr, has_point_representation()},
         {"registerVisualizationCallback", nullptr, static_cast<bool>(this->update_visualizer_)}});
  }

  /// The base class keeps it to itself, and hands it to the tree.
  [[nodiscard]] bool has_point_representation() const {
    const auto& representation = *this->tree_->getPointRepresentation();
    return typeid(representation) != typeid(pcl::DefaultPointRepresentation<PointTarget>);
  }

  AlignmentPtr alignment_;
  Solution solution_;
  bool judged_ = std::is_same_v<StageT, StableIcpStage>;
  std::optional<Verdict> verdict_;
};

template <class PointSource, class PointTarget = PointSource, class Scalar = float>
using IterativeClosestPoint = PclAlignment<PointSource, PointTarget, IcpStage, Scalar>;
template <class PointSource, class PointTarget = PointSource, class Scalar = float>
using StableIcp = PclAlignment<PointSource, PointTarget, StableIcpStage, Scalar>;
template <class PointSource, class PointTarget = PointSource, class Scalar = float>
using ThreeClassIcp = PclAlignment<PointSource, PointTarget, ThreeClassIcpStage, Scalar>;
template <class PointSource, class PointTarget = PointSource, class Scalar = float>
using CoarseAlignment = PclAlignment<PointSource, PointTarget, CoarseStage, Scalar>;
template <class PointSource, class PointTarget = PointSource, class Scalar = float>
using GivenPose = PclAlignment<PointSource, PointTarget, PoseStage, Scalar>;

}  // namespace stillpoint
