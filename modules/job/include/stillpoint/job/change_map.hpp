#pragma once

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Adds Red, Green and Blue: the displacement on a diverging scale of that range, for viewers that have none.
void add_colours(Columns& results, double range);

/// Turns rows of the reference into those of the change map: the main results first, then its own attributes, then the
/// other results. Their vectors are turned from the frame to the files' axes.
void add_results(Scan& reference, Columns results, const Frame& frame);

}  // namespace stillpoint
