#pragma once

#include "tracking.hpp"

namespace stillpoint {

/// What became of a cell.
enum class CellFate : std::uint8_t {
  kNotKnown,
  /// It has a vector, and belongs to no body that has surely moved.
  kAlone,
  /// Its body moved mostly along the normals. The displacement shows that more sharply, and decides.
  kLifted,
  kSlid,
  /// It shows no vector, but it has not stood still while all around it slid.
  kCarried,
};

/// Joins the cells that moved together into bodies, and tells which of those slid.
std::vector<CellFate> judge_cells(const Columns& measured, const Cells& cells, std::span<const CellMotion> found,
                                  double tolerance);

}  // namespace stillpoint
