#pragma once

#include "site.hpp"

namespace stillpoint::series {

/// Aligns the scan, guided by its predecessor, and measures it against that and the reference. Writes its files, and
/// fills in its record from the verdict on.
void measure_epoch(Site& site, const Input& scan, EpochRecord& epoch, const Progress& progress);

/// Measures a stored epoch's increment anew, for when its predecessor has changed.
void measure_increment_again(Site& site, const EpochRecord& epoch);

}  // namespace stillpoint::series
