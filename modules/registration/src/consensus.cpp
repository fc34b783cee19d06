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

/// How far a patch may be off: its own variance times `factor`, plus `added`.
struct Allowance {
  float factor = 1;
  float added = 0;

  [[nodiscard]] float variance(const Observation& patch) const { return factor * patch.variance + added; }
};

/// Tukey's biweight of a squared number of deviations. It ends at three.
float closeness(float squared_sigmas) {
  const float share = std::max(0.0F, 1 - squared_sigmas * (1.0F / 9));
  return share * share;
}

/// The number of patches that agree, times the share that they are of those which nearly do. A rigid body's patches
/// agree or are far off, while a surface that bends gently has as many that nearly agree with any pose.
double score(std::span<const Observation> patches, const Twist& step, const Allowance& allowance) {
  constexpr float kNearly = 9;
  const Eigen::Matrix<float, 6, 1> at = step.cast<float>();
  float agree = 0;
  float nearly_agree = 1e-6F;
  for (const Observation& patch : patches) {
    const float residual = patch.after(at);
    const float squared = residual * residual / allowance.variance(patch);
    agree += closeness(squared);
    nearly_agree += closeness(squared * (1 / kNearly));
  }
  return agree * agree / nearly_agree;
}

Twist reweighted_step(std::span<const Observation> patches, const FreeDirections& free, const Twist& step,
                      const Allowance& allowance) {
  const Eigen::Matrix<float, 6, 1> at = step.cast<float>();
  NormalEquations equations;
  for (const Observation& patch : patches) {
    const float residual = patch.after(at);
    const float weight = closeness(residual * residual / allowance.variance(patch));
    if (weight > 0) equations.add(patch.jacobian.cast<double>(), residual, weight / allowance.variance(patch));
  }
  // The patches that agree may fix fewer directions than all of them do. The step stays put along the others.
  equations.hessian.diagonal().array() += 1e-5 * equations.hessian.trace();
  return step - free.invert(equations.hessian) * equations.gradient;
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
  return -free.invert(equations.hessian) * equations.gradient;
}

}  // namespace

Twist search_consensus(std::span<const Observation> patches, const FreeDirections& free, std::uint64_t seed) {
  struct Hypothesis {
    Twist step;
    double score;
  };
  const std::vector<Observation> few = gather(patches, even_sample(static_cast<Index>(patches.size()), kScoredPatches));
  std::vector<Hypothesis> hypotheses(kHypotheses);
  parallel_for(
      hypotheses.size(),
      [&](std::size_t i) {
        Random random(seed, i);
        const Twist step = draw_hypothesis(patches, free, random);
        hypotheses[i] = {step, score(few, step, {.factor = 4})};  // A hypothesis has errors of its own.
      },
      64);
  std::ranges::stable_sort(hypotheses, std::greater(), &Hypothesis::score);
  hypotheses.resize(kRefined);
  hypotheses.insert(hypotheses.begin(), {Twist::Zero(), 0});

  parallel_for(
      hypotheses.size(),
      [&](std::size_t i) {
        Twist& step = hypotheses[i].step;
        for (const float factor : {4.0F, 4.0F, 2.0F, 1.0F, 1.0F, 1.0F})
          step = reweighted_step(patches, free, step, {factor});
        hypotheses[i].score = score(patches, step, {});
      },
      1);
  return std::ranges::max(hypotheses, {}, &Hypothesis::score).step;
}

Twist refine_consensus(std::span<const Observation> patches, const FreeDirections& free, Twist step,
                       double correlated) {
  for (int round = 0; round < 4; ++round)
    step = reweighted_step(patches, free, step, {1, static_cast<float>(correlated * correlated)});
  return step;
}

double correlated_error(std::span<const Observation> patches, const Twist& step, double bound) {
  // The mean square of a standard normal variable within 2.5 deviations. A wider peak looks flat there, and has more.
  constexpr float kWindow = 2.5F;
  constexpr float kMeanSquareInWindow = 0.9113F;
  std::vector<float> squares;
  for (const Observation& patch : patches) squares.push_back(std::pow(patch.after(step.cast<float>()), 2.0F));
  const auto too_narrow = [&](double deviation) {
    double excess = 0;
    for (std::size_t i = 0; i < patches.size(); ++i) {
      const float z_squared = squares[i] / (patches[i].variance + static_cast<float>(deviation * deviation));
      if (z_squared < kWindow * kWindow) excess += z_squared - kMeanSquareInWindow;
    }
    return excess >= 0;
  };
  if (!too_narrow(0)) return 0;
  // Upwards in small steps, to find the narrowest peak and not the envelope of several.
  double high = bound / 128;
  while (high < bound && too_narrow(high)) high *= std::numbers::sqrt2;
  double low = high / std::numbers::sqrt2;
  for (int halving = 0; halving < 5; ++halving) (too_narrow((low + high) / 2) ? low : high) = (low + high) / 2;
  return std::min(high, bound);
}

double agreement(std::span<const Observation> patches, const Twist& step, double correlated) {
  return score(patches, step, {1, static_cast<float>(correlated * correlated)});
}

}  // namespace stillpoint
