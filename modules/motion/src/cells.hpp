#pragma once

#include <ranges>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// The windows around a cell, in cells. Their radii are about 13, 22 and 36 spacings, so they fit in a tile's halo.
inline constexpr std::array kWindowCells{9, 25, 64};
enum WindowSize : std::uint8_t { kSmallWindow, kMiddleWindow, kLargeWindow };

/// The reference in pieces of about 64 points, each of which gets one vector. They are branches of its tree, so they
/// cost nothing to find, follow the local spacing, and need no direction to be up.
class Cells {
 public:
  explicit Cells(const Epoch& reference);

  [[nodiscard]] Index size() const { return centres_.size(); }
  [[nodiscard]] const KdTree& centres() const { return centres_; }
  [[nodiscard]] const Point& centre(Index cell) const { return centres_.points()[cell]; }
  [[nodiscard]] auto points(Index cell) const { return std::views::iota(ranges_[cell].first, ranges_[cell].second); }

  /// The share of the cell's points that pass the test.
  template <class Test>
  [[nodiscard]] float share(Index cell, const Test& passes) const {
    return static_cast<float>(std::ranges::count_if(points(cell), passes)) / static_cast<float>(points(cell).size());
  }
  /// Calls visit(other) for each cell of the window, the middle one included.
  template <class Visit>
  void for_each_around(Index cell, WindowSize window, const Visit& visit) const {
    windows_[window].for_each(cell, visit);
  }
  template <class Test>
  [[nodiscard]] int count_around(Index cell, WindowSize window, const Test& passes) const {
    int count = 0;
    for_each_around(cell, window, [&](Index other) { count += passes(other) ? 1 : 0; });
    return count;
  }

 private:
  KdTree centres_;
  std::vector<std::pair<Index, Index>> ranges_;
  std::vector<NeighbourGraph> windows_;
};

}  // namespace stillpoint
