#pragma once

#include "stillpoint/job/inputs.hpp"
#include "stillpoint/pipeline/pipeline.hpp"

// Of a scan that is too large for the memory, a series holds an even sample. All points are still measured, in tiles.

namespace stillpoint::series {

struct Held {
  /// Its scan and its count are the sample's.
  Input input;
  double share = 1;
  /// The sample's rows in the whole scan, ascending. Empty if it is all of it.
  std::vector<Index> rows;
  std::size_t all_points = 0;
};

/// The points of one scan that a series has room for under the pipeline's limit.
std::size_t most_followed(const Pipeline& pipeline);

Held read_followed(const std::filesystem::path& path, const Pipeline& pipeline, double share);
/// With the share that gives about that many points at most.
Held read_at_most(const std::filesystem::path& path, const Pipeline& pipeline, std::size_t points);

/// The limit that is left for tiles while so many points of two samples wait in memory.
std::size_t memory_for_tiles(const Pipeline& pipeline, std::size_t held_points);

}  // namespace stillpoint::series
