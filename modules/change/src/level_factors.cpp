#include "level_factors.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::levels;

/// The traits go together, so each curve is fitted again to what the others leave.
constexpr int kRounds = 3;

/// The 95th percentile of logarithms, less what chance could have made it.
float sure_excess(std::vector<float> excesses) {
  const double error = kErrorOfQuantile / std::sqrt(static_cast<double>(excesses.size()));
  const double excess = quantile(std::move(excesses), 0.95);
  return std::abs(excess) > error ? static_cast<float>(excess - error * error / excess) : 0;
}

}  // namespace

float LevelFactors::Curve::at(float trait) const {
  const auto above = static_cast<std::size_t>(std::ranges::count_if(knots, [&](float knot) { return knot < trait; }));
  if (above == 0) return values.front();
  const std::size_t k = std::min(above, knots.size() - 1);
  const float slope = knots[k] > knots[k - 1] ? (values[k] - values[k - 1]) / (knots[k] - knots[k - 1]) : 0;
  if (above == k) return values[k] + slope * (trait - knots[k]);
  // An error does not grow faster than the length that causes it.
  return values[k] + std::clamp(slope, 0.0F, 1.0F) * std::min(trait - knots[k], kFarthestBeyond);
}

std::size_t LevelFactors::Curve::nearest_knot(float trait) const {
  return std::ranges::min_element(knots, {}, [&](float knot) { return std::abs(knot - trait); }) - knots.begin();
}

std::vector<double> LevelFactors::fit(std::span<const Example> examples) {
  LevelFactors factors;
  std::vector<float> left(examples.size());
  std::ranges::transform(examples, left.begin(), [](const Example& it) { return std::log(it.ratio + 1e-6F); });
  const float overall = sure_excess(left);
  factors.curves_[0].values.fill(overall);
  for (float& excess : left) excess -= overall;

  std::array<std::vector<std::uint8_t>, kTraits> bins;
  parallel_for(
      kTraits,
      [&](std::size_t t) {
        Curve& curve = factors.curves_[t];
        const std::vector<float> values =
            sample_of(examples.size(), [&](std::size_t i) { return examples[i].traits[t]; });
        std::ranges::transform(kKnotShares, curve.knots.begin(), [&](double share) { return quantile(values, share); });
        for (const Example& example : examples) bins[t].push_back(curve.nearest_knot(example.traits[t]));
      },
      1);
  for (int round = 0; round < kRounds; ++round) {
    for (std::size_t t = 0; t < kTraits; ++t) {
      std::array<std::vector<float>, kKnotShares.size()> binned;
      for (std::size_t i = 0; i < left.size(); ++i) binned[bins[t][i]].push_back(left[i]);
      Curve step{factors.curves_[t].knots};
      parallel_for(
          binned.size(),
          [&](std::size_t k) {
            step.values[k] = binned[k].empty() ? 0 : sure_excess(std::move(binned[k]));
            factors.curves_[t].values[k] += step.values[k];
          },
          1);
      parallel_for(left.size(),
                   [&](std::size_t i) { left[i] -= step.at(std::min(examples[i].traits[t], step.knots.back())); });
    }
  }

  std::vector<double> numbers;
  for (const Curve& curve : factors.curves_) {
    numbers.insert(numbers.end(), curve.knots.begin(), curve.knots.end());
    numbers.insert(numbers.end(), curve.values.begin(), curve.values.end());
  }
  return numbers;
}

LevelFactors::LevelFactors(std::span<const double> numbers) {
  for (auto number = numbers.begin(); Curve& curve : curves_) {
    for (float& knot : curve.knots) knot = static_cast<float>(*number++);
    for (float& value : curve.values) value = static_cast<float>(*number++);
  }
}

float LevelFactors::at(const Traits& traits) const {
  float sum = 0;
  for (std::size_t t = 0; t < kTraits; ++t) sum += curves_[t].at(traits[t]);
  return std::exp(sum);
}

}  // namespace stillpoint
