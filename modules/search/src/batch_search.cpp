#include "stillpoint/search/batch_search.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/parallel.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "selection-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

using Node = KdTree::Node;
using LaneBits = unsigned;

HWY_INLINE LaneBits bits_of(Mask mask, Index part) {
  return static_cast<LaneBits>(hn::BitsFromMask(kFloats, mask)) << part;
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

  [[nodiscard]] HWY_INLINE Floats squared_distances(Index part, const Queries& queries, Index lane) const {
    const auto along = [&](int axis) HWY_ATTR { return parts_[part / kWidth][axis] - all(queries[axis].lane[lane]); };
    return squared_norm(along(0), along(1), along(2));
  }

  /// One bit for each point up to that squared distance from the query.
  [[nodiscard]] HWY_INLINE unsigned within(const Queries& queries, Index lane, float reach) const {
    unsigned bits = 0;
    for (Index part = 0; part < kLeafSize; part += kWidth)
      bits |= bits_of(squared_distances(part, queries, lane) <= all(reach), part);
    return bits;
  }

 private:
  std::array<Vector, kLeafSize / kWidth> parts_;
};

// All distances round alike, so a box is never computed to be farther than a point inside it.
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
class Walk {
 public:
  Walk(const KdTree& tree, const Queries& queries, Lanes& bound) : tree_(tree), queries_(queries), bound_(bound) {}

  /// Takes each query to its own subtree of at least `points` points, whose size then bounds its search. Without that,
  /// one query far from the others would drag the batch through every leaf between them.
  void start_at_homes(Index points) {
    home_leaves_ = (points + kLeafSize - 1) / kLeafSize;
    go_home(reach(tree_.root()), (1U << kLeafSize) - 1);
    for (const Reached& home : std::span(homes_).first(home_count_)) {
      waiting_[waiting_count_++] = home;
      if (std::min(home.node.leaves * kLeafSize, tree_.size() - home.node.first_leaf * kLeafSize) >= points)
        bound_by(tree_.box(home.node));
    }
  }

  void start_at_root() { waiting_[waiting_count_++] = reach(tree_.root()); }

  /// How many different homes the queries have.
  [[nodiscard]] Index homes() const { return home_count_; }

  /// Calls visit(ReachedLeaf), which may lower the bound.
  template <class Visit>
  void search(const Visit& visit) {
    for (Index count = waiting_count_; count > 0;) {
      const Reached& next = waiting_[--count];
      const LaneBits lanes = within_bound(next);
      if (lanes == 0) continue;
      const Node node = next.node;
      if (node.leaves == 1) {
        visit(ReachedLeaf{node.first_leaf, lanes});
        continue;
      }
      const Reached left = reach(node.left());
      const Reached right = reach(node.right());
      // The one that most queries are nearer to comes out first. Without a branch, which could not be predicted.
      const Index keeps_left = within_bound(left) != 0 ? 1 : 0;
      const Index keeps_right = within_bound(right) != 0 ? 1 : 0;
      const bool right_first = 2 * hwy::PopCount(nearer(right, left) & lanes) > hwy::PopCount(lanes);
      const bool left_below = keeps_right == 0 || (keeps_left != 0 && right_first);
      waiting_[count + (left_below ? 0 : 1)] = left;
      waiting_[count + (left_below ? 1 : 0)] = right;
      count += keeps_left + keeps_right;
    }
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

  [[nodiscard]] HWY_INLINE LaneBits within_bound(const Reached& at) const {
    LaneBits bits = 0;
    for (Index part = 0; part < kParts; ++part)
      bits |= bits_of(at.distances[part] < load(bound_, part * kWidth), part * kWidth);
    return bits;
  }

  /// Lowers the bound to just beyond the box's farthest corner.
  void bound_by(const KdTree::Box& box) {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      const auto along = [&](int axis) HWY_ATTR {
        const Floats query = load(queries_[axis], part);
        return hn::Max(query - all(box.low[axis]), all(box.high[axis]) - query);
      };
      const Floats beyond =
          hn::MulAdd(squared_norm(along(0), along(1), along(2)), all(1.001F), all(std::numeric_limits<float>::min()));
      hn::Store(hn::Min(load(bound_, part), beyond), kFloats, bound_.lane + part);
    }
  }

  static HWY_INLINE LaneBits nearer(const Reached& one, const Reached& other) {
    LaneBits bits = 0;
    for (Index part = 0; part < kParts; ++part)
      bits |= bits_of(one.distances[part] < other.distances[part], part * kWidth);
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

  const KdTree& tree_;
  const Queries& queries_;
  Lanes& bound_;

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

/// Finds the distance of each query's neighbour of one rank. It keeps each query's candidates unsorted, and thins them
/// now and then. Unlike a sorted list, that costs the same per candidate for any rank, and nothing for idle lanes.
class Candidates {
 public:
  Candidates(const KdTree& tree, const Queries& queries, Index rank, Lanes& bound)
      : tree_(tree), queries_(queries), rank_(rank), most_(2 * rank), bound_(bound) {
    thread_local std::vector<float> room;
    room.resize(std::max(room.size(), stride() * kLeafSize));
    room_ = room.data();
  }

  HWY_INLINE void add(const ReachedLeaf& reached) {
    const SpreadLeaf leaf(tree_.leaf(reached.leaf));
    for (LaneBits lanes = reached.lanes; lanes != 0; lanes &= lanes - 1) {
      const Index lane = std::countr_zero(lanes);
      for (Index part = 0; part < kLeafSize; part += kWidth) {
        const Floats distances = leaf.squared_distances(part, queries_, lane);
        append(lane, distances, distances < all(bound_.lane[lane]));
      }
      if (counts_[lane] >= most_) thin(lane);
    }
  }

  /// Lowers the bound to the distance of that rank, for the queries that have as many candidates.
  void finish() {
    for (Index lane = 0; lane < kLeafSize; ++lane) {
      if (counts_[lane] >= rank_) lower_bound(lane, 0);
    }
  }

 private:
  [[nodiscard]] std::size_t stride() const { return most_ + 3 * kLeafSize; }
  [[nodiscard]] float* of(Index lane) const { return room_ + lane * stride(); }

  HWY_INLINE void append(Index lane, Floats distances, Mask chosen) {
    hn::StoreU(hn::Compress(distances, chosen), kFloats, of(lane) + counts_[lane]);
    counts_[lane] += hn::CountTrue(kFloats, chosen);
  }

  void lower_bound(Index lane, Index slack) {
    bound_.lane[lane] = value_of_rank({of(lane), counts_[lane]}, rank_, slack, 0, bound_.lane[lane]);
  }

  /// Those at the new bound need not be kept: if too few lie below it in the end, it is the answer.
  void thin(Index lane) {
    lower_bound(lane, rank_ / 4);
    for (Index i = 0, before = std::exchange(counts_[lane], 0); i < before; i += kWidth) {
      const Floats distances = hn::LoadU(kFloats, of(lane) + i);
      append(lane, distances,
             hn::And(hn::FirstN(kFloats, std::min(kWidth, before - i)), distances < all(bound_.lane[lane])));
    }
  }

  const KdTree& tree_;
  const Queries& queries_;
  Index rank_;
  Index most_;
  Lanes& bound_;
  float* room_;
  std::array<Index, kLeafSize> counts_{};
};

/// Spare lanes, which repeat the last query, are left out where they would cost time.
void find_leaves(const KdTree& tree, const Queries& queries, Index used, bool counted, std::span<Lanes> nearest,
                 std::vector<ReachedLeaf>& leaves) {
  // Up to here, sorted lists for all lanes at once are the faster.
  constexpr Index kLongestList = 24;
  constexpr Index kMostHomes = 8;
  Lanes& bound = nearest.back();
  std::fill(bound.lane + used, bound.lane + kLeafSize, 0.0F);
  Walk walk(tree, queries, bound);
  if (!counted) {
    walk.start_at_root();
    return walk.search([&](const ReachedLeaf& leaf) { leaves.push_back(leaf); });
  }
  const auto count = static_cast<Index>(nearest.size());
  walk.start_at_homes(count);
  if (count <= kLongestList && walk.homes() <= kMostHomes && used > kMostHomes) {
    std::ranges::fill(nearest, Lanes(bound));
    return walk.search([&](const ReachedLeaf& leaf) HWY_ATTR {
      leaves.push_back(leaf);
      merge_leaf(tree.leaf(leaf.leaf), queries, nearest);
    });
  }
  Candidates candidates(tree, queries, count, bound);
  walk.search([&](const ReachedLeaf& leaf) HWY_ATTR {
    leaves.push_back(leaf);
    candidates.add(leaf);
  });
  candidates.finish();
}

void narrow_reach(const KdTree& tree, const Queries& queries, Index count, std::span<const ReachedLeaf> leaves,
                  Lanes& reach) {
  Candidates candidates(tree, queries, count, reach);
  for (const ReachedLeaf& leaf : leaves) candidates.add(leaf);
  candidates.finish();
}

/// Of the points exactly at a query's reach, drops that many of the last.
void drop_ties(const KdTree& tree, const Queries& queries, Index lane, float reach, Index surplus,
               std::span<Link> links) {
  for (auto link = links.rbegin(); surplus > 0; ++link) {
    std::uint16_t& members = link->members[lane];
    if (members == 0) continue;
    unsigned ties = members & ~SpreadLeaf(tree.leaf(link->leaf)).within(queries, lane, std::nextafter(reach, -1.0F));
    for (; ties != 0 && surplus > 0; --surplus) {
      members ^= std::bit_floor(ties);
      ties ^= std::bit_floor(ties);
    }
  }
}

/// Links the points up to `reach`, and at most `count` of them unless that is 0.
void link_leaves(const KdTree& tree, const Queries& queries, const Lanes& reach, Index count,
                 std::span<const ReachedLeaf> leaves, std::vector<Link>& links) {
  links.assign(leaves.size(), Link{});
  std::array<Index, kLeafSize> counts{};
  Link* next = links.data();
  for (const ReachedLeaf& reached : leaves) {
    const SpreadLeaf leaf(tree.leaf(reached.leaf));
    unsigned any = 0;
    for (LaneBits lanes = reached.lanes; lanes != 0; lanes &= lanes - 1) {
      const Index lane = std::countr_zero(lanes);
      const unsigned members = leaf.within(queries, lane, reach.lane[lane]);
      next->members[lane] = static_cast<std::uint16_t>(members);
      counts[lane] += hwy::PopCount(members);
      any |= members;
    }
    next->leaf = reached.leaf;
    next += any != 0 ? 1 : 0;
  }
  links.resize(next - links.data());
  for (Index lane = 0; count > 0 && lane < kLeafSize; ++lane) {
    if (counts[lane] > count) drop_ties(tree, queries, lane, reach.lane[lane], counts[lane] - count, links);
  }
}

void find_nearest_of_batch(const KdTree& tree, const Queries& queries, Lanes& bound, Index* indices) {
  Walk walk(tree, queries, bound);
  walk.start_at_homes(1);
  walk.search([&](const ReachedLeaf& reached) HWY_ATTR {
    const Index leaf = reached.leaf;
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
  });
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(find_leaves);
HWY_EXPORT(narrow_reach);
HWY_EXPORT(link_leaves);
HWY_EXPORT(find_nearest_of_batch);

/// Finite even for no radius, so that the points at infinity that fill the last leaf are never found.
float squared_radius(float radius) { return std::min(radius * radius, std::numeric_limits<float>::max()); }

/// A walk passes over what is not strictly nearer than its bound, and a radius includes its own length.
Lanes initial_bound(float radius) {
  Lanes bound;
  std::ranges::fill(bound.lane, std::nextafter(squared_radius(radius), kUnbounded));
  return bound;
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
  nearest_.resize(std::max<Index>(widest.count, 1));
  nearest_.back() = initial_bound(widest.radius);
  leaves_.clear();
  if (tree_->size() == 0) return;
  HWY_DYNAMIC_DISPATCH(find_leaves)(*tree_, queries_, static_cast<Index>(queries.size()), widest.count > 0, nearest_,
                                    leaves_);
  std::ranges::sort(leaves_, {}, &ReachedLeaf::leaf);
}

std::span<const Link> BatchSearch::links(const Neighbourhood& neighbourhood) {
  const Index count = neighbourhood.count;
  Lanes reach = nearest_.back();
  if (count > 0 && count != nearest_.size())
    HWY_DYNAMIC_DISPATCH(narrow_reach)(*tree_, queries_, count, leaves_, reach);
  for (float& lane : reach.lane) lane = std::min(lane, squared_radius(neighbourhood.radius));
  HWY_DYNAMIC_DISPATCH(link_leaves)(*tree_, queries_, reach, count, leaves_, links_);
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
