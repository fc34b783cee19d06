#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

/// Drops the digits beyond one part in 65,000. Where those are noise, they would fill a byte that does not compress.
inline void drop_last_byte(std::span<float> values) {
  parallel_for(values.size(), [&](std::size_t i) {
    if (std::isfinite(values[i]))
      values[i] = std::bit_cast<float>((std::bit_cast<std::uint32_t>(values[i]) + 0x80U) & ~0xFFU);
  });
}

}  // namespace stillpoint
