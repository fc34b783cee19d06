#pragma once

#include <functional>

#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// For the next epoch of a series: finds the reference's `anchor`, the ground that has stood still so far, in the
/// current scan, which must not have been moved yet. Returns the pose that fits it, and sets the survey's start pose.
///
/// `last` is the pose of the epoch before. `with_predecessor` returns this scan aligned on that epoch, from which it
/// differs far less than from the reference; it is called only if `last` does not do. The anchor loses what these two
/// show to have gone, or to have begun to move.
Pose follow_stable_ground(Survey& survey, const Pose& last, const std::function<Survey()>& with_predecessor);

}  // namespace stillpoint
