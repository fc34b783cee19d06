#include "fpfh.hpp"

#include <pcl/features/fpfh.h>
#include <pcl/point_types.h>

#include "stillpoint/search/pcl_search.hpp"

namespace stillpoint::coarse {

void stillpoint_fpfh(std::span<const Point> points, std::span<const Point> normals, float radius,
                     std::span<Histograms> out) {
  const auto cloud = pcl::make_shared<pcl::PointCloud<pcl::PointXYZ>>(points.size(), 1);
  const auto directions = pcl::make_shared<pcl::PointCloud<pcl::Normal>>(points.size(), 1);
  for (std::size_t i = 0; i < points.size(); ++i) {
    (*cloud)[i].getVector3fMap() = points[i] / radius;
    (*directions)[i].getNormalVector3fMap() = normals[i];
  }
  pcl::FPFHEstimation<pcl::PointXYZ, pcl::Normal> estimation;
  estimation.setSearchMethod(pcl::make_shared<PclSearch<pcl::PointXYZ>>());
  estimation.setInputCloud(cloud);
  estimation.setInputNormals(directions);
  estimation.setRadiusSearch(1);
  pcl::PointCloud<pcl::FPFHSignature33> histograms;
  estimation.compute(histograms);
  for (std::size_t i = 0; i < histograms.size(); ++i) out[i] = Histograms(histograms[i].histogram);
}

}  // namespace stillpoint::coarse
