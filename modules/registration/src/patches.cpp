#include "patches.hpp"

#include <algorithm>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::ground;

float square(float value) { return value * value; }

/// What the residuals around a probe say of its own.
struct Spread {
  float deviation = 0;
  /// Of one residual about the others, robustly; and of the two scans' points about their own surfaces.
  float among_residuals = kUnknown;
  float of_current = 0;
  float of_reference = 0;
};

}  // namespace

Patches::Patches(const Probes& probes, std::span<const Match> matches, std::span<const SurfaceFit> fits,
                 std::span<const std::uint8_t> allowed, const MotionBasis& basis, float floor)
    : points(probes.size()), means(probes.size()) {
  // A cluster of strays or a bush is no deformation of the ground below it, and must not cast doubt on that ground.
  std::vector<std::uint8_t> present(probes.size());
  parallel_for(present.size(), [&](std::size_t i) {
    const bool adrift = probes.is_rough(static_cast<Index>(i)) && std::abs(matches[i].residual) > 0.5F * fits[i].radius;
    present[i] = allowed[i] != 0 && matches[i].found() && !adrift ? 1 : 0;
  });
  const auto for_each_in_patch = [&](std::size_t i, const auto& visit) {
    probes.patches.for_each(static_cast<Index>(i), [&](Index j) {
      // Normals need not be oriented, so a neighbour's residual is turned to the same side first.
      if (present[j] != 0) visit(j, std::copysign(1.0F, matches[i].normal.dot(matches[j].normal)));
    });
  };

  const auto rounding = [&](std::size_t i) {
    return probes.rounding[i] +
           rounding_variance(probes.steps[0], fits[i].normal, fits[i].radius, square(fits[i].sigma));
  };

  std::vector<Spread> spreads(probes.size());
  parallel_for(
      spreads.size(),
      [&](std::size_t i) {
        if (present[i] == 0) return;
        FewValues<Probes::kPerPatch> residuals;
        Spread& spread = spreads[i];
        for_each_in_patch(i, [&](Index j, float side) {
          residuals.add(side * matches[j].residual);
          spread.of_current += probes.own[j].sigma > 0 ? square(probes.own[j].sigma) : square(fits[j].sigma);
          spread.of_reference += square(fits[j].sigma);
        });
        if (residuals.size() < kFewestPerPatch) return;
        spread.of_current /= static_cast<float>(residuals.size());
        spread.of_reference /= static_cast<float>(residuals.size());
        const float middle = residuals.median();
        spread.deviation = matches[i].residual - middle;
        spread.among_residuals = square(static_cast<float>(kSigmaPerMad) * residuals.median_distance_from(middle));
      },
      kBatchesPerTask * kLeafSize);

  std::vector<float> noises(probes.size(), kUnknown);
  parallel_for(
      points.size(),
      [&](std::size_t i) {
        const Spread& spread = spreads[i];
        if (std::isnan(spread.among_residuals)) return;
        float among_residuals = 0;
        float count = 0;
        for_each_in_patch(i, [&](Index j, float /*side*/) {
          if (std::isnan(spreads[j].among_residuals)) return;
          among_residuals += spreads[j].among_residuals;
          count += 1;
        });
        among_residuals /= count;
        // Each overstates the noise in its own way: a misalignment or a deformation spreads the residuals, and shape
        // that a sparse scan cannot resolve spreads its points about their own surface.
        const float of_current = std::min(spread.of_current, 1.5F * among_residuals) + square(floor);
        const float of_fit = square(fits[i].sigma);
        const float variance =
            std::max(of_current + std::max(of_fit, spread.of_reference) * fits[i].leverage, 0.5F * of_fit);
        if (square(spread.deviation) > square(kStraySigmas) * std::max(variance, among_residuals)) return;
        points[i] = {basis.jacobian(matches[i].source, matches[i].normal).cast<float>(), matches[i].residual, variance,
                     among_residuals / variance};
        noises[i] = std::sqrt(of_current + spread.of_reference + rounding(i));
      },
      kBatchesPerTask * kLeafSize);
  noise = median(std::move(noises));

  parallel_for(
      means.size(),
      [&](std::size_t i) {
        if (!points[i].usable()) return;
        Observation sum;
        float weights = 0;
        float shared = 0;
        int count = 0;
        for_each_in_patch(i, [&](Index j, float side) {
          if (!points[j].usable()) return;
          const float weight = 1 / points[j].variance;
          sum.jacobian += side * weight * points[j].jacobian;
          sum.residual += side * weight * points[j].residual;
          sum.disorder += weight * points[j].disorder;
          weights += weight;
          shared += weight * square(fits[j].sigma) * fits[j].area_per_point();
          ++count;
        });
        if (count < kFewestPerPatch) return;
        // Close probes are matched to the same reference points, whose noise therefore averages out only with the area.
        const float area = 3.14159F * (probes.squared_reach[i] + 0.5F * square(fits[i].radius));
        means[i] = {sum.jacobian / weights, sum.residual / weights,
                    1 / weights + shared / (weights * area) + rounding(i), sum.disorder / weights};
      },
      kBatchesPerTask * kLeafSize);

  const std::vector<Index> sample = even_sample(probes.size(), 10000);
  std::vector<float> contrasts(sample.size(), kUnknown);
  parallel_for(
      sample.size(),
      [&](std::size_t k) {
        const Observation& own = means[sample[k]];
        if (!own.usable()) return;
        float around = 0;
        float count = 0;
        Point off_centre = Point::Zero();
        for_each_in_patch(sample[k], [&](Index j, float side) {
          if (!means[j].usable()) return;
          around += side * means[j].residual;
          off_centre += probes.points()[j] - probes.points()[sample[k]];
          count += 1;
        });
        // A slope across a lopsided patch would pass for roughness.
        if ((off_centre / count).squaredNorm() > 0.04F * probes.squared_reach[sample[k]]) return;
        contrasts[k] = std::abs(own.residual - around / count) / std::sqrt(own.variance);
      },
      512);
  roughness = std::pow(kSigmaPerMad * median(std::move(contrasts)), 2);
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
