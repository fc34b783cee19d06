#pragma once

#include <functional>

#include "stillpoint/core/random.hpp"
#include "stillpoint/distances/mesh_surface.hpp"

// Things for a Scanner to look at.

namespace stillpoint {

/// The surface place(u, v) over the unit square, in so many cells. Its front is where u turns anticlockwise into v.
MeshSurface sheet_body(const std::function<Eigen::Vector3d(double, double)>& place, int columns, int rows);

MeshSurface box_body(const Eigen::AlignedBox3d& box);

/// A ball of leaves, which stops about three in four of the beams through its middle.
MeshSurface bush_body(const Eigen::Vector3d& centre, double radius, Random& random);

}  // namespace stillpoint
