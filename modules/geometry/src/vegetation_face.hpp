#pragma once

#include <array>
#include <span>

#include "stillpoint/geometry/local_shape.hpp"

namespace stillpoint {

/// A point's vicinity is wide enough to hold a few dozen points of the ground where most beams end in plants.
inline constexpr int kVicinityPoints = 128;

/// The points' deviation from their plane, over their deviation along it.
inline float thickness(const Point& variances) { return std::sqrt(2 * variances[2] / (variances[0] + variances[1])); }

/// Where a point of a vicinity lies, relative to the vicinity's faces. Of two faces' answers, the later one here holds.
enum class Place : std::uint8_t { kUndecided, kOverFace, kOnFace };

/// A face is a plane with many points on it and next to none behind it. A beam cannot pass hard surface, and noise is
/// the same on both sides, so the scatter behind the plane says how far before it a point can still be surface.
/// Takes kVicinityPoints points and their shape.
std::array<Place, kVicinityPoints> places_in_vicinity(std::span<const Point> points, const Shape& shape);

}  // namespace stillpoint
