#pragma once

#include "patch_table.hpp"
#include "stillpoint/registration/free_directions.hpp"

// The step of the pose that most patches agree with. Everything here is linear, so thousands of hypotheses cost less
// than one search for neighbours.

namespace stillpoint {

/// Samples hypotheses from a few patches each, refines the best, and returns the one with the most agreement.
/// Only noise counts as agreement here: with any more allowance, a compromise between two bodies would win.
Twist search_consensus(std::span<const Observation> patches, const FreeDirections& free, std::uint64_t seed);

/// Moves the step to the nearest peak of agreement, allowing each patch its noise and the correlated error.
Twist refine_consensus(const PatchTable& patches, const FreeDirections& free, Twist step, double correlated);

/// Real scans have errors that do not average out. This is the smallest deviation that, added to the patches' noise,
/// explains the width of the peak around the step. Without the bound, a scene in which everything moves would explain
/// itself away.
double correlated_error(const PatchTable& patches, const Twist& step, double bound);

}  // namespace stillpoint
