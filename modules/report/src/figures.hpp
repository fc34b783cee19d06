#pragma once

#include <span>
#include <vector>

#include "stillpoint/maps/map_figure.hpp"
#include "stillpoint/maps/section.hpp"

namespace stillpoint {

/// How the values between `-range` and `range` are spread, on stable ground or else off it.
Chart histogram(std::span<const float> values, std::span<const std::uint8_t> stable, bool on_stable_ground,
                double range, const ShownUnit& unit, const std::string& quantity);

/// Through the heart of a region and along its longer side on the map, at right angles to the surface.
Cut cut_through(const Epoch& reference, Index region, const MapSheet& sheet);

/// Along the normal, from each reference point to the nearest current one. NaN where that lies off to the side.
std::vector<float> remaining_gaps(const Survey& survey, std::span<const float> spacings);

}  // namespace stillpoint
