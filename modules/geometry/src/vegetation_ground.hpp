#pragma once

#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// What is known of a point, once its own neighbourhood has been judged.
enum class Standing : std::uint8_t {
  kGround,
  /// Part of a smooth object, such as a stone or a pipe. It stays, whatever lies behind it.
  kObject,
  kDoubtful,
  kLoose
};

/// Under dense plants, too few beams reach the ground to make a sheet or a face. This follows the ground in from where
/// it is known, calls loose what was seen through, and takes the low plants off it.
void settle_ground(std::span<const Point> points, float noise, std::span<Standing> standings);

}  // namespace stillpoint
