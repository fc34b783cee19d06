#pragma once

#include <map>
#include <vector>

#include "records.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint::series {

/// What is remembered of the regions from one epoch to the next.
struct Tracks {
  std::vector<RegionRecord> regions;
  Index next_number = 1;
  /// By their numbers, the mean displacements of those that the last epoch found.
  std::map<double, double> means;
};

/// Gives the regions of a survey the numbers that they had before, and moves every region on to its next state.
///
/// The survey's reference has this epoch's `displacement`, `lod95`, `status` and `region`; the last is renumbered.
/// `state` gets two columns of the tracker's own, and keeps them for the next epoch.
void track_regions(Survey& survey, Columns& state, Tracks& tracks, double time);

}  // namespace stillpoint::series
