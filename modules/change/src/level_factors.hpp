#pragma once

#include <array>
#include <span>
#include <vector>

namespace stillpoint {

/// By how much the errors exceed what noise explains, as a product of one curve per trait of the surface. Each curve is
/// fitted so that 95 % of the errors lie within their level in every range of its trait, and not just on the whole.
/// After Hugonnet and others 2022, doi:10.1109/JSTARS.2022.3188922.
class LevelFactors {
 public:
  static constexpr std::size_t kTraits = 6;
  using Traits = std::array<float, kTraits>;

  struct Example {
    Traits traits;
    /// The size of its error over the lod95 that its noise would give it.
    float ratio;
  };

  /// The numbers that define them, which is the form in which the parts of a site share them.
  static std::vector<double> fit(std::span<const Example> examples);
  explicit LevelFactors(std::span<const double> numbers);

  [[nodiscard]] float at(const Traits& traits) const;

 private:
  /// Closer together towards the top, where the few kinds of surface lie that cause most false alarms.
  static constexpr std::array kKnotShares{0.15, 0.45, 0.7, 0.86, 0.945, 0.98, 0.994};

  /// The logarithm of a factor, straight between its knots.
  struct Curve {
    std::array<float, kKnotShares.size()> knots{};
    std::array<float, kKnotShares.size()> values{};

    [[nodiscard]] float at(float trait) const;
    [[nodiscard]] std::size_t nearest_knot(float trait) const;
  };

  LevelFactors() = default;

  std::array<Curve, kTraits> curves_;
};

}  // namespace stillpoint
