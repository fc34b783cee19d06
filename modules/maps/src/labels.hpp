#pragma once

#include <string>
#include <vector>

#include <Eigen/Geometry>

namespace stillpoint {

/// A short text that belongs to something on a map. Lengths are in pixels, with y downwards.
struct Label {
  std::string text;
  std::string attributes;
  /// Places on the thing, with the best first, and the box around it.
  std::vector<Eigen::Vector2d> places;
  Eigen::AlignedBox2d bounds;
  /// Whether it is large enough to show beside a text that lies on it.
  bool has_room = false;
};

/// Each as near to its thing as it can be without leaving the frame, or covering another label or a small thing. The
/// first come first, and one that finds no room is left out: far from its thing, it would mislead.
std::string draw_labels(const std::vector<Label>& labels, const Eigen::AlignedBox2d& frame);

}  // namespace stillpoint
