#pragma once

#include <vector>

#include "stillpoint/core/grid.hpp"
#include "stillpoint/maps/projection.hpp"
#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// The box around the points on the map, without strays that lie more than `fence` times its size beyond the bulk.
Eigen::AlignedBox2d map_bounds(std::span<const Point> points, const Projection& projection, double fence);

/// The local distance between points, for each leaf of the epoch's tree.
std::vector<float> leaf_spacings(Epoch& epoch);

/// The point that each cell shows, or kNoIndex where the scan has a hole: the nearest one of the foremost surface.
/// Surfaces that face away and points that form none come last. A changed point shows through whatever hides it.
/// Only the `chosen` points are drawn, if there are any.
std::vector<Index> rasterise(const Epoch& epoch, std::span<const float> spacings, const Projection& projection,
                             const Grid& grid, std::span<const Index> chosen = {});

/// One flag per cell: whether any of the points lies within `radius` of it on the map.
std::vector<std::uint8_t> cells_near(std::span<const Point> points, double radius, const Projection& projection,
                                     const Grid& grid);

}  // namespace stillpoint
