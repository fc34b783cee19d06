#pragma once

#include "surface_pairs.hpp"

namespace stillpoint {

/// Turns the reference's column `lod95`, which arrives with the variance from noise, into the level of detection, and
/// adds the column `systematic`. What comes on top of the noise is the pose, the rounding in the files, and what the
/// stable ground shows on surface of the same kind; or the `given` deviation in place of that last.
void set_levels_of_detection(Survey& survey, const SurfacePairs& pairs, int count, std::optional<double> given);

}  // namespace stillpoint
