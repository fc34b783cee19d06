#include <pcl/features/normal_3d.h>
#include <pcl/filters/radius_outlier_removal.h>
#include <pcl/filters/statistical_outlier_removal.h>

#include "pcl/pcl_clouds.hpp"
#include "stillpoint/pcl/features.hpp"
#include "stillpoint/pcl/filters.hpp"
#include "stillpoint/pcl/registration.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

using Xyz = pcl::PointXYZ;

// These know nothing of ours.

Cloud filter_with(pcl::Filter<Xyz>& filter, const Cloud::Ptr& cloud) {
  Cloud output;
  filter.setInputCloud(cloud);
  filter.filter(output);
  return output;
}

template <class Out>
pcl::PointCloud<Out> compute_with(pcl::Feature<Xyz, Out>& feature, const Cloud::Ptr& cloud) {
  pcl::PointCloud<Out> output;
  feature.setInputCloud(cloud);
  feature.compute(output);
  return output;
}

Cloud align_with(pcl::Registration<Xyz, Xyz>& registration, const Cloud::Ptr& source, const Cloud::Ptr& target,
                 const Eigen::Matrix4f& guess = Eigen::Matrix4f::Identity()) {
  Cloud output;
  registration.setInputSource(source);
  registration.setInputTarget(target);
  registration.align(output, guess);
  return output;
}

bool same_points(const Cloud& first, const Cloud& second) {
  return std::ranges::equal(first, second,
                            [](const Xyz& a, const Xyz& b) { return a.getVector3fMap() == b.getVector3fMap(); });
}

}  // namespace

TEST_CASE("as pcl::Filter, the outlier filters keep what PCL's own keep") {
  Random random(1);
  const Cloud::Ptr cloud = cloud_of(random_sample(hills, 3000, 0.01, random));
  cloud->erase(cloud->begin() + 1);  // PCL's statistical filter would keep the invalid point.

  StatisticalOutlierRemoval<Xyz> statistical;
  statistical.options() = {.count = 8, .sigmas = 1};
  pcl::StatisticalOutlierRemoval<Xyz> their_statistical;
  their_statistical.setMeanK(8);
  their_statistical.setStddevMulThresh(1);
  CHECK(filter_with(statistical, cloud).size() < 2800);
  CHECK(same_points(filter_with(statistical, cloud), filter_with(their_statistical, cloud)));

  RadiusOutlierRemoval<Xyz> by_radius;
  by_radius.options() = {.radius = 0.03, .min_count = 4};
  pcl::RadiusOutlierRemoval<Xyz> their_by_radius;
  their_by_radius.setRadiusSearch(0.03);
  their_by_radius.setMinNeighborsInRadius(4);
  CHECK(filter_with(by_radius, cloud).size() < 2800);
  CHECK(same_points(filter_with(by_radius, cloud), filter_with(their_by_radius, cloud)));
}

TEST_CASE("as pcl::Filter, thinning drops duplicates, and cropping honours indices and negation") {
  const Cloud::Ptr cloud = cloud_of({{0, 0, 0}, {9, 9, 9}, {1, 0, 0}, {1, 0, 0}, {5, 0, 0}, {6, 0, 0}});
  VoxelThinning<Xyz> thinning;
  thinning.set("size", "1cm");
  CHECK(filter_with(thinning, cloud).size() == 4);

  Crop<Xyz> crop(true);
  crop.options().max = {2, 2, 2};
  crop.setIndices(pcl::make_shared<pcl::Indices>(pcl::Indices{1, 2, 3, 4}));
  CHECK(filter_with(crop, cloud).size() == 2);
  CHECK(*crop.getRemovedIndices() == pcl::Indices{1, 4});
  crop.setNegative(true);
  CHECK(same_points(filter_with(crop, cloud), Cloud(*cloud, {4})));
}

TEST_CASE("as pcl::Feature, normals and curvature are PCL's own") {
  Random random(2);
  const Cloud::Ptr cloud = cloud_of(random_sample(hills, 3000, 0.001, random));
  cloud->sensor_origin_ = {0.5, 0.5, -3, 0};
  NormalEstimation<Xyz> ours;
  pcl::NormalEstimation<Xyz, pcl::Normal> theirs;
  const bool by_radius = GENERATE(false, true);
  for (pcl::Feature<Xyz, pcl::Normal>* feature : std::array<pcl::Feature<Xyz, pcl::Normal>*, 2>{&ours, &theirs}) {
    by_radius ? feature->setRadiusSearch(0.08) : feature->setKSearch(15);
  }
  const auto found = compute_with(ours, cloud);
  const auto expected = compute_with(theirs, cloud);
  REQUIRE(found.size() == expected.size());
  CHECK(std::isnan(found[1].normal_x));
  for (std::size_t i = 2; i < found.size(); ++i) {
    REQUIRE((found[i].getNormalVector3fMap() - expected[i].getNormalVector3fMap()).norm() < 1e-3);
    REQUIRE_THAT(found[i].curvature, WithinAbs(expected[i].curvature, 1e-4));
  }

  ours.setSearchSurface(cloud);
  const auto few = compute_with(ours, pcl::make_shared<Cloud>(*cloud, pcl::Indices{7, 5}));
  CHECK(few[1].normal_x == found[5].normal_x);
}

TEST_CASE("as pcl::Feature, the shape stage fills one element per scale") {
  ShapeEstimation<Xyz> shape;
  shape.options().counts = {9, 21};
  const MultiscaleShape centre = compute_with(shape, cloud_of(grid_sample(plane, 21, 21)))[220];
  CHECK_THAT(centre.planarity[1], WithinAbs(1, 1e-4));
  CHECK_THAT(centre.density[0] / centre.density[1], WithinRel(9.0 / 21 * std::pow(2.5, 1.5), 1e-4));
  CHECK(std::isnan(centre.planarity[2]));
}

TEST_CASE("as pcl::Feature, the change stages chain from normals to regions") {
  const Points before = grid_sample(plane, 40, 40);
  Points after = before;
  for (Vector3d& point : after) point.z() = (point - Vector3d(0.5, 0.5, 0)).norm() < 0.15 ? -0.002 : 0;
  const Cloud::Ptr reference = cloud_of(before);

  NormalEstimation<Xyz> normals;
  ChangeScore<Xyz> score;
  score.setCurrentCloud(cloud_of(after));
  CHECK_THROWS_WITH(compute_with(score, reference), ContainsSubstring("needs 'normals'"));
  score.setInputFields(compute_with(normals, reference));
  ChangeThreshold<Xyz> threshold;
  threshold.setInputFields(compute_with(score, reference));
  ChangePersistence<Xyz> persistence;
  persistence.setInputFields(compute_with(threshold, reference));
  ChangeRegions<Xyz> regions;
  regions.setInputFields(compute_with(persistence, reference));
  const pcl::PointCloud<Change> change = compute_with(regions, reference);

  CHECK(change[820].status == kChanged);
  CHECK(change[820].region == 1);
  CHECK_THAT(change[820].displacement, WithinAbs(-0.002, 1e-7));
  CHECK(change[0].status == kUnchanged);
  CHECK(change[1].status == kMasked);
  CHECK_THAT(regions.regions().find("area")->number(0), WithinRel(std::numbers::pi * 0.15 * 0.15, 0.05));
}

TEST_CASE("as pcl::Registration, ICP takes a guess, moves the source and reports honestly") {
  Random random(3);
  const Points points = random_sample(hills, 3000, 0, random);
  const Pose truth = motion_about({0, 0, 0}, {0, 0.3, 1}, {2, 0, 1});
  const Cloud::Ptr target = cloud_of(points);
  const Cloud::Ptr source = cloud_of(moved(points, truth.inverse()));
  const Eigen::Matrix4f guess = (Eigen::Translation3d(0.01, 0, 0.01) * truth).matrix().cast<float>();

  IterativeClosestPoint<Xyz> icp;
  pcl::Registration<Xyz, Xyz>& base = icp;
  const Cloud aligned = align_with(base, source, target, guess);
  CHECK(base.hasConverged());
  CHECK(base.getFinalTransformation().isApprox(truth.matrix().cast<float>(), 1e-5F));
  CHECK((aligned[7].getVector3fMap() - (*target)[7].getVector3fMap()).norm() < 1e-5);
  CHECK(base.getFitnessScore() < 1e-10);

  base.setMaximumIterations(1);
  align_with(base, source, target, guess);
  CHECK_FALSE(base.hasConverged());
  CHECK_THROWS_WITH(base.setInputSource(pcl::make_shared<Cloud>()), ContainsSubstring("empty"));
}

TEST_CASE("a setter of a PCL base class either works or throws") {
  Random random(5);
  const Cloud::Ptr target = cloud_of(random_sample(hills, 3000, 1e-4, random));
  const Cloud::Ptr source =
      cloud_of(moved(random_sample(hills, 3000, 1e-4, random), Pose(Eigen::Translation3d(0, 0, 0.05))));
  StableIcp<Xyz> icp;
  pcl::Registration<Xyz, Xyz>& base = icp;
  const auto converges = [&] {
    align_with(base, source, target);
    return base.hasConverged();
  };
  base.setMaxCorrespondenceDistance(0.001);
  CHECK_FALSE(converges());
  base.setMaxCorrespondenceDistance(0);
  base.setMaximumIterations(1);
  CHECK_FALSE(converges());
  base.setMaximumIterations(0);
  CHECK(converges());
  const int iterations = icp.solution().iterations;
  base.setTransformationEpsilon(1e-2);
  base.setTransformationRotationEpsilon(0.99);
  base.setEuclideanFitnessEpsilon(100);
  CHECK(converges());
  CHECK(icp.solution().iterations < iterations);

  base.setRANSACIterations(5);
  CHECK_THROWS_WITH(converges(), ContainsSubstring("setRANSACIterations"));
  base.setRANSACIterations(0);
  base.setPointRepresentation(pcl::make_shared<pcl::CustomPointRepresentation<Xyz>>(2));
  CHECK_THROWS_WITH(converges(), ContainsSubstring("setPointRepresentation"));

  CoarseAlignment<Xyz> coarse;
  coarse.setMaximumIterations(5);
  CHECK_THROWS_WITH(align_with(coarse, source, target), ContainsSubstring("setMaximumIterations"));
  ShapeEstimation<Xyz> shape;
  shape.setRadiusSearch(0.1);
  CHECK_THROWS_WITH(compute_with(shape, target), ContainsSubstring("setRadiusSearch"));
}

TEST_CASE("as PCL classes, the default chain aligns on stable ground and measures the rest") {
  Random random(4);
  const auto bulging = [](double u, double v) {
    return Vector3d(hills(u, v) +
                    Vector3d(0, 0, 0.008 * std::exp(-(std::pow(u - 0.6, 2) + std::pow(v - 0.5, 2)) / 0.02)));
  };
  const Pose truth = motion_about({0.5, 0.5, 0}, {0.004, 0.002, -0.005}, {0.004, 0.003, -0.006});
  const Cloud::Ptr reference = cloud_of(random_sample(hills, 9000, 3e-4, random));
  const Cloud::Ptr current = cloud_of(moved(random_sample(bulging, 9000, 3e-4, random), truth.inverse()));

  StableIcp<Xyz> icp;
  const auto aligned = pcl::make_shared<Cloud>(align_with(icp, current, reference));
  CHECK(icp.hasConverged());
  CHECK(icp.verdict()->kind == Verdict::Kind::kAccepted);
  CHECK((icp.getFinalTransformation() - truth.matrix().cast<float>()).norm() < 3e-4);

  NormalEstimation<Xyz> normals;
  SurfaceDistance<Xyz> distance;
  distance.setCurrentCloud(aligned);
  distance.setInputFields(compute_with(normals, reference));
  ChangeSignificance<Xyz> significance;
  significance.setInputFields(compute_with(distance, reference));
  ChangeRegions<Xyz> regions;
  regions.setInputFields(compute_with(significance, reference));
  GeoTiffExport<Xyz> raster;
  raster.setInputFields(compute_with(regions, reference));
  CHECK_THAT(regions.regions().find("volume")->number(0), WithinRel(0.008 * std::numbers::pi * 0.02, 0.1));
  const ScratchFolder folder;
  raster.options().file = folder / "bulge.tif";
  compute_with(raster, reference);
  CHECK(read_file(folder / "bulge.tif").starts_with("II*"));

  align_with(icp, cloud_of(random_sample(sphere, 3000, 0, random)), reference);
  CHECK_FALSE(icp.hasConverged());
}

TEST_CASE("as PCL classes, the displacement field finds a slide, and its region gets the vector") {
  Random random(5);
  const Vector3d shift(0.024, -0.018, 0);
  const auto rough = [](double u, double v) {
    return Vector3d(u, v, 0.004 * std::sin(47 * u + 9 * v * v) + 0.004 * std::sin(41 * v + 13 * u * u));
  };
  const auto is_inside = [](double u, double v, double radius) { return std::hypot(u - 0.5, v - 0.5) < radius; };
  const auto sliding = [&](double u, double v) {
    return Vector3d(rough(u, v) + (is_inside(u, v, 0.3) ? 1 : 0) * shift);
  };
  const Cloud::Ptr reference = cloud_of(random_sample(rough, 30000, 2e-4, random));
  const Cloud::Ptr current = cloud_of(random_sample(sliding, 30000, 2e-4, random));
  const auto after = [&](auto& feature, const auto& fields) {
    feature.setCurrentCloud(current);
    feature.setInputFields(fields);
    return compute_with(feature, reference);
  };

  NormalEstimation<Xyz> normals;
  SurfaceDistance<Xyz> distance;
  ChangeSignificance<Xyz> significance;
  DisplacementField<Xyz> field;
  const pcl::PointCloud<Change> change =
      after(field, after(significance, after(distance, compute_with(normals, reference))));
  const std::vector<Index> inside =
      indices_where(change.size(), [&](Index i) { return is_inside((*reference)[i].x, (*reference)[i].y, 0.25); });
  const auto right = std::ranges::count_if(inside, [&](Index i) {
    return change[i].status == kChanged && (Point(change[i].motion).cast<double>() - shift).norm() < 1e-3;
  });
  CHECK(right > 0.95 * inside.size());

  ChangeRegions<Xyz> regions;
  RegionMotion<Xyz> motion;
  after(motion, after(regions, change));
  CHECK(regions.regions().rows() == 1);
  CHECK_THAT(motion.regions().find("motion_length")->number(0), WithinRel(shift.norm(), 0.05));
}

}  // namespace stillpoint::test
