#pragma once

#include <Eigen/Geometry>

namespace stillpoint {

/// Square cells over a part of a map, row by row from the top.
struct Grid {
  /// The top left corner.
  Eigen::Vector2d corner;
  double cell = 1;
  int width = 0;
  int height = 0;

  /// Its edges are multiples of `cell`, so that the grids of different scans line up. Throws InputError if it is huge.
  static Grid covering(const Eigen::AlignedBox2d& box, double cell);

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(width) * height; }
  /// In cells from the corner, rightwards and downwards.
  [[nodiscard]] Eigen::Vector2d place(const Eigen::Vector2d& on_map) const {
    return Eigen::Vector2d(on_map.x() - corner.x(), corner.y() - on_map.y()) / cell;
  }
};

}  // namespace stillpoint
