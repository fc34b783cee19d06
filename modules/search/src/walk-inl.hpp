// How queries get from the root of a tree to its leaves. Include it as lanes-inl.hpp is.
#if defined(STILLPOINT_WALK_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef STILLPOINT_WALK_INL
#undef STILLPOINT_WALK_INL
#else
#define STILLPOINT_WALK_INL
#endif

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {

/// One bit for each query of a batch, point of a leaf or child of a fan.
using Bits = unsigned;

inline constexpr Index kParts = kLeafSize / kWidth;
/// One value for each of those.
using Sixteen = std::array<Floats, kParts>;

HWY_INLINE Bits bits_of(Mask mask, Index part) { return static_cast<Bits>(hn::BitsFromMask(kFloats, mask)) << part; }

template <class Visit>
HWY_INLINE void for_each_bit(Bits bits, const Visit& visit) {
  for (; bits != 0; bits &= bits - 1) visit(static_cast<Index>(std::countr_zero(bits)));
}

HWY_INLINE Vector query_in(const Queries& queries, Index lane) {
  return {all(queries[0].lane[lane]), all(queries[1].lane[lane]), all(queries[2].lane[lane])};
}

/// A leaf with one point per lane, to be measured from one query at a time.
class SpreadLeaf {
 public:
  explicit HWY_INLINE SpreadLeaf(const Point* leaf) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Vector& points = parts_[part / kWidth];
      hn::LoadInterleaved3(kFloats, leaf[part].data(), points[0], points[1], points[2]);
    }
  }

  [[nodiscard]] HWY_INLINE Vector offsets(Index part, const Vector& query) const {
    const Vector& points = parts_[part / kWidth];
    return {points[0] - query[0], points[1] - query[1], points[2] - query[2]};
  }

  [[nodiscard]] HWY_INLINE Floats squared_distances(Index part, const Vector& query) const {
    const auto [x, y, z] = offsets(part, query);
    return squared_norm(x, y, z);
  }

 private:
  std::array<Vector, kParts> parts_;
};

/// From each query of a part of the batch.
HWY_INLINE Floats squared_distances(const Queries& queries, Index part, const Point& point) {
  const auto along = [&](int axis) HWY_ATTR { return load(queries[axis], part) - all(point[axis]); };
  return squared_norm(along(0), along(1), along(2));
}

/// To each child's box. All distances round alike, so a box is never computed to be farther than a point inside it.
HWY_INLINE Sixteen squared_distances(const KdTree::Fan& fan, const Vector& query) {
  Sixteen distances;
  for (Index part = 0; part < kLeafSize; part += kWidth) {
    const auto along = [&](int axis) HWY_ATTR {
      return hn::Clamp(query[axis], load(fan.low[axis], part), load(fan.high[axis], part)) - query[axis];
    };
    distances[part / kWidth] = squared_norm(along(0), along(1), along(2));
  }
  return distances;
}

/// Hands out the children of a fan, the nearest first. A distance sorts as its bits do, and the last four of those make
/// way for the child's number.
class NearestFirst {
 public:
  explicit HWY_INLINE NearestFirst(const Sixteen& distances) {
    for (Index k = 0; k < kParts; ++k) {
      keys_[k] =
          hn::AndNot(hn::Set(kWords, kLeafSize - 1), hn::BitCast(kWords, distances[k])) | hn::Iota(kWords, k * kWidth);
    }
  }

  HWY_INLINE Index take() {
    Words least = keys_[0];
    for (Index k = 1; k < kParts; ++k) least = hn::Min(least, keys_[k]);
    least = hn::MinOfLanes(kWords, least);
    for (Words& keys : keys_) keys = hn::IfThenElse(keys == least, hn::Set(kWords, ~0U), keys);
    return hn::GetLane(least) % kLeafSize;
  }

 private:
  std::array<Words, kParts> keys_;
};

/// For each child of a fan, the least squared distance of the queries whose bound it lies within, or else infinity.
HWY_INLINE Sixteen nearest_approach(const KdTree::Fan& fan, const Queries& queries, Bits lanes, const Lanes& bound) {
  Sixteen least;
  least.fill(hn::Inf(kFloats));
  for_each_bit(lanes, [&](Index lane) HWY_ATTR {
    const Sixteen own = squared_distances(fan, query_in(queries, lane));
    for (Index k = 0; k < kParts; ++k)
      least[k] = hn::Min(least[k], hn::IfThenElse(own[k] < all(bound.lane[lane]), own[k], hn::Inf(kFloats)));
  });
  return least;
}

HWY_INLINE Bits below(const Sixteen& values, float limit) {
  Bits bits = 0;
  for (Index k = 0; k < kParts; ++k) bits |= bits_of(values[k] < all(limit), k * kWidth);
  return bits;
}

/// The children of a fan that lie within the bound of any of these queries.
HWY_INLINE Bits children_near(const KdTree::Fan& fan, const Queries& queries, Bits lanes, const Lanes& bound) {
  return below(nearest_approach(fan, queries, lanes, bound), kUnbounded);
}

/// The queries whose bound one child lies within.
HWY_INLINE Bits lanes_near(const KdTree::Fan& fan, Index child, const Queries& queries, const Lanes& bound) {
  Bits lanes = 0;
  for (Index part = 0; part < kLeafSize; part += kWidth) {
    const auto along = [&](int axis) HWY_ATTR {
      const Floats query = load(queries[axis], part);
      return hn::Clamp(query, all(fan.low[axis].lane[child]), all(fan.high[axis].lane[child])) - query;
    };
    lanes |= bits_of(squared_norm(along(0), along(1), along(2)) < load(bound, part), part);
  }
  return lanes;
}

/// Brings the queries in these lanes to every fan of leaves whose box is nearer than their bound, the nearer fans
/// first. It calls visit(ReachedFan), which may lower the bound.
template <class Visit>
void walk(const KdTree& tree, const Queries& queries, const Lanes& bound, const Visit& visit, ReachedFan at) {
  const KdTree::Fan& fan = tree.fan(at.fan);
  if (fan.has_leaves) return visit(at);
  const Sixteen distances = nearest_approach(fan, queries, at.lanes, bound);
  NearestFirst order(distances);
  for (std::size_t left = hwy::PopCount(below(distances, kUnbounded)); left > 0; --left) {
    const Index child = order.take();
    if (const Bits lanes = at.lanes & lanes_near(fan, child, queries, bound); lanes != 0)
      walk(tree, queries, bound, visit, {fan.first_child + child, lanes});
  }
}

/// The leaves around the middle of a batch, as far as they are in one fan.
struct SharedHome {
  Index fan = 0;
  Bits children = 0;
  /// Whether the queries lie so close together that they share most of their neighbours.
  bool suits_all;

  HWY_INLINE SharedHome(const KdTree& tree, const Queries& queries, Index leaves) {
    Point middle;
    for (int axis = 0; axis < 3; ++axis) {
      Floats sum = load(queries[axis], 0);
      for (Index part = kWidth; part < kLeafSize; part += kWidth) sum += load(queries[axis], part);
      middle[axis] = hn::ReduceSum(kFloats, sum) / kLeafSize;
    }
    const auto children_of_fan = [&]() HWY_ATTR {
      return NearestFirst(squared_distances(tree.fan(fan), everywhere(middle)));
    };
    while (!tree.fan(fan).has_leaves) fan = tree.fan(fan).first_child + children_of_fan().take();
    const KdTree::Fan& home = tree.fan(fan);
    NearestFirst order = children_of_fan();
    float squared_size = 0;
    for (Index k = 0; k < std::min(leaves, home.children); ++k) {
      const Index child = order.take();
      children |= 1U << child;
      for (int axis = 0; axis < 3; ++axis)
        squared_size += std::pow(home.high[axis].lane[child] - home.low[axis].lane[child], 2.0F);
    }
    // Beyond this, about four leaves across, it is faster for each query to measure only its own.
    constexpr float kWidestBatch = 0.4F;
    suits_all = true;
    for (Index part = 0; part < kLeafSize; part += kWidth)
      suits_all &= hn::AllTrue(kFloats, squared_distances(queries, part, middle) <= all(kWidestBatch * squared_size));
  }
};

/// Calls visit(leaf, lane) for that many leaves near each query, though not always the nearest. Their points give each
/// a first bound. Without one, a query far from the others would be dragged through every leaf between them.
template <class Visit>
HWY_INLINE void for_each_home(const KdTree& tree, const Queries& queries, Bits lanes, Index leaves,
                              const Visit& visit) {
  std::array<Index, kLeafSize> fans{};
  const auto children_of = [&](Index lane) HWY_ATTR {
    return NearestFirst(squared_distances(tree.fan(fans[lane]), query_in(queries, lane)));
  };
  // Level by level, so that no query waits for its own last step.
  while (!tree.fan(fans[0]).has_leaves) {
    for_each_bit(
        lanes, [&](Index lane) HWY_ATTR { fans[lane] = tree.fan(fans[lane]).first_child + children_of(lane).take(); });
  }
  for_each_bit(lanes, [&](Index lane) HWY_ATTR {
    const KdTree::Fan& fan = tree.fan(fans[lane]);
    NearestFirst order = children_of(lane);
    for (Index k = 0; k < std::min(leaves, fan.children); ++k) visit(fan.first_child + order.take(), lane);
  });
}

}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
