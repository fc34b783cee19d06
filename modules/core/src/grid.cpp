#include "stillpoint/core/grid.hpp"

#include "stillpoint/core/error.hpp"

namespace stillpoint {

Grid Grid::covering(const Eigen::AlignedBox2d& box, double cell) {
  constexpr double kMostCells = 2e8;
  const Eigen::Array2d low = (box.min() / cell).array().floor();
  const Eigen::Array2d high = (box.max() / cell).array().floor() + 1;
  const Eigen::Array2d cells = high - low;
  if (!(cells.prod() <= kMostCells)) {
    throw InputError(
        "cells of {} make a grid of {:.0f} by {:.0f}, and the limit is {:.0f} million. Choose larger ones.", cell,
        cells.x(), cells.y(), kMostCells / 1e6);
  }
  return {cell * Eigen::Vector2d(low.x(), high.y()), cell, static_cast<int>(cells.x()), static_cast<int>(cells.y())};
}

}  // namespace stillpoint
