#pragma once

#include <algorithm>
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
          leaves_[leaf] = static_cast<std::uint16_t>(bits);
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
      count += bits_in(link.members[lane] & leaves_[link.leaf]);
    }
    return count;
  }

  /// The same for all lanes at once.
  [[nodiscard]] std::array<std::uint16_t, kLeafSize> counts_around(const NeighbourBatch& batch) const {
    std::array<std::uint16_t, kLeafSize> counts{};
    for (const Link& link : batch.links) {
      const std::uint16_t flagged = leaves_[link.leaf];
      for (Index lane = 0; lane < kLeafSize; ++lane) counts[lane] += bits_in(link.members[lane] & flagged);
    }
    return counts;
  }

  [[nodiscard]] std::uint16_t of_leaf(Index leaf) const { return leaves_[leaf]; }

 private:
  /// Unlike std::popcount, this becomes vector code on every processor.
  static std::uint16_t bits_in(std::uint16_t word) {
    word -= (word >> 1) & 0x5555;
    word = (word & 0x3333) + ((word >> 2) & 0x3333);
    word = (word + (word >> 4)) & 0x0F0F;
    return static_cast<std::uint16_t>(word * 0x0101) >> 8;
  }

  std::vector<std::uint16_t> leaves_;
};

}  // namespace stillpoint
