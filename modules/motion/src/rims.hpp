#pragma once

#include "bodies.hpp"

namespace stillpoint {

/// A point that did not go with the rest of its cell.
struct RimPoint {
  Index point;
  /// The cell that slid with it, or kNoIndex if it stayed behind.
  Index went_with;
};

/// The outline of a body that slid runs through cells. This asks each point along it which side it is on.
std::vector<RimPoint> sort_out_rims(const Survey& survey, const Cells& cells, std::span<const CellMotion> found,
                                    std::span<const CellFate> fates);

}  // namespace stillpoint
