#pragma once

#include "stillpoint/job/units.hpp"
#include "stillpoint/pipeline/run.hpp"

namespace stillpoint {

/// Aligns two scans that are in memory, on a sample if a share is below 1. If the pipeline measures and the pose can be
/// trusted, it then measures them as one part, and runs the exports. Returns the survey that was worked on last.
/// Whoever keeps no pointer to the current scan lets the measurement free its doubles.
Survey compare_in_memory(Scans scans, const PerScan<double>& shares, const Pipeline& pipeline, const Prior* prior,
                         const Progress& progress, Outcome& outcome);

/// For the exports that give a rate.
void set_days_between_scans(Pipeline& pipeline, double days);

}  // namespace stillpoint
