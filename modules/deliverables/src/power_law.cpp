#include "stillpoint/core/statistics.hpp"
#include "stillpoint/deliverables/rockfall.hpp"

namespace stillpoint {

std::optional<PowerLaw> PowerLaw::fit(std::vector<double> volumes) {
  std::erase_if(volumes, [](double volume) { return !(volume > 0); });
  std::ranges::sort(volumes);
  if (volumes.size() < kFewestEvents) return std::nullopt;
  std::vector<double> logarithms(volumes.size());
  std::ranges::transform(volumes, logarithms.begin(), [](double volume) { return std::log(volume); });

  constexpr std::size_t kMostTries = 500;
  std::optional<PowerLaw> best;
  double least = HUGE_VAL;
  for (const Index first : even_sample(static_cast<Index>(volumes.size() - kFewestEvents + 1), kMostTries)) {
    if (first > 0 && volumes[first] == volumes[first - 1]) continue;
    const std::span<const double> tail = std::span(logarithms).subspan(first);
    const auto count = static_cast<double>(tail.size());
    double sum = 0;
    for (const double logarithm : tail) sum += logarithm - tail.front();
    if (!(sum > 0)) continue;
    // The smallest event is the bound and no draw, and the inverse of a mean is too large by one part in the count.
    const double exponent = (count - 2) / sum;
    double distance = 0;
    for (std::size_t k = 0; k < tail.size(); ++k) {
      const double expected = count * (1 - std::exp(-exponent * (tail[k] - tail.front())));
      distance = std::max(distance, (std::abs(expected - static_cast<double>(k) - 0.5) + 0.5) / count);
    }
    if (distance >= least) continue;
    least = distance;
    best = {exponent, kSigmasAt95 * exponent / std::sqrt(count - 3), volumes[first], tail.size()};
  }
  return best;
}

}  // namespace stillpoint
