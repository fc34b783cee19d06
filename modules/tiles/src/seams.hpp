#pragma once

#include "stillpoint/change/regions.hpp"
#include "tile_files.hpp"

namespace stillpoint {

/// What became of a tile's piece of a region.
struct Fate {
  /// 0 if it is part of none.
  Index region = 0;
  bool changed = false;
};

struct JoinedRegions {
  Columns table;
  Untold untold;
  /// Per tile and piece.
  std::vector<std::vector<Fate>> fates;
};

/// Joins the pieces that touch. `summary_of` is called twice for each tile, so that only one's seam need be held.
JoinedRegions join_regions(std::size_t tiles, const std::function<TileSummary(std::size_t)>& summary_of,
                           const Columns& measured);

}  // namespace stillpoint
