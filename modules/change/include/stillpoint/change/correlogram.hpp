#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// How an error that does not average out over a fit is correlated with distance, as the stable ground shows it. That
/// is one less the variogram of the standardised residuals (Hugonnet and others 2022).
struct Correlogram {
  static constexpr std::size_t kLags = 16;

  /// The first class of distances ends here, and each of the others at twice the one before.
  double first_lag = 1;
  /// One less the correlation, so that an error of which nothing is known is the same everywhere.
  std::array<double, kLags> variogram{};

  /// `ground` are the ascending points that stood still. `deviation` gives that of the error in question at a point;
  /// the rest of its lod95 is taken to be noise.
  static Correlogram of(std::span<const Point> points, std::span<const Index> ground,
                        std::span<const float> displacement, std::span<const float> lod95,
                        const std::function<double(Index)>& deviation);
  static Correlogram from_numbers(std::span<const double> numbers);
  [[nodiscard]] std::vector<double> numbers() const;

  /// The share of the error's deviation that is left in its mean over a compact area.
  [[nodiscard]] double left_in_mean(double area) const;
};

}  // namespace stillpoint
