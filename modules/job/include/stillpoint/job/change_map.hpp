#pragma once

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Adds Red, Green and Blue to the epoch's columns: the displacement on its diverging scale, for viewers that have
/// none.
void add_colours(Epoch& epoch);

/// Turns the reference into the change map, with the columns that it takes from the epoch: the main results first, then
/// its own attributes, then the other columns.
void add_results(Scan& reference, Epoch& epoch);

}  // namespace stillpoint
