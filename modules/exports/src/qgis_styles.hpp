#pragma once

#include <string>

#include "stillpoint/maps/layer.hpp"

// The text of QGIS's layer styles (.qml), in the report's colours.

namespace stillpoint {

/// The first band, from blue at minus the range to red at the range.
std::string raster_style(double range, const ShownUnit& unit);

/// The regions by their kind, or else by which way they moved, with their numbers.
std::string outline_style();

/// The nodes that have changed. In plan, they are arrows, and one of that length spans most of a cell. Face on, a
/// bearing says nothing, so they are discs.
std::string vector_style(double length, double cell, bool is_plan);

}  // namespace stillpoint
