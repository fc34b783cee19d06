#include "patch_sums.hpp"

#include <algorithm>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "patch_sums.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// A probe that lies in the patch of some lane.
struct alignas(64) Member {
  /// 1 in those lanes, and 0 in the others.
  Floats weight;
  /// The same, but -1 where its normal points the other way.
  Floats side;
  Index probe;
};

std::span<const Member> members_of(std::span<const Match> matches, std::span<const std::uint8_t> present,
                                   const NeighbourBatch& batch, Index part) {
  thread_local std::vector<Member> room(std::size_t{kWidth} * Probes::kPerPatch + 1);
  Vector normal;
  for (int axis = 0; axis < 3; ++axis) {
    normal[axis] = collect(
        [&](Index lane) { return matches[batch.first_query + std::min(part + lane, batch.queries - 1)].normal[axis]; });
  }
  Member* next = room.data();
  for_each_member(batch.links, part, [&](Index j, Mask member) HWY_ATTR {
    const Point& other = matches[j].normal;
    const Floats weight = hn::IfThenElseZero(member, all(1));
    *next = {weight, hn::CopySignToAbs(weight, dot(normal, {all(other[0]), all(other[1]), all(other[2])})), j};
    next += present[j];
  });
  return {room.data(), next};
}

void sum_batch(std::span<const Match> matches, std::span<const std::uint8_t> present, const NeighbourBatch& batch,
               const float* values, int width, int sided, float* sums) {
  for (Index part = 0; part < batch.queries; part += kWidth) {
    const std::span<const Member> members = members_of(matches, present, batch, part);
    for (int term = 0; term < width; ++term) {
      const auto factor = term < sided ? &Member::side : &Member::weight;
      Floats sum = all(0);
      for (const Member& member : members)
        sum = hn::MulAdd(member.*factor, all(values[std::size_t{member.probe} * width + term]), sum);
      scatter(sum, [&](Index lane, float value) {
        if (part + lane < batch.queries) sums[std::size_t{batch.first_query + part + lane} * width + term] = value;
      });
    }
  }
}

template <class Value>
HWY_INLINE Floats median_of(std::span<const Member> members, const Value& value) {
  std::array<Floats, Probes::kPerPatch / 2 + 1> lowest;
  lowest.fill(hn::Inf(kFloats));
  Floats count = all(0);
  for (const Member& member : members) {
    count += member.weight;
    Floats carried = hn::IfThenElse(member.weight > all(0), value(member), hn::Inf(kFloats));
    for (Floats& rank : lowest) carried = hn::Max(carried, std::exchange(rank, hn::Min(rank, carried)));
  }
  Floats below = all(0), above = all(0);
  for (std::size_t rank = 0; rank < lowest.size(); ++rank) {
    below = hn::IfThenElse(all(static_cast<float>(2 * rank)) < count, lowest[rank], below);
    above = hn::IfThenElse(all(static_cast<float>(2 * rank)) <= count, lowest[rank], above);
  }
  return (below + above) * all(0.5F);
}

void spread_batch(std::span<const Match> matches, std::span<const std::uint8_t> present, const NeighbourBatch& batch,
                  ResidualSpread* spreads) {
  for (Index part = 0; part < batch.queries; part += kWidth) {
    const std::span<const Member> members = members_of(matches, present, batch, part);
    const auto residual = [&](const Member& member)
                              HWY_ATTR { return member.side * all(matches[member.probe].residual); };
    const Floats median = median_of(members, residual);
    const auto store = [&](float ResidualSpread::* field, Floats values) HWY_ATTR {
      scatter(values, [&](Index lane, float value) {
        if (part + lane < batch.queries) spreads[batch.first_query + part + lane].*field = value;
      });
    };
    store(&ResidualSpread::median, median);
    store(&ResidualSpread::deviation,
          median_of(members, [&](const Member& member) HWY_ATTR { return hn::Abs(residual(member) - median); }));
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(sum_batch);
HWY_EXPORT(spread_batch);

void for_each_present_batch(const Probes& probes, std::span<const std::uint8_t> present, const BatchVisitor& visit) {
  probes.patches.for_each_batch([&](const NeighbourBatch& batch) {
    if (std::ranges::max(present.subspan(batch.first_query, batch.queries)) != 0) visit(batch);
  });
}

}  // namespace

void sum_over_patches(const Probes& probes, std::span<const Match> matches, std::span<const std::uint8_t> present,
                      const float* values, int width, int sided, float* sums) {
  for_each_present_batch(probes, present, [&](const NeighbourBatch& batch) {
    HWY_DYNAMIC_DISPATCH(sum_batch)(matches, present, batch, values, width, sided, sums);
  });
}

std::vector<ResidualSpread> spread_over_patches(const Probes& probes, std::span<const Match> matches,
                                                std::span<const std::uint8_t> present) {
  std::vector<ResidualSpread> spreads(probes.size());
  for_each_present_batch(probes, present, [&](const NeighbourBatch& batch) {
    HWY_DYNAMIC_DISPATCH(spread_batch)(matches, present, batch, spreads.data());
  });
  return spreads;
}

}  // namespace stillpoint
#endif
