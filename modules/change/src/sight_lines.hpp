#pragma once

#include "unmatched.hpp"

// Which way to look from a vacated area. Parallel lines neither cross nor spread, as the normals of rough ground do, so
// the depths along them add up to the volume.

namespace stillpoint {

/// How far to look from an area if the user does not say: four times its size. Beyond that, chance alone finds it a
/// partner in a cluttered scene.
inline float usual_range(const Area& area) { return 4 * static_cast<float>(std::sqrt(area.extent.area)); }

class SightLines {
 public:
  SightLines(const SurfacePairs& pairs, const NewSurface& surface);

  /// Calls aim(point, direction) for each of the area's points, with a unit vector towards the open side.
  void from(const Area& area, float range, const std::function<void(Index, const Point&)>& aim) const;

 private:
  [[nodiscard]] const Area* twin_of(const Area& area, float range) const;
  [[nodiscard]] Point way_to(const Area& twin, const Area& area) const;
  void along_mean_normals(std::span<Index> points, const std::function<void(Index, const Point&)>& aim) const;

  const SurfacePairs& pairs_;
  const NewSurface& new_;
  /// Of the new areas.
  KdTree centres_;
};

}  // namespace stillpoint
