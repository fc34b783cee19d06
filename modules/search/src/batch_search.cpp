#include "stillpoint/search/batch_search.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/parallel.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

using Node = KdTree::Node;
using LaneBits = unsigned;

// Both distances round alike, so a box is never computed to be farther than a point inside it.
HWY_INLINE Floats squared_distance(const Queries& queries, Index part, const Point& point) {
  const auto along = [&](int axis) HWY_ATTR { return load(queries[axis], part) - hn::Set(kFloats, point[axis]); };
  return squared_norm(along(0), along(1), along(2));
}

HWY_INLINE Floats squared_distance(const Queries& queries, Index part, const KdTree::Box& box) {
  const auto along = [&](int axis) HWY_ATTR {
    const Floats query = load(queries[axis], part);
    return query - hn::Clamp(query, hn::Set(kFloats, box.low[axis]), hn::Set(kFloats, box.high[axis]));
  };
  return squared_norm(along(0), along(1), along(2));
}

/// Brings a batch to every leaf that can hold a point nearer than `bound` to one of its queries.
/// `visit_leaf` may lower the bound.
template <class VisitLeaf>
class Walk {
 public:
  Walk(const KdTree& tree, const Queries& queries, const Lanes& bound, const VisitLeaf& visit_leaf)
      : tree_(tree), queries_(queries), bound_(bound), visit_leaf_(visit_leaf) {}

  /// First takes each query to its own subtree of at least `points` points. Without those early bounds, one query
  /// far from the others would drag the batch through every leaf between them.
  void from_home(Index points) {
    home_leaves_ = (points + kLeafSize - 1) / kLeafSize;
    go_home(reach(tree_.root()), (1U << kLeafSize) - 1);
    for (Index i = 0; i < home_count_; ++i) waiting_[waiting_count_++] = homes_[i];
    search();
  }

  void from_root() {
    waiting_[waiting_count_++] = reach(tree_.root());
    search();
  }

 private:
  static constexpr Index kParts = kLeafSize / kWidth;

  /// A node with the queries' squared distances from its box.
  struct Reached {
    Floats distances[kParts];
    Node node;
  };

  [[nodiscard]] HWY_INLINE Reached reach(const Node& node) const {
    Reached reached;
    for (Index part = 0; part < kParts; ++part)
      reached.distances[part] = squared_distance(queries_, part * kWidth, tree_.box(node));
    reached.node = node;
    return reached;
  }

  [[nodiscard]] HWY_INLINE bool within_bound(const Reached& at) const {
    auto any = hn::MaskFalse(kFloats);
    for (Index part = 0; part < kParts; ++part) any = hn::Or(any, at.distances[part] < load(bound_, part * kWidth));
    return !hn::AllFalse(kFloats, any);
  }

  static HWY_INLINE LaneBits nearer(const Reached& one, const Reached& other) {
    LaneBits bits = 0;
    for (Index part = 0; part < kParts; ++part) {
      bits |= static_cast<LaneBits>(hn::BitsFromMask(kFloats, one.distances[part] < other.distances[part]))
              << part * kWidth;
    }
    return bits;
  }

  /// The subtrees that no query enters are left waiting, so that the way down is not gone twice.
  void go_home(Reached at, LaneBits lanes) {
    while (at.node.right().leaves >= home_leaves_) {
      const Reached left = reach(at.node.left());
      const Reached right = reach(at.node.right());
      const LaneBits go_right = nearer(right, left) & lanes;
      if (go_right == lanes) {
        waiting_[waiting_count_++] = left;
        at = right;
        continue;
      }
      if (go_right == 0) {
        waiting_[waiting_count_++] = right;
      } else {
        go_home(right, go_right);
      }
      at = left;
      lanes &= ~go_right;
    }
    homes_[home_count_++] = at;
  }

  void search() {
    for (Index count = waiting_count_; count > 0;) {
      const Reached& next = waiting_[--count];
      if (!within_bound(next)) continue;
      const Node node = next.node;
      if (node.leaves == 1) {
        visit_leaf_(node.first_leaf);
        continue;
      }
      const Reached left = reach(node.left());
      const Reached right = reach(node.right());
      // The one that most queries are nearer to comes out first. Without a branch, which could not be predicted.
      const Index keeps_left = within_bound(left) ? 1 : 0;
      const Index keeps_right = within_bound(right) ? 1 : 0;
      const bool right_first = hwy::PopCount(nearer(right, left)) > kLeafSize / 2;
      const bool left_below = keeps_right == 0 || (keeps_left != 0 && right_first);
      waiting_[count + (left_below ? 0 : 1)] = left;
      waiting_[count + (left_below ? 1 : 0)] = right;
      count += keeps_left + keeps_right;
    }
  }

  const KdTree& tree_;
  const Queries& queries_;
  const Lanes& bound_;
  const VisitLeaf& visit_leaf_;
  /// One per level on each query's way home, the homes, and one per level of the search itself.
  std::array<Reached, (kLeafSize + 2) * std::numeric_limits<Index>::digits> waiting_;
  std::array<Reached, kLeafSize> homes_;
  Index waiting_count_ = 0;
  Index home_count_ = 0;
  Index home_leaves_ = 1;
};

/// Merges a leaf's distances into each lane's ascending list, through a chain of minima and maxima without branches.
/// Floats that are not negative sort as their bits do, and processors compare integers faster.
void merge_leaf(const Point* leaf, const Queries& queries, std::span<Lanes> nearest) {
  constexpr Index kAtOnce = 4;  // Distances per pass over the list, which then is loaded and stored less often.
  const hn::RebindToSigned<decltype(kFloats)> integers;
  using Bits = hn::Vec<decltype(integers)>;
  for (Index part = 0; part < kLeafSize; part += kWidth) {
    Bits pending[kLeafSize + kAtOnce];
    Index count = 0;
    const Floats bound = load(nearest.back(), part);
    HWY_UNROLL(16)
    for (Index j = 0; j < kLeafSize; ++j) {
      const Floats distance = squared_distance(queries, part, leaf[j]);
      pending[count] = hn::BitCast(integers, distance);
      count += hn::AllFalse(kFloats, distance < bound) ? 0 : 1;
    }
    for (Index j = 0; j < kAtOnce; ++j) pending[count + j] = hn::BitCast(integers, hn::Inf(kFloats));
    for (Index first = 0; first < count; first += kAtOnce) {
      Bits carried[kAtOnce] = {pending[first], pending[first + 1], pending[first + 2], pending[first + 3]};
      for (Lanes& rank : nearest) {
        Bits kept = hn::BitCast(integers, load(rank, part));
        for (Bits& other : carried) {
          const Bits lower = hn::Min(kept, other);
          other = hn::Max(kept, other);
          kept = lower;
        }
        hn::Store(hn::BitCast(kFloats, kept), kFloats, rank.lane + part);
      }
    }
  }
}

void find_leaves(const KdTree& tree, const Queries& queries, bool counted, std::span<Lanes> nearest,
                 std::vector<Index>& leaves) {
  const auto visit_leaf = [&](Index leaf) HWY_ATTR {
    leaves.push_back(leaf);
    if (counted) merge_leaf(tree.leaf(leaf), queries, nearest);
  };
  Walk walk(tree, queries, nearest.back(), visit_leaf);
  if (counted) return walk.from_home(static_cast<Index>(nearest.size()));
  walk.from_root();
}

/// Links the points up to `reach`, and returns the largest number that any query has.
Index link_leaves(const KdTree& tree, const Queries& queries, const Lanes& reach, std::span<const Index> leaves,
                  std::vector<Link>& links) {
  links.clear();
  hn::Vec<decltype(kWords)> counts[kLeafSize / kWidth];
  for (auto& count : counts) count = hn::Zero(kWords);
  for (const Index leaf : leaves) {
    Link link{leaf, {}};
    auto any = hn::Zero(kWords);
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      auto members = hn::Zero(kWords);
      HWY_UNROLL(16)
      for (Index j = 0; j < kLeafSize; ++j) {
        const auto inside =
            hn::RebindMask(kWords, squared_distance(queries, part, tree.leaf(leaf)[j]) <= load(reach, part));
        members = hn::MaskedAddOr(members, inside, members, hn::Set(kWords, 1U << j));
      }
      hn::StoreU(hn::TruncateTo(kHalfWords, members), kHalfWords, link.members.data() + part);
      counts[part / kWidth] += hn::PopulationCount(members);
      any |= members;
    }
    if (!hn::AllTrue(kWords, any == hn::Zero(kWords))) links.push_back(link);
  }
  Index most = 0;
  for (const auto& count : counts) most = std::max(most, hn::ReduceMax(kWords, count));
  return most;
}

void find_nearest_of_batch(const KdTree& tree, const Queries& queries, Lanes& bound, Index* indices) {
  const auto visit_leaf = [&](Index leaf) HWY_ATTR {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Floats least = load(bound, part);
      auto index = hn::LoadU(kWords, indices + part);
      HWY_UNROLL(16)
      for (Index j = 0; j < kLeafSize; ++j) {
        const Floats distance = squared_distance(queries, part, tree.leaf(leaf)[j]);
        index = hn::IfThenElse(hn::RebindMask(kWords, distance < least), hn::Set(kWords, leaf * kLeafSize + j), index);
        least = hn::Min(least, distance);
      }
      hn::Store(least, kFloats, bound.lane + part);
      hn::StoreU(index, kWords, indices + part);
    }
  };
  Walk(tree, queries, bound, visit_leaf).from_home(1);
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(find_leaves);
HWY_EXPORT(link_leaves);
HWY_EXPORT(find_nearest_of_batch);

/// Finite even for no radius, so that the points at infinity that fill the last leaf are never found.
float squared_reach(float radius) { return std::min(radius * radius, std::numeric_limits<float>::max()); }

/// A walk passes over what is not strictly nearer than its bound, and a radius includes its own length.
Lanes initial_bound(float radius) {
  Lanes bound;
  std::ranges::fill(bound.lane, std::nextafter(squared_reach(radius), kUnbounded));
  return bound;
}

/// Of the points exactly at a query's reach, keeps the first ones, until it has `count` neighbours.
void drop_surplus_ties(std::span<Link> links, std::span<const Link> nearer, Index count) {
  for (Index lane = 0; lane < kLeafSize; ++lane) {
    Index wanted = count - NeighbourBatch{0, kLeafSize, nearer}.count(lane);
    auto twin = nearer.begin();
    for (Link& link : links) {
      unsigned kept = twin != nearer.end() && twin->leaf == link.leaf ? (twin++)->members[lane] : 0;
      for (unsigned ties = link.members[lane] & ~kept; ties != 0 && wanted > 0; ties &= ties - 1, --wanted) {
        kept |= ties & -ties;
      }
      link.members[lane] = static_cast<std::uint16_t>(kept);
    }
  }
}

}  // namespace

Queries to_lanes(std::span<const Point> queries) {
  Queries lanes;
  for (std::size_t lane = 0; lane < kLeafSize; ++lane) {
    for (int axis = 0; axis < 3; ++axis) lanes[axis].lane[lane] = queries[std::min(lane, queries.size() - 1)][axis];
  }
  return lanes;
}

void BatchSearch::find(std::span<const Point> queries, const Neighbourhood& widest) {
  queries_ = to_lanes(queries);
  nearest_.assign(std::max<Index>(widest.count, 1), initial_bound(widest.radius));
  leaves_.clear();
  if (tree_->size() == 0) return;
  HWY_DYNAMIC_DISPATCH(find_leaves)(*tree_, queries_, widest.count > 0, nearest_, leaves_);
  std::ranges::sort(leaves_);
}

std::span<const Link> BatchSearch::links(const Neighbourhood& neighbourhood) {
  const Index count = neighbourhood.count;
  Lanes reach;
  std::ranges::fill(reach.lane, squared_reach(neighbourhood.radius));
  for (Index lane = 0; count > 0 && lane < kLeafSize; ++lane) {
    reach.lane[lane] = std::min(reach.lane[lane], squared_distance(lane, count - 1));
  }
  const Index most = HWY_DYNAMIC_DISPATCH(link_leaves)(*tree_, queries_, reach, leaves_, links_);
  if (count > 0 && most > count) {
    for (float& lane : reach.lane) lane = std::nextafter(lane, -1.0F);
    std::vector<Link> nearer;
    HWY_DYNAMIC_DISPATCH(link_leaves)(*tree_, queries_, reach, leaves_, nearer);
    drop_surplus_ties(links_, nearer, count);
  }
  return links_;
}

void search_batches(const KdTree& tree, std::span<const Point> queries, const Neighbourhood& neighbourhood,
                    const BatchVisitor& visit) {
  parallel_blocks(batch_count(queries.size()), kBatchesPerTask, [&](std::size_t begin, std::size_t end) {
    BatchSearch search(tree);
    for (std::size_t batch = begin; batch < end; ++batch) {
      const std::span<const Point> points = batch_of(queries, batch);
      search.find(points, neighbourhood);
      visit({static_cast<Index>(batch * kLeafSize), static_cast<Index>(points.size()), search.links(neighbourhood)});
    }
  });
}

std::vector<Nearest> find_nearest(const KdTree& tree, std::span<const Point> queries, float radius) {
  std::vector<Nearest> found(queries.size(), {kNoIndex, kUnbounded});
  if (tree.size() == 0) return found;
  const Lanes initial = initial_bound(radius);
  const auto find_batch = [&](std::size_t batch) {
    const std::span<const Point> points = batch_of(queries, batch);
    Lanes bound = initial;
    std::array<Index, kLeafSize> indices;
    indices.fill(kNoIndex);
    HWY_DYNAMIC_DISPATCH(find_nearest_of_batch)(tree, to_lanes(points), bound, indices.data());
    for (std::size_t lane = 0; lane < points.size(); ++lane) {
      if (indices[lane] != kNoIndex) found[batch * kLeafSize + lane] = {indices[lane], bound.lane[lane]};
    }
  };
  parallel_for(batch_count(queries.size()), find_batch, kBatchesPerTask);
  return found;
}

}  // namespace stillpoint
#endif
