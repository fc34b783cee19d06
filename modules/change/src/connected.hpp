#pragma once

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/geometry/local_shape.hpp"

namespace stillpoint {

using Group = std::vector<Index>;

/// The length of outline that a point of that area has for each of its kDefaultNeighbours that lies outside. Along a
/// straight edge, a strip of one spacing's length has 2 k^1.5 / (3 pi^1.5) such pairs, for k neighbours.
inline float outline_per_outsider(float area_per_point) { return std::sqrt(area_per_point) / 10.7F; }

/// Splits the members, which must be ascending, into the groups that hang together through neighbours for which
/// belong_together(member, neighbour) holds. That is called on all threads, and only for two members.
template <class Test>
std::vector<Group> connected_groups(Epoch& epoch, std::span<const Index> members, const Test& belong_together) {
  if (members.empty()) return {};
  std::vector<Index> place(epoch.size(), kNoIndex);
  parallel_for(members.size(), [&](Index k) { place[members[k]] = k; });
  DisjointSets sets(members.size());
  const auto join_to = [&](Index i) {
    return [&, i](Index j) {
      if (place[j] != kNoIndex && belong_together(i, j)) sets.join(place[i], place[j]);
    };
  };
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  parallel_for(members.size(), [&](std::size_t k) { graph.for_each(members[k], join_to(members[k])); });

  // Those neighbours may all lie along one scan line. One point per leaf looks for the next line.
  const std::vector<Index> probes = LeafProbes(members).points;
  const std::vector<Point> places = gather(epoch.points(), probes);
  std::vector<Index> counts(probes.size());
  for_each_planar_shape(epoch.tree(), places, kDefaultNeighbours, kMostNeighbours,
                        [&](Index probe, const Shape& shape) { counts[probe] = shape.count; });
  parallel_blocks(probes.size(), kBatchesPerTask * kLeafSize, [&](std::size_t begin, std::size_t end) {
    BatchSearch search(epoch.tree());
    for (std::size_t probe = begin; probe < end; ++probe) {
      if (counts[probe] > kDefaultNeighbours)
        search.for_each_near(places[probe], {2 * counts[probe]}, join_to(probes[probe]));
    }
  });

  std::vector<Group> groups;
  std::vector<Index> group_of_root(members.size());
  for (Index k = 0; k < members.size(); ++k) {
    const Index root = sets.root(k);
    if (root == k) {  // A root is its set's first member.
      group_of_root[root] = static_cast<Index>(groups.size());
      groups.emplace_back();
    }
    groups[group_of_root[root]].push_back(members[k]);
  }
  return groups;
}

}  // namespace stillpoint
