#pragma once

#include "stillpoint/pipeline/run.hpp"

// Aligning a sample in the place of two large scans.

namespace stillpoint {

/// Adds the alignment to the outcome, after a record of the sample. Returns the sample's survey.
Survey align_sample(Scans sample, const Pipeline& pipeline, const Prior* prior, const Progress& progress,
                    Outcome& outcome);

/// The alignment with the figures of swatches from all over two scans that are in memory. They are the very ones that
/// tiles would share, so the result does not depend on the memory.
AlignmentPtr settle_figures(const Pipeline& pipeline, Survey sample, const PerScan<const Scan*>& scans,
                            const AlignmentPtr& alignment);

}  // namespace stillpoint
