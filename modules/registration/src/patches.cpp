#include "patches.hpp"

#include <algorithm>
#include <numbers>

#include "patch_sums.hpp"
#include "stillpoint/core/square.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::ground;

/// The evidence of one iteration, from which the patches are made.
struct Matched {
  const Probes& probes;
  std::span<const Match> matches;
  std::span<const SurfaceFit> fits;

  template <class Test>
  [[nodiscard]] std::vector<std::uint8_t> where(const Test& passes) const {
    std::vector<std::uint8_t> flags(probes.size());
    parallel_for(flags.size(), [&](Index i) { flags[i] = passes(i) ? 1 : 0; });
    return flags;
  }

  /// The sum of terms(j) over the flagged probes j of each flagged probe's patch.
  template <class TermsOf>
  [[nodiscard]] auto sums(std::span<const std::uint8_t> flags, const TermsOf& terms_of) const {
    std::vector<decltype(terms_of(0))> terms(flags.size());
    parallel_for(flags.size(), [&](Index j) {
      if (flags[j] != 0) terms[j] = terms_of(j);
    });
    return sum_over_patches(probes, matches, flags, terms);
  }

  [[nodiscard]] float rounding(Index i) const {
    return probes.rounding[i] +
           rounding_variance(probes.steps[0], fits[i].normal, fits[i].radius, square(fits[i].sigma));
  }
};

/// Of the two scans' points about their own surfaces.
struct OwnScatter {
  static constexpr int kSided = 0;
  float count, of_current, of_reference;
};

/// Of one residual about the others.
struct ResidualScatter {
  static constexpr int kSided = 0;
  float count, variance;
};

/// Gives the probes that are present and no strays their observations. Returns the noise.
double observe_points(const Matched& matched, std::span<const std::uint8_t> present, const MotionBasis& basis,
                      float floor, std::span<Observation> points) {
  const auto& [probes, matches, fits] = matched;
  const std::vector<OwnScatter> own = matched.sums(present, [&](Index j) {
    return OwnScatter{1, square(probes.own[j].sigma > 0 ? probes.own[j].sigma : fits[j].sigma), square(fits[j].sigma)};
  });
  const std::vector<ResidualSpread> spreads = spread_over_patches(probes, matches, present);
  const std::vector<std::uint8_t> has_spread =
      matched.where([&](Index i) { return present[i] != 0 && own[i].count >= kFewestPerPatch; });
  const std::vector<ResidualScatter> scatter = matched.sums(has_spread, [&](Index j) {
    return ResidualScatter{1, square(static_cast<float>(kSigmaPerMad) * spreads[j].deviation)};
  });

  std::vector<float> noises(probes.size(), kUnknown);
  parallel_for(points.size(), [&](Index i) {
    if (has_spread[i] == 0) return;
    const float among_residuals = scatter[i].variance / scatter[i].count;
    // Each overstates the noise in its own way: a misalignment or a deformation spreads the residuals, and shape
    // that a sparse scan cannot resolve spreads its points about their own surface.
    const float of_current = std::min(own[i].of_current / own[i].count, 1.5F * among_residuals) + square(floor);
    const float of_reference = own[i].of_reference / own[i].count;
    const float of_fit = square(fits[i].sigma);
    const float variance = std::max(of_current + std::max(of_fit, of_reference) * fits[i].leverage, 0.5F * of_fit);
    if (square(matches[i].residual - spreads[i].median) > square(kStraySigmas) * std::max(variance, among_residuals))
      return;
    points[i] = {basis.jacobian(matches[i].source, matches[i].normal).cast<float>(), matches[i].residual, variance,
                 among_residuals / variance};
    noises[i] = std::sqrt(of_current + of_reference + matched.rounding(i));
  });
  return median(std::move(noises));
}

/// An observation times its weight.
struct Weighted {
  static constexpr int kSided = 7;
  Eigen::Matrix<float, 6, 1> jacobian = Eigen::Matrix<float, 6, 1>::Zero();
  float residual = 0, disorder = 0, shared = 0, weight = 0, count = 0;
};

void average(const Matched& matched, std::span<const Observation> points, std::span<Observation> means) {
  const auto& [probes, matches, fits] = matched;
  const std::vector<Weighted> sums =
      matched.sums(matched.where([&](Index i) { return points[i].usable(); }), [&](Index j) {
        const float weight = 1 / points[j].variance;
        return Weighted{weight * points[j].jacobian,
                        weight * points[j].residual,
                        weight * points[j].disorder,
                        weight * square(fits[j].sigma) * fits[j].area_per_point(),
                        weight,
                        1};
      });
  parallel_for(means.size(), [&](Index i) {
    const Weighted& sum = sums[i];
    if (!points[i].usable() || sum.count < kFewestPerPatch) return;
    // Close probes are matched to the same reference points, whose noise therefore averages out only with the area.
    const float area = std::numbers::pi_v<float> * (probes.squared_reach[i] + 0.5F * square(fits[i].radius));
    means[i] = {sum.jacobian / sum.weight, sum.residual / sum.weight,
                (1 + sum.shared / area) / sum.weight + matched.rounding(i), sum.disorder / sum.weight};
  });
}

struct Surroundings {
  static constexpr int kSided = 1;
  float residual = 0, count = 0;
  Point place = Point::Zero();
};

double roughness_of(const Matched& matched, std::span<const Observation> means) {
  const std::span<const Point> places = matched.probes.points();
  const std::vector<Surroundings> around =
      matched.sums(matched.where([&](Index i) { return means[i].usable(); }),
                   [&](Index j) { return Surroundings{means[j].residual, 1, places[j]}; });
  const auto contrast = [&](Index i) {
    // A slope across a lopsided patch would pass for roughness.
    const Point off_centre = around[i].place / around[i].count - places[i];
    if (!means[i].usable() || off_centre.squaredNorm() > 0.04F * matched.probes.squared_reach[i]) return kUnknown;
    return std::abs(means[i].residual - around[i].residual / around[i].count) / std::sqrt(means[i].variance);
  };
  return std::pow(kSigmaPerMad * median(sample_of(means.size(), contrast, 10000)), 2);
}

}  // namespace

Patches::Patches(const Probes& probes, std::span<const Match> matches, std::span<const SurfaceFit> fits,
                 std::span<const std::uint8_t> allowed, const MotionBasis& basis, float floor)
    : points(probes.size()), means(probes.size()) {
  const Matched matched{probes, matches, fits};
  // A cluster of strays or a bush is no deformation of the ground below it, and must not cast doubt on that ground.
  const std::vector<std::uint8_t> present = matched.where([&](Index i) {
    const bool adrift = probes.is_rough(i) && std::abs(matches[i].residual) > 0.5F * fits[i].radius;
    return allowed[i] != 0 && matches[i].found() && !adrift;
  });
  noise = observe_points(matched, present, basis, floor, points);
  average(matched, points, means);
  roughness = roughness_of(matched, means);
}

void Patches::move(const Twist& step) {
  const Eigen::Matrix<float, 6, 1> by = step.cast<float>();
  for (std::vector<Observation>* all : {&points, &means}) {
    for (Observation& one : *all) one.residual = one.after(by);
  }
}

double Patches::most_correlated() const {
  // A sensor's errors come at all scales, so they roughen the means. A misfit that leaves them as smooth as noise alone
  // does is the shape of a movement.
  const double belief = std::clamp((roughness - kOfNoiseAlone) / (kOfSensors - kOfNoiseAlone), 0.0, 1.0);
  return noise * std::lerp(kSmoothMisfit, kMostCorrelated, belief);
}

}  // namespace stillpoint
