#pragma once

#include "stillpoint/pipeline/pipeline.hpp"
#include "store.hpp"

namespace stillpoint::series {

/// Changes whenever a vector file does, or one that belongs with it, as a Shapefile's attributes do.
std::string hash_of_area(const std::filesystem::path& file);

/// Stages a copy of each vector file that the pipeline's areas name, and of each table of points, in the reference's
/// folder, and makes them name those. Equal files get equal paths. Returns whether any area named a file outside the
/// series.
bool copy_areas(Store& store, const EpochRecord& reference, Pipeline& pipeline);

}  // namespace stillpoint::series
