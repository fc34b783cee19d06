// Finds how far off each query's neighbour of some rank is. Include it as lanes-inl.hpp is.
#if defined(STILLPOINT_SHORTLISTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLPOINT_SHORTLISTS_INL
#undef STILLPOINT_SHORTLISTS_INL
#else
#define STILLPOINT_SHORTLISTS_INL
#endif

#include <utility>
#include <vector>

#include "selection-inl.hpp"
#include "walk-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {

/// The squared distances from one query that are below its bound, unsorted.
struct Candidates {
  float* values;
  Index count = 0;

  /// The most that one fan adds, and the vector that may be written or read beyond them.
  static constexpr Index kSpareRoom = (kLeafSize + 2) * kLeafSize;

  HWY_INLINE void add(Floats distances, Mask chosen) {
    hn::StoreU(hn::Compress(distances, chosen), kFloats, values + count);
    count += hn::CountTrue(kFloats, chosen);
  }

  HWY_INLINE void add(const SpreadLeaf& leaf, const Vector& query, float bound) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      const Floats distances = leaf.squared_distances(part, query);
      add(distances, distances < all(bound));
    }
  }
};

/// The pairs of places that a sorting network puts in order, one after the other.
struct Network {
  std::array<std::pair<Index, Index>, 192> pairs{};
  Index size = 0;

  constexpr void add(Index lower, Index upper) { pairs[size++] = {lower, upper}; }

  /// Sorts any values, by Batcher's merge exchange (Knuth 5.2.2, algorithm M).
  static constexpr Network sorting(Index length) {
    Network network;
    for (Index p = length / 2; p > 0; p /= 2) {
      for (Index q = length / 2, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p) {
        for (Index i = 0; i + d < length; ++i) {
          if ((i & p) == r) network.add(i, i + d);
        }
      }
    }
    return network;
  }

  /// Sorts values that first rise and then fall, as a bitonic merger does after zeros up to a power of two.
  static constexpr Network merging(Index length) {
    Network network;
    const Index zeros = std::bit_ceil(length) - length;
    for (Index d = std::bit_ceil(length) / 2; d > 0; d /= 2) {
      for (Index i = 0; i + d < length; ++i) {
        if (((i + zeros) & d) == 0) network.add(i, i + d);
      }
    }
    return network;
  }
};

template <const Network& kNetwork, std::size_t kLength>
HWY_INLINE void put_in_order(std::array<Floats, kLength>& values) {
  HWY_UNROLL(192)
  for (Index k = 0; k < kNetwork.size; ++k) {
    Floats& lower = values[kNetwork.pairs[k].first];
    Floats& upper = values[kNetwork.pairs[k].second];
    upper = hn::Max(std::exchange(lower, hn::Min(lower, upper)), upper);
  }
}

/// For ranks up to 64: an ascending list of the least distances for each query, all side by side. Distances join them
/// 16 at a time through sorting networks, which have no branches. The last of each list is the query's bound.
class Shortlists {
 public:
  static constexpr Index kLongest = 64;

  /// If too few distances lie below the bound, it is the answer. Zeros put the one of that rank at the end.
  Shortlists(Index rank, Lanes& bound) : length_(rank <= 20 ? 20 : std::bit_ceil(rank)), bound_(bound) {
    std::fill_n(lists_.begin(), length_ - rank, Lanes{});
    std::fill_n(lists_.begin() + (length_ - rank), rank, bound_);
  }

  /// All points of the leaf for all queries.
  HWY_INLINE void add(const Point* leaf, const Queries& queries) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      merge(part, [&](Group& group) HWY_ATTR {
        HWY_UNROLL(16)
        for (Index j = 0; j < kLeafSize; ++j) group[j] = squared_distances(queries, part, leaf[j]);
      });
    }
  }

  /// Each query's own candidates, which it then no longer has.
  void take(std::array<Candidates, kLeafSize>& candidates) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Floats left =
          collect([&](Index lane) { return static_cast<float>(std::exchange(candidates[part + lane].count, 0)); });
      for (Index first = 0; !hn::AllFalse(kFloats, left > all(0)); first += kLeafSize, left -= all(kLeafSize)) {
        merge(part, [&](Group& group) HWY_ATTR {
          for (Index column = 0; column < kLeafSize; column += kWidth) {
            std::array<Floats, kWidth> square;
            for (Index row = 0; row < kWidth; ++row)
              square[row] = hn::LoadU(kFloats, candidates[part + row].values + first + column);
            transpose(square);
            HWY_UNROLL(16)
            for (Index j = 0; j < kWidth; ++j)
              group[column + j] =
                  hn::IfThenElse(left > all(static_cast<float>(column + j)), square[j], all(kUnbounded));
          }
        });
      }
    }
  }

 private:
  using Group = std::array<Floats, kLeafSize>;

  static constexpr Network kSorting = Network::sorting(kLeafSize);
  template <Index kLength>
  static constexpr Network kMerging = Network::merging(kLength);

  template <class Fill>
  HWY_INLINE void merge(Index part, const Fill& fill) {
    Group group;
    fill(group);
    put_in_order<kSorting>(group);
    if (length_ == 20) return merge_sorted<20>(part, group);
    merge_into_long(part, Group(group));
  }

  HWY_NOINLINE void merge_into_long(Index part, const Group& group) {
    length_ == 32 ? merge_sorted<32>(part, group) : merge_sorted<kLongest>(part, group);
  }

  template <Index kLength>
  HWY_INLINE void merge_sorted(Index part, const Group& group) {
    std::array<Floats, kLength> list;
    HWY_UNROLL(64)
    for (Index k = 0; k < kLength; ++k) list[k] = load(lists_[k], part);
    // These are the least of both, and they first rise and then fall.
    HWY_UNROLL(16)
    for (Index j = 0; j < kLeafSize; ++j) list[kLength - 1 - j] = hn::Min(list[kLength - 1 - j], group[j]);
    put_in_order<kMerging<kLength>>(list);
    HWY_UNROLL(64)
    for (Index k = 0; k < kLength; ++k) hn::Store(list[k], kFloats, lists_[k].lane + part);
    hn::Store(list.back(), kFloats, bound_.lane + part);
  }

  Index length_;
  Lanes& bound_;
  std::array<Lanes, kLongest> lists_;
};

/// For higher ranks, and one query. It keeps its candidates unsorted and thins them now and then, which costs the same
/// per candidate for any rank.
class Longlist {
 public:
  Longlist(Index rank, float& bound) : rank_(rank), most_(rank), bound_(bound) {
    thread_local std::vector<float> room;
    room.resize(std::max(room.size(), 2 * std::size_t{rank} + Candidates::kSpareRoom));
    kept_.values = room.data();
  }

  HWY_INLINE void add(const SpreadLeaf& leaf, const Vector& query) { kept_.add(leaf, query, bound_); }

  /// Makes room for another fan. Those at the new bound need not be kept: if too few lie below it in the end, it is the
  /// answer.
  void thin() {
    if (kept_.count < most_) return;
    most_ = 2 * rank_;
    lower_bound(rank_ / 4);
    for (Index i = 0, before = std::exchange(kept_.count, 0); i < before; i += kWidth) {
      const Floats distances = hn::LoadU(kFloats, kept_.values + i);
      kept_.add(distances, hn::And(hn::FirstN(kFloats, std::min(kWidth, before - i)), distances < all(bound_)));
    }
  }

  /// Lowers the bound to the distance of that rank.
  void finish() {
    if (kept_.count >= rank_) lower_bound(0);
  }

 private:
  void lower_bound(Index slack) {
    const float most = std::min(bound_, std::numeric_limits<float>::max());
    bound_ = value_of_rank({kept_.values, kept_.count}, rank_, slack, 0, most);
  }

  Index rank_;
  Index most_;
  float& bound_;
  Candidates kept_;
};

}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
