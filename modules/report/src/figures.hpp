#pragma once

#include <span>
#include <vector>

#include "changes.hpp"
#include "stillpoint/maps/section.hpp"

namespace stillpoint {

/// How the reference's displacements between `-range` and `range` are spread, on stable ground or else off it.
Chart histogram(const Epoch& reference, bool on_stable_ground, double range, const std::string& quantity);

/// That of the stable ground, over five of its deviations, for a page. Empty if none of it was measured.
std::string residual_histogram(const Epoch& reference, const std::string& quantity);

/// Through the heart of a region and along its length, at right angles to the surface.
struct RegionSection {
  /// `range` is that of the map's colours.
  RegionSection(const Survey& survey, const Change& change, const MapSheet& sheet, double range);

  Point start;
  Point end;
  /// The surface before and after if they can be told apart, and the displacement.
  std::vector<Chart> charts;
};

}  // namespace stillpoint
