#include <catch2/catch_test_macros.hpp>

#include "stillpoint/core/random.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/deliverables/rockfall.hpp"

namespace stillpoint {
namespace {

constexpr double kExponent = 0.7;

/// Falls from a thousandth on, of which the scans miss the more, the farther they are below 0.1.
std::vector<double> inventory(std::uint64_t seed, int falls) {
  Random random(seed);
  std::vector<double> volumes;
  for (int k = 0; k < falls; ++k) {
    const double volume = 1e-3 * std::pow(1 - random.uniform(), -1 / kExponent);
    if (random.uniform() < volume / 0.1) volumes.push_back(volume);
  }
  return volumes;
}

TEST_CASE("The power law finds its exponent, and the size below which falls were missed") {
  constexpr int kInventories = 100;
  int covered = 0;
  std::vector<float> exponents;
  std::vector<float> bounds;
  for (int seed = 0; seed < kInventories; ++seed) {
    const std::optional<PowerLaw> law = PowerLaw::fit(inventory(seed, 5000));
    REQUIRE(law);
    covered += std::abs(law->exponent - kExponent) < law->exponent_uncertainty ? 1 : 0;
    exponents.push_back(static_cast<float>(law->exponent));
    bounds.push_back(static_cast<float>(law->complete_from));
  }
  CHECK(covered >= 85);
  CHECK(std::abs(median(exponents) - kExponent) < 0.03);
  CHECK(median(bounds) > 0.05);
  CHECK(median(bounds) < 0.2);
}

TEST_CASE("Few falls, or equal ones, give no power law") {
  CHECK_FALSE(PowerLaw::fit({1, 2, 3, 4, 5, 6, 7, 8, 9}));
  CHECK_FALSE(PowerLaw::fit(std::vector(50, 2.0)));
}

}  // namespace
}  // namespace stillpoint
