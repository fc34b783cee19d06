#include "patch_table.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "patch_table.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

using Blocks = std::span<const PatchTable::Block>;
using Row = std::array<Floats, 6>;

/// Calls visit(jacobian, residual, weight, squared deviations) with the patches after the step.
template <class Visit>
HWY_INLINE void for_each_patch(Blocks blocks, const Twist& step, const PatchTable::Allowance& allowance,
                               const Visit& visit) {
  Row by;
  for (int k = 0; k < 6; ++k) by[k] = all(static_cast<float>(step[k]));
  for (const PatchTable::Block& block : blocks) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Row jacobian;
      for (int k = 0; k < 6; ++k) jacobian[k] = load(block.jacobian[k], part);
      const Floats residual = load(block.residual, part) + dot(jacobian, by);
      const Floats weight =
          all(1) / hn::MulAdd(all(allowance.factor), load(block.variance, part), all(allowance.added));
      visit(jacobian, residual, weight, residual * residual * weight);
    }
  }
}

/// Tukey's biweight of a squared number of deviations. It ends at three.
HWY_INLINE Floats closeness(Floats squared_sigmas) {
  const Floats share = hn::Max(all(0), hn::NegMulAdd(squared_sigmas, all(1.0F / 9), all(1)));
  return share * share;
}

double sum_agreement(Blocks blocks, const Twist& step, const PatchTable::Allowance& allowance) {
  constexpr float kNearly = 9;
  Floats agree = all(0), nearly_agree = all(0);
  for_each_patch(blocks, step, allowance, [&](const Row&, Floats, Floats, Floats squared) HWY_ATTR {
    agree += closeness(squared);
    nearly_agree += closeness(squared * all(1 / kNearly));
  });
  return std::pow(hn::ReduceSum(kFloats, agree), 2) / (hn::ReduceSum(kFloats, nearly_agree) + 1e-6);
}

void sum_equations(Blocks blocks, const Twist& step, const PatchTable::Allowance& allowance,
                   NormalEquations& equations) {
  Row gradient;
  gradient.fill(all(0));
  std::array<Row, 6> hessian;
  hessian.fill(gradient);
  for_each_patch(blocks, step, allowance,
                 [&](const Row& jacobian, Floats residual, Floats weight, Floats squared) HWY_ATTR {
                   for (int row = 0; row < 6; ++row) {
                     const Floats weighted = closeness(squared) * weight * jacobian[row];
                     gradient[row] = hn::MulAdd(weighted, residual, gradient[row]);
                     for (int k = 0; k <= row; ++k)
                       hessian[row][k] = hn::MulAdd(weighted, jacobian[k], hessian[row][k]);
                   }
                 });
  for (int row = 0; row < 6; ++row) {
    equations.gradient[row] = hn::ReduceSum(kFloats, gradient[row]);
    for (int k = 0; k <= row; ++k)
      equations.hessian(row, k) = equations.hessian(k, row) = hn::ReduceSum(kFloats, hessian[row][k]);
  }
}

float sum_excess(Blocks blocks, const Twist& step, const PatchTable::Allowance& allowance) {
  // The mean square of a standard normal variable within 2.5 deviations. A wider peak looks flat there, and has more.
  constexpr float kWindow = 2.5F;
  constexpr float kMeanSquareInWindow = 0.9113F;
  Floats excess = all(0);
  for_each_patch(blocks, step, allowance, [&](const Row&, Floats, Floats, Floats squared) HWY_ATTR {
    excess += hn::IfThenElseZero(squared < all(kWindow * kWindow), squared - all(kMeanSquareInWindow));
  });
  return hn::ReduceSum(kFloats, excess);
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {

HWY_EXPORT(sum_agreement);
HWY_EXPORT(sum_equations);
HWY_EXPORT(sum_excess);

PatchTable::PatchTable(std::span<const Observation> patches) : blocks_(batch_count(patches.size())) {
  const Observation spare{.residual = std::numeric_limits<float>::max(), .variance = 1};
  for (std::size_t i = 0; i < blocks_.size() * kLeafSize; ++i) {
    const Observation& patch = i < patches.size() ? patches[i] : spare;
    Block& block = blocks_[i / kLeafSize];
    for (int k = 0; k < 6; ++k) block.jacobian[k].lane[i % kLeafSize] = patch.jacobian[k];
    block.residual.lane[i % kLeafSize] = patch.residual;
    block.variance.lane[i % kLeafSize] = patch.variance;
  }
}

double PatchTable::agreement(const Twist& step, const Allowance& allowance) const {
  return HWY_DYNAMIC_DISPATCH(sum_agreement)(blocks_, step, allowance);
}

NormalEquations PatchTable::equations(const Twist& step, const Allowance& allowance) const {
  NormalEquations sum;
  HWY_DYNAMIC_DISPATCH(sum_equations)(blocks_, step, allowance, sum);
  return sum;
}

bool PatchTable::is_as_wide_as(const Twist& step, const Allowance& allowance) const {
  return HWY_DYNAMIC_DISPATCH(sum_excess)(blocks_, step, allowance) >= 0;
}

}  // namespace stillpoint
#endif
