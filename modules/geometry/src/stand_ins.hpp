#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// Wide neighbourhoods around places that lie close together are nearly the same, so one place can stand in for
/// several.
struct StandIns {
  /// Those of the chosen for which a search is made.
  std::vector<Index> searched;
  /// For each of the chosen, its stand-in's place among those.
  std::vector<Index> stand_in_of;

  /// The chosen must be in tree order, or the like. `serves(stand_in, other)` is asked of the last few stand-ins.
  template <class Serves>
  StandIns(std::span<const Index> chosen, const Serves& serves) {
    constexpr std::size_t kAsked = 8;
    for (const Index i : chosen) {
      const auto last = searched.rbegin() + static_cast<std::ptrdiff_t>(std::min(kAsked, searched.size()));
      const auto found = std::find_if(searched.rbegin(), last, [&](Index stand_in) { return serves(stand_in, i); });
      stand_in_of.push_back(static_cast<Index>(found == last ? searched.size() : searched.rend() - found - 1));
      if (found == last) searched.push_back(i);
    }
  }
};

}  // namespace stillpoint
