#include "consensus.hpp"

#include <algorithm>
#include <numeric>

#include "stillpoint/core/random.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;

constexpr int kHypotheses = 1024;
constexpr int kRefined = 16;
constexpr std::size_t kScoredPatches = 400;

PatchTable::Allowance allowing(double correlated) { return {1, static_cast<float>(correlated * correlated)}; }

Twist reweighted_step(const PatchTable& patches, const FreeDirections& free, const Twist& step,
                      const PatchTable::Allowance& allowance) {
  NormalEquations equations = patches.equations(step, allowance);
  // The patches that agree may fix fewer directions than all of them do. The step stays put along the others.
  equations.hessian.diagonal().array() += 1e-5 * equations.hessian.trace();
  return step + free.solve(equations);
}

/// Stable ground is contiguous, so patches from a few places are far more often all stable than patches from anywhere.
/// A range in tree order is such a place.
Twist draw_hypothesis(std::span<const Observation> patches, const FreeDirections& free, Random& random) {
  const std::size_t places = 1 + random.below(4);
  const auto length =
      std::max<std::size_t>(1, std::lround(static_cast<double>(patches.size()) * std::pow(0.03, random.uniform()) /
                                           static_cast<double>(places)));
  std::array<std::size_t, 4> starts{};
  for (std::size_t& start : starts) start = random.below(patches.size());
  NormalEquations equations;
  for (int k = 0; k < kPatchesPerHypothesis; ++k) {
    const Observation& patch = patches[(starts[k % places] + random.below(length)) % patches.size()];
    equations.add(patch.jacobian.cast<double>(), patch.residual, 1 / patch.variance);
  }
  equations.hessian.diagonal().array() += 1e-6 * equations.hessian.trace();
  return free.solve(equations);
}

}  // namespace

Twist search_consensus(std::span<const Observation> patches, const FreeDirections& free, std::uint64_t seed) {
  struct Hypothesis {
    Twist step;
    double score;
  };
  const PatchTable all(patches);
  const PatchTable few(gather(patches, even_sample(static_cast<Index>(patches.size()), kScoredPatches)));
  std::vector<Hypothesis> hypotheses(kHypotheses);
  parallel_for(
      hypotheses.size(),
      [&](std::size_t i) {
        Random random(seed, i);
        const Twist step = draw_hypothesis(patches, free, random);
        hypotheses[i] = {step, few.agreement(step, {.factor = 4})};  // A hypothesis has errors of its own.
      },
      64);
  std::ranges::partial_sort(hypotheses, hypotheses.begin() + kRefined, std::greater(), &Hypothesis::score);
  hypotheses.resize(kRefined);
  hypotheses.insert(hypotheses.begin(), {Twist::Zero(), 0});

  parallel_for(
      hypotheses.size(),
      [&](std::size_t i) {
        Twist& step = hypotheses[i].step;
        for (const float factor : {4.0F, 4.0F, 2.0F, 1.0F, 1.0F, 1.0F})
          step = reweighted_step(all, free, step, {factor});
        hypotheses[i].score = all.agreement(step, {});
      },
      1);
  return std::ranges::max(hypotheses, {}, &Hypothesis::score).step;
}

Twist refine_consensus(const PatchTable& patches, const FreeDirections& free, Twist step, double correlated) {
  for (int round = 0; round < 4; ++round) step = reweighted_step(patches, free, step, allowing(correlated));
  return step;
}

double correlated_error(const PatchTable& patches, const Twist& step, double bound) {
  const auto too_narrow = [&](double deviation) { return patches.is_as_wide_as(step, allowing(deviation)); };
  if (!too_narrow(0)) return 0;
  // Upwards in small steps, to find the narrowest peak and not the envelope of several.
  double high = bound / 128;
  while (high < bound && too_narrow(high)) high *= std::numbers::sqrt2;
  double low = high / std::numbers::sqrt2;
  for (int halving = 0; halving < 5; ++halving) (too_narrow((low + high) / 2) ? low : high) = (low + high) / 2;
  return std::min(high, bound);
}

}  // namespace stillpoint
