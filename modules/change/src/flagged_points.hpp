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
        leaves_.size(),
        [&](Index leaf) {
          unsigned bits = 0;
          for (Index j = 0; j < std::min<std::size_t>(kLeafSize, size - leaf * kLeafSize); ++j)
            bits |= (is_flagged(leaf * kLeafSize + j) ? 1U : 0U) << j;
          leaves_[leaf] = bits;
        },
        512);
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
