#include "window_sums.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "window_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

void sum_figures(std::span<const Member> members, WindowSums& sums) {
  constexpr hn::CappedTag<double, Reading::Figures::kSize> kDoubles;
  for (std::size_t first = 0; first < Reading::Figures::kSize; first += hn::Lanes(kDoubles)) {
    hn::Vec<decltype(kDoubles)> partial[4][4];
    for (int k = 0; k < 16; ++k) partial[k / 4][k % 4] = hn::Zero(kDoubles);
    for (const Member& member : members) {
      const auto weighted = hn::Set(kDoubles, member.weight) * hn::LoadU(kDoubles, &member.reading->figures.all[first]);
      const auto term = [&](int k) HWY_ATTR { return hn::Set(kDoubles, k < 3 ? member.offset[k] : 1); };
      HWY_UNROLL(4)
      for (int a = 0; a < 4; ++a) {
        HWY_UNROLL(4)
        for (int b = 0; b <= a; ++b) partial[a][b] = hn::MulAdd(weighted * term(a), term(b), partial[a][b]);
      }
    }
    for (int a = 0; a < 4; ++a) {
      for (int b = 0; b <= a; ++b) hn::StoreU(partial[a][b], kDoubles, &sums[a][b].all[first]);
    }
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {

HWY_EXPORT(sum_figures);

void sum_over_window(std::span<const Member> members, WindowSums& sums) {
  HWY_DYNAMIC_DISPATCH(sum_figures)(members, sums);
}

}  // namespace stillpoint
#endif
