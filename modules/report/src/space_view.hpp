#pragma once

#include "changes.hpp"
#include "readings.hpp"

namespace stillpoint {

/// What space_view.js draws: a sample of the reference in the layer's colours with its readings, and the places of
/// those regions, each of which gets enough of the sample to be looked at closely.
nlohmann::json space_view_of(const Survey& survey, const MapSheet& sheet, const Layer& layer, const Readings& readings,
                             std::span<const Change* const> regions);

/// The same for a sample of both scans, each in one colour.
nlohmann::json space_view_of_both(const Survey& survey, const MapSheet& sheet, const Readings& readings);

}  // namespace stillpoint
