#pragma once

#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {

/// In a folder that `align` wrote.
inline constexpr const char* kAlignmentFile = "alignment.cbor";

/// Among a survey's products, it is what `align` returns in place of judging the pose anew.
struct EarlierAlignment {
  AlignmentPtr alignment;

  /// What its registration stages found and remarked, such as a correction. That holds for the measurement too.
  [[nodiscard]] std::vector<StepRecord> registration_records() const;
};

/// Replaces the pipeline's registration by that alignment. The caller vouches that it is of the same two scans.
void use_earlier_alignment(Pipeline& pipeline, const AlignmentPtr& alignment);

}  // namespace stillpoint
