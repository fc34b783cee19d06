#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "stillpoint/search/batch_search.hpp"

namespace stillpoint {

/// Some of a tree's points, as bits per leaf like the neighbours, so that those among them are counted a leaf at a
/// time.
class FlaggedPoints {
 public:
  template <class Test>
  FlaggedPoints(std::size_t size, const Test& is_flagged) : leaves_(batch_count(size), 0) {
    parallel_for(
        size, [&](Index i) { leaves_[i / kLeafSize] |= is_flagged(i) ? 1U << (i % kLeafSize) : 0; }, 256 * kLeafSize);
  }

  /// Whether a leaf of the batch's neighbours has any. If not, nothing need be counted.
  [[nodiscard]] bool may_be_around(const NeighbourBatch& batch) const {
    return std::ranges::any_of(batch.links, [&](const Link& link) { return leaves_[link.leaf] != 0; });
  }

  [[nodiscard]] int count_around(const NeighbourBatch& batch, Index lane) const {
    int count = 0;
    for (const Link& link : batch.links) {
      if (leaves_[link.leaf] != 0) count += std::popcount(link.members[lane] & leaves_[link.leaf]);
    }
    return count;
  }

 private:
  std::vector<unsigned> leaves_;
};

}  // namespace stillpoint
