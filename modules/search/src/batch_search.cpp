#include "stillpoint/search/batch_search.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/parallel.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "batch_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "shortlists-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// A batch on its way through the tree.
struct Search {
  const KdTree& tree;
  const Queries& queries;
  Bits lanes;
  Lanes& bound;

  template <class Visit>
  void for_each_fan(const Visit& visit) const {
    walk(tree, queries, bound, visit, {0, lanes});
  }

  /// Calls visit(leaf) for these children of a fan of leaves, in ascending order.
  template <class Visit>
  HWY_INLINE void for_each_leaf(Index fan, Bits children, const Visit& visit) const {
    for_each_bit(children, [&](Index child) HWY_ATTR { visit(tree.fan(fan).first_child + child); });
  }

  [[nodiscard]] HWY_INLINE Bits leaves_near(const ReachedFan& at) const {
    return children_near(tree.fan(at.fan), queries, at.lanes, bound);
  }
};

/// A walk passes over what is not strictly nearer than its bound. This one lets it reach the given one itself.
Lanes just_beyond(const Lanes& bound) {
  Lanes beyond = bound;
  for (float& lane : beyond.lane) lane = lane * 1.001F + std::numeric_limits<float>::min();
  return beyond;
}

/// Every leaf that one query needs is measured from all, which takes no branches.
void find_together(const Search& search, const SharedHome& home, Index count, std::vector<ReachedFan>& fans) {
  Shortlists lists(count, search.bound);
  const auto add = [&](Index fan, Bits children) HWY_ATTR {
    search.for_each_leaf(fan, children,
                         [&](Index leaf) HWY_ATTR { lists.add(search.tree.leaf(leaf), search.queries); });
  };
  fans.push_back({home.fan, search.lanes});
  add(home.fan, home.children);
  search.for_each_fan([&](const ReachedFan& at) HWY_ATTR {
    fans.push_back(at);
    add(at.fan, search.leaves_near(at) & ~(at.fan == home.fan ? home.children : 0));
  });
}

/// Each query measures only its own leaves.
void find_apart(const Search& search, Index count, std::vector<ReachedFan>& fans) {
  constexpr Index kMostWaiting = 3 * Shortlists::kLongest;
  alignas(64) float room[kLeafSize][kMostWaiting + Candidates::kSpareRoom];
  std::array<Candidates, kLeafSize> candidates;
  for (Index lane = 0; lane < kLeafSize; ++lane) candidates[lane].values = room[lane];
  const auto add = [&](Index leaf, Index lane) HWY_ATTR {
    candidates[lane].add(SpreadLeaf(search.tree.leaf(leaf)), query_in(search.queries, lane), search.bound.lane[lane]);
  };
  for_each_home(search.tree, search.queries, search.lanes, batch_count(count + count / 2), add);
  Lanes at_home = search.bound;
  Shortlists(count, at_home).take(candidates);
  std::ranges::transform(just_beyond(at_home).lane, search.bound.lane, search.bound.lane,
                         [](float one, float other) { return std::min(one, other); });

  Shortlists lists(count, search.bound);
  search.for_each_fan([&](const ReachedFan& at) HWY_ATTR {
    fans.push_back(at);
    // Listed first, since the end of a loop per query could not be predicted.
    const KdTree::Fan& fan = search.tree.fan(at.fan);
    std::array<Index, (kLeafSize + 1) * kLeafSize> meetings;
    std::size_t size = 0;
    for_each_bit(at.lanes, [&](Index lane) HWY_ATTR {
      const Sixteen distances = squared_distances(fan, query_in(search.queries, lane));
      for (Index k = 0; k < kParts; ++k) {
        const auto near = hn::RebindMask(kWords, distances[k] < all(search.bound.lane[lane]));
        hn::StoreU(hn::Compress(hn::Iota(kWords, lane * kLeafSize + k * kWidth), near), kWords, &meetings[size]);
        size += hn::CountTrue(kWords, near);
      }
    });
    Index most = 0;
    for (const Index meeting : std::span(meetings).first(size)) {
      add(fan.first_child + meeting % kLeafSize, meeting / kLeafSize);
      most = std::max(most, candidates[meeting / kLeafSize].count);
    }
    if (most >= 3 * count) lists.take(candidates);
  });
  lists.take(candidates);
}

void find_many(const Search& alone, Index count, std::vector<ReachedFan>& fans) {
  const Index lane = std::countr_zero(alone.lanes);
  Longlist list(count, alone.bound.lane[lane]);
  alone.for_each_fan([&](const ReachedFan& at) HWY_ATTR {
    fans.push_back(at);
    alone.for_each_leaf(at.fan, alone.leaves_near(at), [&](Index leaf) HWY_ATTR {
      list.add(SpreadLeaf(alone.tree.leaf(leaf)), query_in(alone.queries, lane));
    });
    list.thin();
  });
  list.finish();
}

/// Lowers the bound to each query's neighbour of rank `count`, unless that is 0, and adds the fans within it. They come
/// in any order, and one may come twice.
void find_fans(const KdTree& tree, const Queries& queries, Bits lanes, Index count, Lanes& bound,
               std::vector<ReachedFan>& fans) {
  const Search search{tree, queries, lanes, bound};
  if (count == 0) return search.for_each_fan([&](const ReachedFan& at) { fans.push_back(at); });
  if (count > Shortlists::kLongest)
    return for_each_bit(lanes,
                        [&](Index lane) HWY_ATTR { find_many({tree, queries, 1U << lane, bound}, count, fans); });
  const SharedHome home(tree, queries, batch_count(count) + 2);
  home.suits_all ? find_together(search, home, count, fans) : find_apart(search, count, fans);
}

/// For each query of a part of the batch, the leaf's points up to that squared distance.
HWY_INLINE Words points_within(const Point* leaf, const Queries& queries, Index part, Floats reach) {
  Words points = hn::Zero(kWords);
  HWY_UNROLL(16)
  for (Index j = 0; j < kLeafSize; ++j) {
    const auto is_within = hn::RebindMask(kWords, squared_distances(queries, part, leaf[j]) <= reach);
    points = hn::MaskedAddOr(points, is_within, points, hn::Set(kWords, 1U << j));
  }
  return points;
}

/// Of the points exactly at a query's reach, drops that many of the last.
void drop_ties(const KdTree& tree, const Queries& queries, Index lane, float reach, Index surplus,
               std::span<Link> links) {
  for (auto link = links.rbegin(); surplus > 0; ++link) {
    std::uint16_t& members = link->members[lane];
    if (members == 0) continue;
    const SpreadLeaf leaf(tree.leaf(link->leaf));
    Bits ties = 0;
    for (Index part = 0; part < kLeafSize; part += kWidth)
      ties |= bits_of(leaf.squared_distances(part, query_in(queries, lane)) == all(reach), part);
    for (; ties != 0 && surplus > 0; --surplus) {
      members ^= std::bit_floor(ties);
      ties ^= std::bit_floor(ties);
    }
  }
}

/// Links the points up to `reach`, and at most `count` of them unless that is 0.
void link_leaves(const KdTree& tree, const Queries& queries, const Lanes& reach, Index count,
                 std::span<const ReachedFan> fans, std::vector<Link>& links) {
  Lanes beyond = just_beyond(reach);
  const Search search{tree, queries, 0, beyond};
  std::array<Words, kParts> counts;
  counts.fill(hn::Zero(kWords));
  std::size_t size = 0;
  for (const ReachedFan& at : fans) {
    if (links.size() < size + kLeafSize) links.resize(2 * (size + kLeafSize));
    search.for_each_leaf(at.fan, search.leaves_near(at), [&](Index leaf) HWY_ATTR {
      Link& link = links[size];
      link.leaf = leaf;
      Words any = hn::Zero(kWords);
      for (Index part = 0; part < kLeafSize; part += kWidth) {
        const Words members = points_within(tree.leaf(leaf), queries, part, load(reach, part));
        hn::StoreU(hn::TruncateTo(kHalfWords, members), kHalfWords, &link.members[part]);
        counts[part / kWidth] += hn::PopulationCount(members);
        any |= members;
      }
      size += hn::AllTrue(kWords, any == hn::Zero(kWords)) ? 0 : 1;
    });
  }
  links.resize(size);
  for (Index part = 0; count > 0 && part < kLeafSize; part += kWidth) {
    const Words found = counts[part / kWidth];
    for_each_bit(bits_of(hn::RebindMask(kFloats, found > hn::Set(kWords, count)), part), [&](Index lane) HWY_ATTR {
      drop_ties(tree, queries, lane, reach.lane[lane], hn::ExtractLane(found, lane - part) - count, links);
    });
  }
}

void find_nearest_of_batch(const KdTree& tree, const Queries& queries, Bits lanes, Lanes& bound, Index* indices) {
  const Search search{tree, queries, lanes, bound};
  const auto try_leaf = [&](Index leaf) HWY_ATTR {
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      std::array<Floats, kLeafSize> distances;
      Floats least = hn::Inf(kFloats);
      HWY_UNROLL(16)
      for (Index j = 0; j < kLeafSize; ++j) {
        distances[j] = squared_distances(queries, part, tree.leaf(leaf)[j]);
        least = hn::Min(least, distances[j]);
      }
      Words point = hn::Zero(kWords);
      HWY_UNROLL(16)
      for (Index j = kLeafSize; j-- > 0;)
        point = hn::IfThenElse(hn::RebindMask(kWords, distances[j] == least), hn::Set(kWords, j), point);
      const auto is_nearer = hn::RebindMask(kWords, least < load(bound, part));
      point = hn::IfThenElse(is_nearer, point + hn::Set(kWords, leaf * kLeafSize), hn::LoadU(kWords, indices + part));
      hn::StoreU(point, kWords, indices + part);
      hn::Store(hn::Min(least, load(bound, part)), kFloats, bound.lane + part);
    }
  };
  const SharedHome home(tree, queries, 2);
  search.for_each_leaf(home.fan, home.children, try_leaf);
  if (!home.suits_all)
    for_each_home(tree, queries, lanes, 1, [&](Index leaf, Index /*lane*/) HWY_ATTR { try_leaf(leaf); });
  search.for_each_fan([&](const ReachedFan& at) HWY_ATTR {
    search.for_each_leaf(at.fan, search.leaves_near(at) & ~(at.fan == home.fan ? home.children : 0), try_leaf);
  });
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(find_fans);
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

unsigned lanes_of(std::span<const Point> queries) { return (1U << queries.size()) - 1; }

/// Puts them in ascending order, each once.
void sort_and_join(std::vector<ReachedFan>& fans) {
  std::ranges::sort(fans, {}, &ReachedFan::fan);
  std::size_t kept = 0;
  for (const ReachedFan& next : fans) {
    if (kept > 0 && fans[kept - 1].fan == next.fan) {
      fans[kept - 1].lanes |= next.lanes;
    } else {
      fans[kept++] = next;
    }
  }
  fans.resize(kept);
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
  used_ = lanes_of(queries);
  count_ = widest.count;
  reach_ = initial_bound(widest.radius);
  fans_.clear();
  if (tree_->size() == 0) return;
  HWY_DYNAMIC_DISPATCH(find_fans)(*tree_, queries_, used_, count_, reach_, fans_);
  sort_and_join(fans_);
}

std::span<const Link> BatchSearch::links(const Neighbourhood& neighbourhood) {
  const Index count = neighbourhood.count;
  Lanes reach = reach_;
  if (count > 0 && count != count_ && !fans_.empty()) {
    const std::size_t known = fans_.size();
    HWY_DYNAMIC_DISPATCH(find_fans)(*tree_, queries_, used_, count, reach, fans_);
    fans_.resize(known);
  }
  for (float& lane : reach.lane) lane = std::min(lane, squared_radius(neighbourhood.radius));
  std::fill(reach.lane + std::bit_width(used_), std::end(reach.lane), -1.0F);
  HWY_DYNAMIC_DISPATCH(link_leaves)(*tree_, queries_, reach, count, fans_, links_);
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
    HWY_DYNAMIC_DISPATCH(find_nearest_of_batch)(tree, to_lanes(points), lanes_of(points), bound, indices.data());
    for (std::size_t lane = 0; lane < points.size(); ++lane) {
      if (indices[lane] != kNoIndex) found[batch * kLeafSize + lane] = {indices[lane], bound.lane[lane]};
    }
  };
  parallel_for(batch_count(queries.size()), find_batch, kBatchesPerTask);
  return found;
}

}  // namespace stillpoint
#endif
