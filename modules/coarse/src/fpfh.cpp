#include "fpfh.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <Eigen/Geometry>

#include "stillpoint/search/batch_search.hpp"

namespace stillpoint::coarse {
namespace {

/// Counts the three angles between two points' normals, in the Darboux frame of the one that lies nearer to the line
/// between them.
void count_pair(Point line, Point source, Point target, Histograms& counts) {
  line.normalize();
  if (std::abs(source.dot(line)) < std::abs(target.dot(line))) std::swap(source, target), line = -line;
  const Point across = line.cross(source);
  if (!(across.squaredNorm() > 0) || target.hasNaN()) return;
  const Point v = across.normalized();
  const float turn = std::atan2(source.cross(v).dot(target), source.dot(target)) / std::numbers::pi_v<float>;
  // Each is from -1 to 1.
  for (int first = 0; const float angle : {turn, v.dot(target), source.dot(line)}) {
    ++counts[first + std::clamp(static_cast<int>((angle + 1) / 2 * kBins), 0, kBins - 1)];
    first += kBins;
  }
}

/// All three hold the same count.
void to_percent(Histograms& histograms) {
  if (const float sum = histograms.head<kBins>().sum(); sum > 0) histograms *= 100 / sum;
}

}  // namespace

std::vector<Histograms> feature_histograms(const KdTree& tree, std::span<const Point> normals, float radius) {
  const std::span<const Point> points = tree.points();
  const auto sum_over_neighbours = [&](const auto& add) {
    std::vector<Histograms> sums(points.size(), Histograms::Zero());
    search_batches(tree, points, Neighbourhood::within(radius), [&](const NeighbourBatch& batch) {
      for (Index lane = 0, i = batch.first_query; lane < batch.queries; ++lane, ++i) {
        batch.for_each(lane, [&](Index j) {
          if (points[j] != points[i]) add(i, j, (points[j] - points[i]) / radius, sums[i]);
        });
        to_percent(sums[i]);
      }
    });
    return sums;
  };
  const std::vector<Histograms> simple = sum_over_neighbours(
      [&](Index i, Index j, const Point& line, Histograms& sum) { count_pair(line, normals[i], normals[j], sum); });
  return sum_over_neighbours(
      [&](Index /*i*/, Index j, const Point& line, Histograms& sum) { sum += simple[j] / line.squaredNorm(); });
}

}  // namespace stillpoint::coarse
