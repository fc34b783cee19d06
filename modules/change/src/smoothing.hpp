#pragma once

#include "surface_pairs.hpp"

namespace stillpoint {

/// Gives each point the distance between its two surfaces, and its variance; NaN where there is none.
///
/// The distances are averaged `passes` times over the neighbours that lie on the same face and agree within their
/// noise, so that steps, creases and steep scars keep their shape. Averaging the difference, and not each scan, leaves
/// curvature harmless. `graph` has the `count` neighbours that the fits were made of.
void smooth_distances(const SurfacePairs& pairs, const NeighbourGraph& graph, int count, int passes,
                      std::span<float> distance, std::span<float> variance);

}  // namespace stillpoint
