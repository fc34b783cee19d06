#pragma once

#include "site.hpp"
#include "stillpoint/series/series.hpp"

namespace stillpoint::series {

/// Aligns the scan, guided by its predecessor, and measures it against the reference. Writes its files, and fills in
/// its record from the verdict on. Returns the number of its tiles if it only prepares those, and otherwise nothing.
std::optional<std::size_t> measure_epoch(Site& site, const Held& scan, EpochRecord& epoch, const AddOptions& options);

/// Measures a stored epoch against its predecessor, from the stored files alone, so that it comes out the same whenever
/// it is done.
void measure_increment(Site& site, const EpochRecord& epoch);

}  // namespace stillpoint::series
