#pragma once

#include "watch.hpp"

// The plots and the maps of a series' report, as markup.

namespace stillpoint::series {

/// Its displacement and its velocity over time, with the limits of the rules that watch it.
std::string plots_of(const Watch& watch, const Subject& subject);

/// How much each scan measured, and how well.
std::string quality_plots(const Watch& watch);

struct Maps {
  /// How the site is seen.
  std::string view;
  /// With the regions' numbers and the vectors.
  std::string latest;
  /// One for each of the epochs, all on one scale.
  std::vector<std::string> of_epochs;
};

/// The epochs must be measured ones, in order.
Maps maps_of(Watch& watch, std::span<const EpochRecord> epochs);

}  // namespace stillpoint::series
