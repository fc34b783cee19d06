#pragma once

#include <span>
#include <vector>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// A quadric fitted to the points nearest to a query, as a height field along a given direction. Points that do not
/// belong to the query's own sheet of surface, such as strays or the far side of a thin plate, are left out.
struct SurfaceFit {
  /// From the query to the surface, along the direction.
  float height = kUnknown;
  /// The surface's, there, on the direction's side.
  Point normal = Point::Zero();
  /// The deviation of the points from the surface: their noise, and whatever shape a quadric cannot follow.
  float sigma = kUnknown;
  /// The variance of the height, per sigma squared. About 4 / count amid the points, and rising fast outside them.
  float leverage = kUnknown;
  /// The variance of the normal's tilt in either direction, per sigma squared.
  float tilt_leverage = kUnknown;
  /// The points' root-mean-square distance from their centre, across the direction.
  float radius = kUnknown;
  /// The distance from the query to the nearest point that was used, across the direction.
  float gap = kUnknown;
  /// The points that were used.
  float count = 0;

  /// Whether there is a surface at the query's place: the points surround it, and form a sheet.
  [[nodiscard]] bool covers_query() const { return leverage < 2 && sigma < 0.5F * radius; }
  [[nodiscard]] float tilt_variance() const { return sigma * sigma * tilt_leverage; }
  [[nodiscard]] float area_per_point() const { return 6.2831853F * radius * radius / count; }
};

/// One fit per query, along its unit direction; none where that is NaN. It starts with `count` points and takes more
/// where those lie along one scan line or drown in their noise.
std::vector<SurfaceFit> fit_surfaces(const KdTree& tree, std::span<const Point> queries,
                                     std::span<const Point> directions, int count);

/// The same, along the normal of the points around each query.
std::vector<SurfaceFit> fit_free_surfaces(const KdTree& tree, std::span<const Point> queries, int count);

/// The points per fit that suit the epoch. Fewer than usual where its shape, and not its noise, limits the fits: that
/// shows as a deviation that grows with their size.
int suitable_fit_count(Epoch& epoch);

/// The same around each of the epoch's own points, along its normals, with the neighbourhoods that stages share.
/// `visit` is called on all threads.
void for_each_own_fit(Epoch& epoch, int count, const std::function<void(Index, const SurfaceFit&)>& visit);

}  // namespace stillpoint
