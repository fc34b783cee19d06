#pragma once

#include <span>
#include <string>

#include "stillpoint/maps/map_figure.hpp"

namespace stillpoint {

/// The JSON that space_view.js draws: a sample of the reference in the layer's colours, and the first regions' places.
std::string space_view_of(const Epoch& reference, const MapSheet& sheet, const Layer& layer);

/// The same for a sample of both scans, each in one colour.
std::string space_view_of(const Epoch& reference, const MapSheet& sheet, const Epoch& current);

}  // namespace stillpoint
