#pragma once

#include <atomic>
#include <numeric>
#include <vector>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// Union-find, safe on several threads. The root of a set is its lowest member, so the outcome does not depend on the
/// order of the joins.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parent_(size) { std::iota(parent_.begin(), parent_.end(), 0); }

  Index root(Index item) {
    for (Index above = parent(item).load(kOrder); above != item; above = parent(item).load(kOrder)) {
      const Index further = parent(above).load(kOrder);
      if (further == above) return above;
      parent(item).store(further, kOrder);  // Any ancestor will do, so a race with another thread does no harm.
      item = further;
    }
    return item;
  }

  void join(Index first, Index second) {
    while ((first = root(first)) != (second = root(second))) {
      Index higher = std::max(first, second);
      if (parent(higher).compare_exchange_weak(higher, std::min(first, second), kOrder)) return;
    }
  }

 private:
  static constexpr std::memory_order kOrder = std::memory_order_relaxed;
  std::atomic_ref<Index> parent(Index item) { return std::atomic_ref(parent_[item]); }

  std::vector<Index> parent_;
};

}  // namespace stillpoint
