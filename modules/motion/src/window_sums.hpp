#pragma once

#include <array>
#include <span>

#include "readings.hpp"

namespace stillpoint {

/// A cell of a window.
struct Member {
  const Reading* reading;
  Point offset;
  double weight = 1;
};

/// The weighted sums over a window of each reading's figures, times the products of the terms (x, y, z, 1) of its
/// offset. Only the products on and below the diagonal are filled.
using WindowSums = std::array<std::array<Reading::Figures, 4>, 4>;

void sum_over_window(std::span<const Member> members, WindowSums& sums);

}  // namespace stillpoint
