#pragma once

#include <span>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint::coarse {

inline constexpr int kBins = 11;
using Histograms = Eigen::Matrix<float, 3 * kBins, 1>;

/// PCL's fast point feature histograms, one per point. It is in a library of its own, since PCL's features take as long
/// to load as all the rest of the program.
extern "C" void stillpoint_fpfh(std::span<const Point> points, std::span<const Point> normals, float radius,
                                std::span<Histograms> out);

}  // namespace stillpoint::coarse
