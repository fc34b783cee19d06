#include "../../modules/coarse/src/fpfh.hpp"

#include <catch2/catch_test_macros.hpp>
#include <pcl/features/fpfh.h>
#include <pcl/point_types.h>

#include "stillpoint/core/random.hpp"

namespace stillpoint::test {

TEST_CASE("the coarse search's feature histograms are PCL's") {
  Random random(3, 4);
  std::vector<Point> points(800);
  for (Point& point : points) {
    point.head<2>() << static_cast<float>(random.below(10000)) / 1000, static_cast<float>(random.below(10000)) / 1000;
    point.z() = std::sin(point.x()) * std::cos(point.y());
  }
  const KdTree tree(points);
  std::vector<Point> normals;
  const auto cloud = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>();
  const auto directions = pcl::make_shared<pcl::PointCloud<pcl::Normal>>();
  for (const Point& at : tree.points()) {
    normals.push_back(Point(-std::cos(at.x()) * std::cos(at.y()), std::sin(at.x()) * std::sin(at.y()), 1).normalized());
    cloud->emplace_back().getVector3fMap() = at;
    directions->emplace_back().getNormalVector3fMap() = normals.back();
  }
  pcl::FPFHEstimation<pcl::PointXYZ, pcl::Normal> estimation;
  estimation.setInputCloud(cloud);
  estimation.setInputNormals(directions);
  estimation.setRadiusSearch(1);
  pcl::PointCloud<pcl::FPFHSignature33> theirs;
  estimation.compute(theirs);

  const std::vector<coarse::Histograms> ours = coarse::feature_histograms(tree, normals, 1);
  float difference = 0;
  for (std::size_t i = 0; i < ours.size(); ++i)
    difference += (ours[i] - coarse::Histograms(theirs[i].histogram)).lpNorm<1>();
  // Of the 300 in each. A pair on the edge of a bin may fall either way.
  CHECK(difference / static_cast<float>(ours.size()) < 0.1F);
}

}  // namespace stillpoint::test
