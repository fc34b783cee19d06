// time_classes WORK REFERENCE CURRENT THREADS: times our C++ classes, from points in memory, and prints the seconds.

#include <cstdio>

#include "stillpoint/core/random.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/pcl/features.hpp"
#include "stillpoint/pcl/registration.hpp"

using namespace stillpoint;

namespace {

using Xyz = pcl::PointXYZ;
using Cloud = pcl::PointCloud<Xyz>;

Cloud::Ptr cloud_of(const Scan& scan) {
  const auto cloud = pcl::make_shared<Cloud>();
  for (const Eigen::Vector3d& point : scan.points) cloud->emplace_back(point.x(), point.y(), point.z());
  return cloud;
}

template <class Work>
double seconds_of(const Work& work) {
  Stopwatch watch;
  work();
  return watch.lap();
}

template <class Feature>
typename Feature::PointCloudOut computed(Feature& feature, const Cloud::Ptr& cloud) {
  typename Feature::PointCloudOut output;
  feature.setInputCloud(cloud);
  feature.compute(output);
  return output;
}

double time_classifier(std::size_t rows) {
  const std::shared_ptr<const Model> model = load_model("network");
  Random random(0);
  const FeatureMatrix features =
      FeatureMatrix::NullaryExpr(static_cast<Eigen::Index>(rows), model->classifier->inputs(),
                                 [&] { return static_cast<float>(random.normal()); });
  return seconds_of([&] { static_cast<void>(model->classify(features)); });
}

/// What the default pipeline does, one PCL class after another.
void run_pcl_chain(const Cloud::Ptr& reference, const Cloud::Ptr& current) {
  StableIcp<Xyz> icp;
  icp.setInputTarget(reference);
  icp.setInputSource(current);
  const auto aligned = pcl::make_shared<Cloud>();
  icp.align(*aligned);
  NormalEstimation<Xyz> normals;
  SurfaceDistance<Xyz> distance;
  distance.setCurrentCloud(aligned);
  distance.setInputFields(computed(normals, reference));
  ChangeSignificance<Xyz> significance;
  significance.setCurrentCloud(aligned);
  significance.setInputFields(computed(distance, reference));
  ChangeRegions<Xyz> regions;
  regions.setInputFields(computed(significance, reference));
  computed(regions, reference);
}

double time_work(const std::string& work, const std::shared_ptr<const Scan>& reference, const char* current_file) {
  if (work == "classifier") return time_classifier(reference->points.size());
  if (work == "normals") {
    return seconds_of([&] {
      Survey survey(reference, nullptr);
      gather(ensure_normals(survey.reference), survey.reference.point_of_each_row());
    });
  }
  const Cloud::Ptr cloud = cloud_of(*reference);
  if (work == "pcl-normals") {
    NormalEstimation<Xyz> estimation;
    estimation.options().orient = false;
    return seconds_of([&] { computed(estimation, cloud); });
  }
  if (work != "pcl-pipeline") throw InputError("there is no work '{}'", work);
  const Cloud::Ptr current = cloud_of(read_scan(current_file));
  return seconds_of([&] { run_pcl_chain(cloud, current); });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 5) throw InputError("usage: time_classes WORK REFERENCE CURRENT THREADS");
  const ThreadLimit limit(std::stoi(argv[4]));
  fmt::print("{{\"seconds\": {}}}\n", time_work(argv[1], std::make_shared<const Scan>(read_scan(argv[2])), argv[3]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
