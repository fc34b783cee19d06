#pragma once

#include "stillpoint/stage/epoch.hpp"

// A file that stores its coordinates in coarse steps turns a level floor into terraces. Their points agree with each
// other perfectly, and are all wrong by up to half a step.

namespace stillpoint {

/// Along each axis of the epoch's file, in the frame's unit: the step that the file states, or a coarser one that its
/// values show, as those of floats at survey coordinates do.
Eigen::Vector3d coordinate_steps(const Epoch& epoch, const Frame& frame);

/// The variance that rounding leaves in the height of a fit of that radius, through points that scatter by that
/// variance. The normal is along the file's axes.
float rounding_variance(const Eigen::Vector3d& steps, const Point& normal, float radius, float scatter);

}  // namespace stillpoint
