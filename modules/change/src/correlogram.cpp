#include "stillpoint/change/correlogram.hpp"

#include <algorithm>
#include <numbers>

#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::levels;

/// Cells of a few points are paired, which takes out most of the noise. They come in runs of neighbours, for the short
/// distances, from all over the site, for the long ones.
constexpr Index kCell = 16;
constexpr Index kCellsPerRun = 16;
constexpr std::size_t kMostRuns = 96;
constexpr double kFewestPairs = 100;

struct Cell {
  Point centre = Point::Zero();
  /// The means of the displacements and of the error's deviations, both in the points' whole deviations.
  double score = 0;
  double share = 0;
};

}  // namespace

Correlogram Correlogram::of(std::span<const Point> points, std::span<const Index> ground,
                            std::span<const float> displacement, std::span<const float> lod95,
                            const std::function<double(Index)>& deviation) {
  std::vector<Cell> cells;
  std::vector<float> sizes;
  for (const Index run : even_sample(static_cast<Index>(ground.size() / (kCell * kCellsPerRun)), kMostRuns)) {
    for (Index k = run * kCellsPerRun; k < (run + 1) * kCellsPerRun; ++k) {
      const std::span<const Index> members = ground.subspan(k * kCell, kCell);
      Cell& cell = cells.emplace_back();
      for (const Index i : members) {
        const double per_sigma = kSigmasAt95 / lod95[i];
        cell.centre += points[i] / kCell;
        // One wild value must not pass for an error of the whole cell.
        cell.score += std::clamp(displacement[i] * per_sigma, -kFaintChange, kFaintChange) / kCell;
        cell.share += deviation(i) * per_sigma / kCell;
      }
      sizes.push_back((points[members.back()] - points[members.front()]).norm());
    }
  }
  if (cells.empty()) return {};

  Correlogram found{median(std::move(sizes))};
  using Sums = Eigen::Array<double, 3, kLags>;
  const auto add_pairs = [&](Sums& sums, std::size_t a) {
    for (std::size_t b = 0; b < a; ++b) {
      const double squared_lags =
          (cells[a].centre - cells[b].centre).squaredNorm() / (found.first_lag * found.first_lag);
      const int lag = squared_lags > 1 ? std::min<int>(std::ilogb(squared_lags) / 2 + 1, kLags - 1) : 0;
      sums.col(lag) += Eigen::Array3d(1, cells[a].score * cells[b].score, cells[a].share * cells[b].share);
    }
  };
  const Sums sums = parallel_sum(cells.size(), Sums::Zero().eval(), add_pairs, 64);
  for (std::size_t lag = 1; lag < kLags; ++lag) {
    const auto at = static_cast<Eigen::Index>(lag);
    const bool is_known = sums(0, at) >= kFewestPairs && sums(2, at) > 0;
    found.variogram[lag] =
        is_known ? 1 - std::clamp(sums(1, at) / sums(2, at), kSharedAllOver, 1.0) : found.variogram[lag - 1];
  }
  // What far places share, near ones do too.
  for (std::size_t lag = kLags - 1; lag > 0; --lag)
    found.variogram[lag - 1] = std::min(found.variogram[lag - 1], found.variogram[lag]);
  return found;
}

Correlogram Correlogram::from_numbers(std::span<const double> numbers) {
  Correlogram stored{numbers.back()};
  std::ranges::copy(numbers.first<kLags>(), stored.variogram.begin());
  return stored;
}

std::vector<double> Correlogram::numbers() const {
  std::vector<double> all(variogram.begin(), variogram.end());
  all.push_back(first_lag);
  return all;
}

double Correlogram::left_in_mean(double area) const {
  // The variance of a mean is the mean correlation of all pairs of its points. In a disc, close to this share of the
  // pairs lie farther apart than a given distance.
  const auto beyond = [&](double distance) { return std::exp(-std::numbers::pi * distance * distance / area); };
  double variance = 1;
  for (std::size_t lag = 1; lag < kLags; ++lag)
    variance -= (variogram[lag] - variogram[lag - 1]) * beyond(std::ldexp(first_lag, static_cast<int>(lag) - 1));
  return std::sqrt(variance);
}

}  // namespace stillpoint
