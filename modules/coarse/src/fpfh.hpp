#pragma once

#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint::coarse {

inline constexpr int kBins = 11;
using Histograms = Eigen::Matrix<float, 3 * kBins, 1>;

/// Fast point feature histograms (Rusu, Blodow and Beetz 2009), one per point, each of which sums to 100. PCL has them
/// too, but its library of features takes longer to load than they take to compute.
std::vector<Histograms> feature_histograms(const KdTree& tree, std::span<const Point> normals, float radius);

}  // namespace stillpoint::coarse
