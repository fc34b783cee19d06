#pragma once

#include <fmt/format.h>
#include <pcl/point_types.h>
#include <pcl/registration/registration.h>

#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/stage/plugin_manifest.hpp"

namespace stillpoint {

/// Makes a stage of any pcl::Registration subclass. Derive from it, name the stage, and override `declare_more` and
/// `configure` for the method's own settings, and `describe_clouds` if it needs features of the clouds.
///
/// The method sees both clouds centred and scaled to a radius of 1, so that its floats and its built-in constants act
/// alike on every site and in every unit. Pass each length through `scaled`. Point types with normals get them.
template <class Method>
class PclRegistration : public RegistrationStage {
  /// FPCS, K-FPCS, SAC-IA and the prerejective sampler try random poses and keep the best. They count no iterations,
  /// and need far more tries than ICP needs steps.
  static constexpr bool kSamples = requires(Method method) { method.setNumberOfSamples(3); };
  /// NDT calls it convergence if it finds nothing to match, and so takes no step.
  static constexpr bool kMustStep = requires(Method method) { method.getFinalNumIteration(); };
  /// SAC-IA compares its limit with squared distances.
  static constexpr bool kTakesSquares = requires(Method method) { method.getErrorFunction(); };

 public:
  Length max_distance = Length::spacings(6);
  int max_iterations = kSamples ? Method().getMaximumIterations() : 60;

  void declare(Parameters& parameters) final {
    parameters.add("max_distance", max_distance, "Points farther from the reference have no match.");
    parameters.add("max_iterations", max_iterations,
                   kSamples ? "Random samples to try. With 0, FPCS and K-FPCS choose."
                            : "Reaching this many is a failure, not convergence.",
                   Range::from(kSamples ? 0 : 1));
    declare_more(parameters);
  }

 protected:
  virtual void declare_more(Parameters& /*parameters*/) {}
  virtual void configure(Method& /*method*/) {}
  /// Called after `configure`, when `getInputSource` and `getInputTarget` give the clouds that the method will see: the
  /// place to hand it features, normals or covariances, point for point.
  virtual void describe_clouds(Method& /*method*/) {}
  /// The length among the clouds that the method sees.
  [[nodiscard]] double scaled(const Length& length) const { return length.in(scale_) / basis_.radius; }

 private:
  template <class Source, class Target, class Scalar>
  static pcl::Registration<Source, Target, Scalar>* base_of(const pcl::Registration<Source, Target, Scalar>*);
  /// Subclasses hide some of its names.
  using Base = std::remove_pointer_t<decltype(base_of(static_cast<Method*>(nullptr)))>;

  /// PCL calls running out of iterations convergence, and shows the count to subclasses alone.
  struct Counted : Method {
    [[nodiscard]] int iterations() const { return this->Base::nr_iterations_; }
  };

  template <class Cloud>
  typename Cloud::Ptr to_cloud(Epoch& epoch) const {
    constexpr bool kHasNormals = pcl::traits::has_normal_v<typename Cloud::PointType>;
    if constexpr (kHasNormals) ensure_normals(epoch);
    auto cloud = pcl::make_shared<Cloud>();
    for (Index i = 0; i < epoch.size(); ++i) {
      typename Cloud::PointType point;
      point.getVector3fMap() =
          ((epoch.points()[i].cast<double>() - basis_.pivot) / basis_.radius).template cast<float>();
      if constexpr (kHasNormals) {
        if (epoch.normals[i].hasNaN()) continue;
        point.getNormalVector3fMap() = epoch.normals[i];
      }
      cloud->push_back(point);
    }
    return cloud;
  }

  Solution solve(Survey& survey, Findings& /*findings*/) final {
    scale_ = survey.reference.scale();
    basis_ = MotionBasis::around(survey.reference.points());
    const auto source = to_cloud<typename Base::PointCloudSource>(survey.current);
    const auto target = to_cloud<typename Base::PointCloudTarget>(survey.reference);
    // With fewer, GICP prints an error and goes on without its covariances.
    constexpr std::size_t kFewestPoints = 20;
    if (std::min(source->size(), target->size()) < kFewestPoints) {
      return {.termination = fmt::format("a scan has fewer than {} points", kFewestPoints)};
    }

    Counted method;
    method.setMaxCorrespondenceDistance(std::pow(scaled(max_distance), kTakesSquares ? 2 : 1));
    method.setMaximumIterations(max_iterations);
    configure(method);
    method.setInputSource(source);
    method.setInputTarget(target);
    describe_clouds(method);
    typename Base::PointCloudSource moved;
    method.align(moved);

    const Eigen::Affine3d to_method = Eigen::Scaling(1 / basis_.radius) * Eigen::Translation3d(-basis_.pivot);
    const bool succeeded = method.hasConverged() && (!kMustStep || method.iterations() > 0);
    const bool ran_out = !kSamples && method.iterations() >= max_iterations;
    Solution solution{.converged = succeeded && !ran_out,
                      .termination = succeeded ? "it converged" : "PCL reports a failure",
                      .iterations = method.iterations(),
                      .is_start = kSamples};
    solution.motion.matrix() =
        to_method.inverse().matrix() * method.getFinalTransformation().template cast<double>() * to_method.matrix();
    if (ran_out) solution.termination = ran_out_of_iterations(max_iterations);
    return solution;
  }

  Scale scale_;
  MotionBasis basis_;
};

}  // namespace stillpoint
