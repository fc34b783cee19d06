#include "error_model.hpp"

#include <algorithm>

#include "known_errors.hpp"
#include "level_factors.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/square.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::levels;

/// With more stable points, the fit only takes longer.
constexpr std::size_t kMostExamples = 60'000;

/// What tells one kind of surface from another.
class SurfaceKinds {
 public:
  SurfaceKinds(Epoch& reference, const SurfacePairs& pairs, int count) : pairs_(pairs), shapes_(reference.size()) {
    for_each_shape(reference, Neighbourhood::nearest(count), [&](Index i, const Shape& shape) {
      const Point spread = shape.variances.array() + square(reference.resolution());
      shapes_[i] = {spread[0] / spread[1], spread[2] / spread[1]};
    });
  }

  [[nodiscard]] LevelFactors::Traits traits(Index i, float variance) const {
    const Epoch& reference = pairs_.reference;
    float grazing = 1;
    if (!reference.scanners.empty()) {
      const Point beam = (reference.scanners[reference.station(i)].cast<float>() - reference.points()[i]).normalized();
      grazing = 1 / (std::fmin(std::abs(beam.dot(reference.normals[i])), 1.0F) + 0.02F);
    }
    // The scatter, the size of the fit, the gap that it spans, scan lines, edges and relief, and the incidence.
    LevelFactors::Traits traits{std::sqrt(variance),
                                pairs_.radius[i],
                                pairs_.found[i].gap + 0.1F * pairs_.radius[i],
                                std::sqrt(shapes_[i].elongation),
                                std::sqrt(shapes_[i].thickness),
                                grazing};
    for (float& trait : traits) trait = std::log(trait);
    return traits;
  }

 private:
  /// Ratios of the variances of the nearest points.
  struct Proportions {
    float elongation;
    float thickness;
  };

  const SurfacePairs& pairs_;
  std::vector<Proportions> shapes_;
};

/// A change that is too faint for the alignment to see passes for stable ground, and would raise the levels until it is
/// hidden. This drops the runs of neighbouring points whose mean is far off that of the others.
std::vector<Index> without_faint_change(std::span<const Index> points, std::span<const float> displacement,
                                        std::span<const float> variance) {
  std::vector<float> means((points.size() + kRun - 1) / kRun);
  for (std::size_t k = 0; k < points.size(); ++k)
    means[k / kRun] += displacement[points[k]] / std::sqrt(variance[points[k]]) / kRun;
  const double limit = kFaintChange * robust_spread(means).sigma;
  std::vector<Index> kept =
      gather(points, indices_where(points.size(), [&](Index k) { return std::abs(means[k / kRun]) <= limit; }));
  return 2 * kept.size() > points.size() ? kept : std::vector<Index>(points.begin(), points.end());
}

}  // namespace

void set_levels_of_detection(Survey& survey, const SurfacePairs& pairs, int count, std::optional<double> given) {
  Epoch& reference = survey.reference;
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<float> variance = reference.columns.edit(keys::kLod95);
  const std::span<float> systematic = reference.columns.add(keys::kSystematic, reference.size(), kUnknown);
  const std::span<float> unexplained = reference.columns.add(keys::kUnexplained, reference.size());
  const KnownErrors known(survey, pairs);
  const auto for_each_measured = [&](const auto& visit) {
    parallel_for(variance.size(), [&](Index i) {
      if (!std::isnan(variance[i])) visit(i);
    });
  };
  for_each_measured([&](Index i) {
    systematic[i] = known.variance(i);
    variance[i] += systematic[i] + square(reference.resolution());
  });

  const SurfaceKinds kinds(reference, pairs, count);
  const std::vector<double> numbers = given ? std::vector<double>() : reference.site_wide_list("level_factors", [&] {
    const std::vector<Index> ground = measured_stable_ground(reference, false);
    if (ground.size() < kFewestExamples) return std::vector<double>();
    const std::vector<Index> chosen = without_faint_change(
        gather<Index>(ground, even_sample(static_cast<Index>(ground.size()), kMostExamples)), displacement, variance);
    std::vector<LevelFactors::Example> examples(chosen.size());
    parallel_for(chosen.size(), [&](std::size_t k) {
      const Index i = chosen[k];
      examples[k] = {kinds.traits(i, variance[i]),
                     std::abs(displacement[i]) / static_cast<float>(kSigmasAt95 * std::sqrt(variance[i]))};
    });
    return LevelFactors::fit(examples);
  });
  const std::optional<LevelFactors> factors = numbers.empty() ? std::nullopt : std::optional(LevelFactors(numbers));

  const GroundErrors& of_ground = survey.alignment().errors;
  // Any smooth misfit is allowed a little in the alignment. That may as well be a faint change, which must not hide
  // itself.
  const auto uniform = static_cast<float>(
      given ? *given * *given
            : std::max(0.0, std::pow(of_ground.correlated, 2) - std::pow(kSmoothMisfit * of_ground.noise, 2)));
  for_each_measured([&](Index i) {
    float added = uniform;
    if (factors) {
      // What the alignment found all over the stable ground is the instrument's, and no kind of surface is free of it.
      // Without a bound, ground that moved in a way that looks like error would explain itself away.
      const float scatter =
          std::max(pairs.own[i].noise_variance + pairs.found[i].noise_variance, square(of_ground.noise));
      const float most = square(kMostCorrelated) * scatter + square(kSteepestUnseen * pairs.found[i].gap) + uniform;
      added = std::clamp((square(factors->at(kinds.traits(i, variance[i]))) - 1) * variance[i], uniform, most);
    }
    unexplained[i] = std::sqrt(added);
    systematic[i] = std::sqrt(systematic[i] + added);
    variance[i] = static_cast<float>(kSigmasAt95) * std::sqrt(variance[i] + added);
  });
}

}  // namespace stillpoint
