#pragma once

#include "site.hpp"

namespace stillpoint::series {

/// What that epoch leaves to the alignment of the next. Nothing if it is the reference.
std::optional<Prior> prior_from(Site& site, const EpochRecord& predecessor);

}  // namespace stillpoint::series
