#pragma once

#include <bit>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/core/random.hpp"

namespace stillpoint {

inline std::uint64_t hash_of(const Eigen::Vector3d& point) {
  const auto bits = [&](int axis) { return std::bit_cast<std::uint64_t>(point[axis] + 0.0); };  // -0 is 0
  return mix_bits(mix_bits(mix_bits(bits(0)) ^ bits(1)) ^ bits(2));
}

/// Each row whose coordinates an earlier row has too, paired with the first such row.
std::vector<std::pair<Index, Index>> find_duplicates(std::span<const Eigen::Vector3d> points);

}  // namespace stillpoint
