#pragma once

#include <span>
#include <vector>

#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/vegetation.hpp"

namespace stillpoint {

/// How far the points of a neighbourhood scatter about their plane on the scan's better surfaces. 0 if it has none.
float surface_noise(const KdTree& tree);

/// Whether points with these variances, largest first, are as flat as a surface with that noise.
bool is_thin(const Point& variances, float noise);

/// Tells plants and strays from hard surface by shape alone. The graph has kDefaultNeighbours, and `known_hard` one
/// flag per point. The tree must hold at least kVicinityPoints.
std::vector<Cover> cover_by_shape(const KdTree& tree, const NeighbourGraph& graph, std::vector<std::uint8_t> known_hard,
                                  float noise);

}  // namespace stillpoint
