#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include <Eigen/Geometry>

namespace stillpoint::io {

/// Mosaics inherit a mark for no data from each of their sources, so there may be a few at either end of the heights.
inline constexpr std::size_t kMostMarks = 3;

/// The few lowest distinct values, ascending, and how often each occurs. The places that are left hold infinity.
struct Lowest {
  struct Level {
    double value = HUGE_VAL;
    std::size_t count = 0;
  };
  std::array<Level, kMostMarks + 1> levels;

  void add(Level level) {
    if (level.value > levels.back().value) return;
    auto* const place = std::ranges::lower_bound(levels, level.value, {}, &Level::value);
    if (place->value != level.value) {
      std::shift_right(place, levels.end(), 1);
      *place = {level.value};
    }
    place->count += level.count;
  }
};

/// What tells whether points may have marks or strays among them.
struct Extremes {
  Eigen::AlignedBox3d bounds;
  /// Of the heights, and of their negatives.
  std::array<Lowest, 2> ends;

  void add(const Eigen::Vector3d& point) {
    bounds.extend(point);
    ends[0].add({point.z(), 1});
    ends[1].add({-point.z(), 1});
  }

  /// Whether adding the point would change nothing, as for nearly all. False if it is not finite.
  [[nodiscard]] bool surround(const Eigen::Vector3d& point) const {
    return (point.head<2>().array() >= bounds.min().head<2>().array()).all() &&
           (point.head<2>().array() <= bounds.max().head<2>().array()).all() &&
           point.z() > ends[0].levels.back().value && -point.z() > ends[1].levels.back().value;
  }

  void operator+=(const Extremes& other) {
    bounds.extend(other.bounds);
    for (const int end : {0, 1}) {
      for (const Lowest::Level& level : other.ends[end].levels) ends[end].add(level);
    }
  }

  /// From lowest to highest, without those that may be marks. Negative if there are hardly any others.
  [[nodiscard]] double relief() const { return -ends[1].levels.back().value - ends[0].levels.back().value; }
};

}  // namespace stillpoint::io
