#pragma once

#include <array>
#include <span>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// What a match is good for: it anchors the pose, it shows a coherent change, or neither.
enum MatchClass : std::uint8_t { kStable, kDeformed, kUnreliable };

/// One score per MatchClass, summing to 1. Every reliability model gives these, learned or not.
using ClassScores = std::array<float, 3>;

inline constexpr std::array<const char*, 3> kClassColumns{"p_stable", "p_deformed", "p_unreliable"};

inline void add_class_columns(Columns& columns, std::span<const ClassScores> scores) {
  for (std::size_t c = 0; c < kClassColumns.size(); ++c) {
    const std::span<float> column = columns.add<float>(kClassColumns[c], scores.size());
    for (std::size_t i = 0; i < scores.size(); ++i) column[i] = scores[i][c];
  }
}

}  // namespace stillpoint
