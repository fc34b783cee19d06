#pragma once

#include "site.hpp"

namespace stillpoint::series {

/// Brings the smoothing and the regions up to date, from the epoch at that time to the last.
///
/// Both go from epoch to epoch. Their state is kept for the last epoch, so that adding one takes a single step, and for
/// every sixteenth, so that a late or a removed one need not go back to the start.
void update_history(Site& site, double from);

/// Decides which points of a map that was derived from that epoch's have changed. The map is the columns of the
/// survey's reference.
void flag_changes(Survey& survey, const EpochRecord& epoch, double false_alarm_chance);

}  // namespace stillpoint::series
