// PCL's methods that try random poses. The tests give them two copies of the same points.

#include <pcl/features/fpfh.h>
#include <pcl/registration/ia_kfpcs.h>
#include <pcl/registration/ia_ransac.h>
#include <pcl/registration/sample_consensus_prerejective.h>

#include "stillpoint/plugin/pcl_registration.hpp"

namespace {

using Point = pcl::PointNormal;
using Feature = pcl::FPFHSignature33;
using stillpoint::Length;

template <class Method>
struct ByCongruence : stillpoint::PclRegistration<Method> {
  static constexpr auto kSummary = "Matches congruent sets of four points";

  void configure(Method& method) override {
    method.setDelta(static_cast<float>(this->scaled(Length::spacings(0.002))));
    method.setScoreThreshold(0.01F);
  }
};

template <class Method>
struct ByFeatures : stillpoint::PclRegistration<Method> {
  static constexpr auto kSummary = "Matches features";

  static pcl::PointCloud<Feature>::Ptr features_of(const pcl::PointCloud<Point>::ConstPtr& cloud) {
    pcl::FPFHEstimation<Point, Point, Feature> estimation;
    estimation.setInputCloud(cloud);
    estimation.setInputNormals(cloud);
    estimation.setKSearch(15);
    auto features = pcl::make_shared<pcl::PointCloud<Feature>>();
    estimation.compute(*features);
    return features;
  }

  void configure(Method& method) override {
    method.setCorrespondenceRandomness(1);
    method.setMaximumIterations(20);
    if constexpr (requires { method.setInlierFraction(1); }) method.setInlierFraction(0.99F);
  }
  void describe_clouds(Method& method) override {
    method.setSourceFeatures(features_of(method.getInputSource()));
    method.setTargetFeatures(features_of(method.getInputTarget()));
  }
};

struct Fpcs : ByCongruence<pcl::registration::FPCSInitialAlignment<Point, Point>> {
  static constexpr auto kName = "fpcs";
};
struct Kfpcs : ByCongruence<pcl::registration::KFPCSInitialAlignment<Point, Point>> {
  static constexpr auto kName = "kfpcs";
};
struct SacIa : ByFeatures<pcl::SampleConsensusInitialAlignment<Point, Point, Feature>> {
  static constexpr auto kName = "sac_ia";
};
struct Prerejective : ByFeatures<pcl::SampleConsensusPrerejective<Point, Point, Feature>> {
  static constexpr auto kName = "prerejective";
};

}  // namespace

STILLPOINT_PLUGIN(Fpcs, Kfpcs, SacIa, Prerejective);
