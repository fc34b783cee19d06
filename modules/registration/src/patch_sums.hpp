#pragma once

#include "probes.hpp"

// Sums and medians over each probe's patch. Normals need not be oriented, so what has a sign is first turned to the
// side of the probe's own match.

namespace stillpoint {

/// `width` values per probe, of which the first `sided` have a sign. Only the probes that are present get sums.
void sum_over_patches(const Probes& probes, std::span<const Match> matches, std::span<const std::uint8_t> present,
                      const float* values, int width, int sided, float* sums);

/// The same for a struct of floats, whose first `kSided` have a sign.
template <class Terms>
std::vector<Terms> sum_over_patches(const Probes& probes, std::span<const Match> matches,
                                    std::span<const std::uint8_t> present, const std::vector<Terms>& terms) {
  std::vector<Terms> sums(terms.size());
  sum_over_patches(probes, matches, present, reinterpret_cast<const float*>(terms.data()),
                   sizeof(Terms) / sizeof(float), Terms::kSided, reinterpret_cast<float*>(sums.data()));
  return sums;
}

struct ResidualSpread {
  float median;
  /// The median distance from that.
  float deviation;
};

/// Of the residuals of the probes that are present.
std::vector<ResidualSpread> spread_over_patches(const Probes& probes, std::span<const Match> matches,
                                                std::span<const std::uint8_t> present);

}  // namespace stillpoint
