// Selection by counting, which has no branch per value. Include it as lanes-inl.hpp is.
#if defined(STILLPOINT_SELECTION_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLPOINT_SELECTION_INL
#undef STILLPOINT_SELECTION_INL
#else
#define STILLPOINT_SELECTION_INL
#endif

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {

/// A value among `values` that at least `rank` of them do not exceed: the least such value, or one that at most `slack`
/// more do not exceed. All lie from `low` to `high`, and a whole vector may be read past their end.
HWY_INLINE float value_of_rank(std::span<const float> values, std::size_t rank, std::size_t slack, float low,
                               float high) {
  std::size_t below_low = 0;
  std::size_t up_to_high = values.size();
  for (int pass = 0; low < high; ++pass) {
    // Values are often spread evenly. Halving now and then bounds the passes where they are not.
    const float share = static_cast<float>(2 * (rank - below_low) + slack) /
                        static_cast<float>(2 * (up_to_high - below_low) + slack + 1);
    const float guess = low + (high - low) * (pass % 4 == 3 ? 0.5F : share);
    const Floats pivot = all(guess < high ? guess : low);
    Floats under = hn::Neg(hn::Inf(kFloats));
    Floats over = hn::Inf(kFloats);
    std::size_t count = 0;
    const auto take = [&](Floats value) HWY_ATTR {
      const Mask is_under = value <= pivot;
      count += hn::CountTrue(kFloats, is_under);
      under = hn::MaskedMaxOr(under, is_under, under, value);
      over = hn::MaskedMinOr(over, value > pivot, over, value);
    };
    std::size_t i = 0;
    for (; i + kWidth <= values.size(); i += kWidth) take(hn::LoadU(kFloats, &values[i]));
    take(hn::IfThenElse(hn::FirstN(kFloats, values.size() - i), hn::LoadU(kFloats, values.data() + i),
                        hn::Inf(kFloats)));
    if (count < rank) {
      low = hn::ReduceMin(kFloats, over);
      below_low = count;
      if (count + 1 == rank) return low;
    } else {
      high = hn::ReduceMax(kFloats, under);
      up_to_high = count;
      if (count <= rank + slack) break;
    }
  }
  return high;
}

}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
