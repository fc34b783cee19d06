#pragma once

#include "stillpoint/core/columns.hpp"

namespace stillpoint::series {

/// When an epoch came. Times are in days.
struct Pace {
  double since_reference;
  double since_last;
  /// The mean interval so far.
  double usual;
};

/// Takes one epoch's `displacement` and `lod95` into each point's history, which `state` holds and which starts empty.
/// Returns the smoothed `displacement` and `lod95`, and the `velocity` per day. docs/series.md explains the filter.
Columns smooth_epoch(Columns& state, const Columns& measured, const Pace& pace);

/// Widens the levels of detection until they hold on the stable ground, which has the last word, as it has for one
/// pair.
void calibrate(std::span<const float> displacement, std::span<float> lod95, std::span<const std::uint8_t> stable);

}  // namespace stillpoint::series
