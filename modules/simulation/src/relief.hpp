#pragma once

#include <array>
#include <numbers>

#include "stillpoint/core/random.hpp"

namespace stillpoint {

/// Waves from 8 m down to half a metre, all about as steep, as the relief of rock is.
class Relief {
 public:
  Relief(double slope, Random& random) {
    for (int k = 0; k < kWaves; ++k) {
      const double wave_number = 2 * std::numbers::pi / (8 * std::pow(1.0 / 16, k / (kWaves - 1.0)));
      const Eigen::Vector2d direction = random.direction().head<2>().normalized();
      waves_[k] = {wave_number * direction, random.uniform(0, 2 * std::numbers::pi),
                   slope * std::sqrt(2.0 / kWaves) / wave_number};
    }
  }

  double operator()(double u, double v) const {
    double height = 0;
    for (const Wave& wave : waves_)
      height += wave.height * std::sin(wave.vector.dot(Eigen::Vector2d(u, v)) + wave.phase);
    return height;
  }

 private:
  static constexpr int kWaves = 24;
  struct Wave {
    Eigen::Vector2d vector;
    double phase;
    double height;
  };
  std::array<Wave, kWaves> waves_{};
};

}  // namespace stillpoint
