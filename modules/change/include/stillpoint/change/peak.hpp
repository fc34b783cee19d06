#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/search/neighbour_graph.hpp"

namespace stillpoint {

/// A region's displacement where that is surely the largest. The plain maximum would be the largest error: that of a
/// fit that met the wrong surface, or of a row of rough fits along a crease.
struct Peak {
  float value = 0;
  /// By how much its size exceeds its level of detection.
  float assured = std::numeric_limits<float>::lowest();

  void operator+=(const Peak& other) {
    if (std::pair(other.assured, other.value) > std::pair(assured, value)) *this = other;
  }

  /// A point counts with as much of its displacement as half of its neighbours have too. Those that are not alike
  /// have none of it.
  template <class IsAlike>
  void offer(Index point, std::span<const float> displacement, float lod95, const NeighbourGraph& graph,
             const IsAlike& is_alike) {
    const float level = std::isnan(lod95) ? 0 : lod95;
    if (std::abs(displacement[point]) - level < assured) return;
    FewValues<kDefaultNeighbours> around;
    graph.for_each(point, [&](Index other) {
      const bool counts = !std::isnan(displacement[other]) && is_alike(other);
      if (around.size() < kDefaultNeighbours) around.add(counts ? std::abs(displacement[other]) : 0);
    });
    const float size = std::min(std::abs(displacement[point]), around.median());
    *this += {std::copysign(size, displacement[point]), size - level};
  }

  /// A peak is never below the mean, which is all that a region has if it is too narrow to bear out any point.
  [[nodiscard]] double or_mean(double mean) const { return std::abs(mean) > std::abs(value) ? mean : value; }
};

}  // namespace stillpoint
