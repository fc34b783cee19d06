#pragma once

#include <optional>

#include "cells.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// Smooth ground with its markings embossed on it: bright spots stand out, and dark ones are sunk. Whatever follows
/// relief then follows those too, and is checked in the same way.
struct Embossed {
  /// Its files' coordinates are those of the frame of the survey that it was made from.
  Survey survey;
  /// For each point of its reference, the same point in that survey.
  std::vector<Index> source;
};

/// Of these cells, which must be smooth. Nothing if the scans have neither intensity nor colour in common, or if that
/// shows no pattern there.
std::optional<Embossed> emboss_markings(const Survey& survey, const Cells& cells, std::span<const Index> smooth);

}  // namespace stillpoint
