#include "stillpoint/geometry/rounding.hpp"

#include <algorithm>
#include <numbers>

namespace stillpoint {

Eigen::Vector3d coordinate_steps(const Epoch& epoch, const Frame& frame) {
  constexpr std::size_t kSample = 8000;
  constexpr std::size_t kFewestLevels = 8;
  const Scan& scan = epoch.scan();
  Eigen::Vector3d steps = scan.lattice ? scan.lattice->step : Eigen::Vector3d::Zero();
  const std::vector<Index> rows = gather(epoch.rows(), even_sample(epoch.size(), kSample));
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> levels(rows.size());
    std::ranges::transform(rows, levels.begin(), [&](Index row) { return scan.points[row][axis]; });
    std::ranges::sort(levels);
    levels.erase(std::ranges::unique(levels).begin(), levels.end());
    // Values that are not rounded hardly ever repeat.
    if (levels.size() < kFewestLevels || levels.size() > rows.size() * 9 / 10) continue;
    double least = HUGE_VAL;
    for (std::size_t k = 1; k < levels.size(); ++k) least = std::min(least, levels[k] - levels[k - 1]);
    steps[axis] = std::max(steps[axis], least);
  }
  steps.z() *= frame.height_scale;
  return (frame.axes.cwiseAbs2() * steps.cwiseAbs2()).cwiseSqrt();
}

float rounding_variance(const Eigen::Vector3d& steps, const Point& normal, float radius, float scatter) {
  float variance = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto squared_step = static_cast<float>(steps[axis] * steps[axis]);
    const float facing = normal[axis] * normal[axis];
    // Noise, and a slope against the axis, spread the points over several steps, so that their errors cancel. Up to
    // half a step of the scatter may be the rounding itself.
    const float spread = std::max(0.0F, scatter - squared_step / 4) + radius * radius * (1 - facing) / 2;
    // What is left is the first harmonic of the rounding's sawtooth. From half a step on, that is nothing.
    if (spread >= squared_step / 4) continue;
    constexpr float kDamping = 4 * std::numbers::pi_v<float> * std::numbers::pi_v<float>;
    variance += facing * squared_step / 12 * std::exp(-kDamping * spread / squared_step);
  }
  return variance;
}

}  // namespace stillpoint
