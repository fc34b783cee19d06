#include "motion.hpp"
#include "stillpoint/series/times.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

series::Motion after(std::initializer_list<double> daily_steps, double lod95) {
  std::vector<series::Sample> samples;
  for (const double step : daily_steps) {
    samples.push_back({.time = kSecondsPerDay * static_cast<double>(samples.size()),
                       .coverage = 1,
                       .increment = step,
                       .increment_lod95 = lod95,
                       .interval = kSecondsPerDay});
  }
  return series::motion_at_end(samples, 3);
}

}  // namespace

TEST_CASE("a velocity is the mean of the increments that agree, counted from the last") {
  CHECK_THAT(after({9, 1.1, 0.8, 1.1}, 0.5).velocity, WithinAbs(1, 1e-9));
  CHECK_THAT(after({9, 1.1, 0.8, 1.1}, 0.5).velocity_lod95, WithinAbs(0.5 / 3, 1e-9));
  CHECK_THAT(after({1, 1, 2, 4}, 0.5).velocity, WithinAbs(4, 1e-9));
  // A block that fell two days ago is at rest.
  CHECK(after({0, -900, 0.1, -0.1}, 0.5).is_at_rest());
}

}  // namespace stillpoint::test
