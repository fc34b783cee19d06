#pragma once

#include "site.hpp"
#include "stillpoint/motion/motion.hpp"

namespace stillpoint::series {

/// What that epoch leaves to the alignment of the next. Nothing if it is the reference.
std::optional<Prior> prior_from(Site& site, const EpochRecord& predecessor);

/// Where the ground that has moved will be at that time, if it keeps its pace.
ExpectedMotion expected_motion(Site& site, double time);

}  // namespace stillpoint::series
