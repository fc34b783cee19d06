// time_pcl WORK REFERENCE CURRENT THREADS SPACING: times stock PCL as a peer, with its fastest search tree. WORK is
// `normals` or `icp`. Prints the seconds and the pose as JSON.

#include <cstdio>

#include <fmt/ranges.h>
#include <pcl/features/normal_3d_omp.h>
#include <pcl/registration/icp.h>
#include <pcl/search/kdtree_nanoflann.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/io/read.hpp"

namespace {

using Point = pcl::PointNormal;
using Cloud = pcl::PointCloud<Point>;

Cloud::Ptr cloud_of(const char* file) {
  const auto cloud = pcl::make_shared<Cloud>();
  for (const Eigen::Vector3d& point : stillpoint::read_scan(file).points)
    cloud->emplace_back(point.x(), point.y(), point.z());
  return cloud;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 6) throw stillpoint::InputError("usage: time_pcl WORK REFERENCE CURRENT THREADS SPACING");
  const Cloud::Ptr reference = cloud_of(argv[2]);
  const Cloud::Ptr current = cloud_of(argv[3]);
  const int threads = std::stoi(argv[4]);
  const double spacing = std::stod(argv[5]);

  stillpoint::Stopwatch watch;
  const auto tree = pcl::make_shared<pcl::search::KdTreeNanoflann<Point>>(false, 20, threads);
  tree->setInputCloud(reference);
  pcl::NormalEstimationOMP<Point, Point> normals(threads);
  normals.setSearchMethod(tree);
  normals.setKSearch(20);
  normals.setInputCloud(reference);
  normals.compute(*reference);

  pcl::IterativeClosestPointWithNormals<Point, Point> icp;
  if (std::string_view(argv[1]) == "icp") {
    icp.setSearchMethodTarget(tree, true);
    icp.setNumberOfThreads(threads);
    icp.setMaxCorrespondenceDistance(10 * spacing);
    icp.setMaximumIterations(60);
    icp.setTransformationEpsilon(std::pow(0.01 * spacing, 2));
    icp.setInputTarget(reference);
    icp.setInputSource(current);
    Cloud aligned;
    icp.align(aligned);
  }
  fmt::print("{{\"seconds\": {}, \"{}\": [{}]}}\n", watch.lap(), icp.getInputSource() ? "pose" : "identity",
             fmt::join(icp.getFinalTransformation().reshaped<Eigen::RowMajor>(), ", "));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
