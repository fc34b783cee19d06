// What vector kernels over a batch of queries have in common. Highway includes this once per instruction set, hence
// the toggling guard. Include it after <hwy/foreach_target.h>.
#if defined(STILLPOINT_LANES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLPOINT_LANES_INL
#undef STILLPOINT_LANES_INL
#else
#define STILLPOINT_LANES_INL
#endif

#include <hwy/highway.h>

#include "stillpoint/search/batch_search.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr hn::CappedTag<float, kLeafSize> kFloats;
inline constexpr hn::RebindToUnsigned<decltype(kFloats)> kWords;
inline constexpr hn::Rebind<std::uint16_t, decltype(kWords)> kHalfWords;
using Floats = hn::Vec<decltype(kFloats)>;
using Words = hn::Vec<decltype(kWords)>;
using Mask = hn::Mask<decltype(kFloats)>;

/// Narrower instruction sets take a batch in several parts, of this many lanes.
inline constexpr Index kWidth = hn::MaxLanes(kFloats);

HWY_INLINE Floats load(const Lanes& lanes, Index part) { return hn::Load(kFloats, lanes.lane + part); }

HWY_INLINE Floats all(float value) { return hn::Set(kFloats, value); }

using Vector = std::array<Floats, 3>;

HWY_INLINE Vector everywhere(const Point& point) { return {all(point[0]), all(point[1]), all(point[2])}; }

template <std::size_t kSize>
HWY_INLINE Floats dot(const std::array<Floats, kSize>& first, const std::array<Floats, kSize>& second) {
  Floats sum = first[0] * second[0];
  for (std::size_t i = 1; i < kSize; ++i) sum = hn::MulAdd(first[i], second[i], sum);
  return sum;
}

/// Two unit vectors at right angles to the direction and to each other.
HWY_INLINE std::array<Vector, 2> across(const Vector& direction) {
  const auto& [x, y, z] = direction;
  const Floats sign = hn::CopySignToAbs(all(1), z);
  const Floats a = all(-1) / (sign + z);
  const Floats b = x * y * a;
  return {Vector{all(1) + sign * x * x * a, sign * b, hn::Neg(sign * x)}, Vector{b, sign + y * y * a, hn::Neg(y)}};
}

HWY_INLINE Floats squared_norm(Floats x, Floats y, Floats z) { return hn::MulAdd(z, z, hn::MulAdd(y, y, x * x)); }

/// Exchanges the rows and the columns of a square.
HWY_INLINE void transpose(std::array<Floats, kWidth>& square) {
  HWY_UNROLL(4)
  for (Index round = 1; round < kWidth; round *= 2) {
    const std::array<Floats, kWidth> before = square;
    HWY_UNROLL(8)
    for (Index i = 0; i < kWidth / 2; ++i) {
      square[2 * i] = hn::InterleaveWholeLower(kFloats, before[i], before[i + kWidth / 2]);
      square[2 * i + 1] = hn::InterleaveWholeUpper(kFloats, before[i], before[i + kWidth / 2]);
    }
  }
}

/// value(lane) in each lane.
template <class Value>
HWY_INLINE Floats collect(const Value& value) {
  Lanes values;
  for (Index lane = 0; lane < kWidth; ++lane) values.lane[lane] = value(lane);
  return load(values, 0);
}

/// Calls store(lane, value) for each lane.
template <class Store>
HWY_INLINE void scatter(Floats values, const Store& store) {
  Lanes spilled;
  hn::Store(values, kFloats, spilled.lane);
  for (Index lane = 0; lane < kWidth; ++lane) store(lane, spilled.lane[lane]);
}

/// Calls visit(index, member) for each point that is a neighbour in some lane of the part. `member` marks those lanes.
template <class Visit>
HWY_INLINE void for_each_member(std::span<const Link> links, Index part, const Visit& visit) {
  for (const Link& link : links) {
    const auto members = hn::PromoteTo(kWords, hn::LoadU(kHalfWords, link.members.data() + part));
    unsigned used = 0;
    for (Index lane = 0; lane < kWidth; ++lane) used |= link.members[part + lane];
    for (; used != 0; used &= used - 1) {
      const int j = std::countr_zero(used);
      visit(link.leaf * kLeafSize + j, hn::RebindMask(kFloats, hn::TestBit(members, hn::Set(kWords, 1U << j))));
    }
  }
}

/// The same with a third argument: the point minus the query in those lanes, and zero in the others.
template <class Visit>
HWY_INLINE void for_each_offset(const KdTree& tree, std::span<const Link> links, const Queries& queries, Index part,
                                const Visit& visit) {
  const Floats query[3] = {load(queries[0], part), load(queries[1], part), load(queries[2], part)};
  const Point* const points = tree.points().data();
  for_each_member(links, part, [&](Index j, Mask member) HWY_ATTR {
    const Point& point = points[j];
    visit(j, member,
          Vector{hn::IfThenElseZero(member, all(point[0]) - query[0]),
                 hn::IfThenElseZero(member, all(point[1]) - query[1]),
                 hn::IfThenElseZero(member, all(point[2]) - query[2])});
  });
}

}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
