#pragma once

#include "stillpoint/stage/survey.hpp"

// A run that measures nothing has no change map. Its report is drawn from a sample that shows how the scans fit.

namespace stillpoint {

inline constexpr const char* kFitFile = "fit.columns";

/// Points of both scans in the frame. Those of the reference have their normals, the verdict's columns, and as their
/// `displacement` the gap that the pose leaves.
Columns sample_of_fit(Survey& survey);

/// Its reference has those columns, and a status. Throws InputError if they are no such sample.
Survey survey_of_fit(const Columns& sample, const Frame& frame);

}  // namespace stillpoint
