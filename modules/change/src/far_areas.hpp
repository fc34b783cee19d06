#pragma once

#include "surface_pairs.hpp"

namespace stillpoint {

/// A reference point whose counterpart is far, with the normal there.
struct FarPoint {
  Index point;
  Point normal;
};

/// A surface that only the current scan saw, such as the back of a wall, is no change of the front. This removes the
/// far counterparts that face away, and those whose area neither rises from the ground beside it nor breaks off from
/// it at a step.
void drop_unrelated(SurfacePairs& pairs, std::vector<FarPoint> far, Epoch& current, const NeighbourGraph& graph);

}  // namespace stillpoint
