#pragma once

#include "stillpoint/job/inputs.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint {

/// Converts the current scan, or any piece of it.
void convert(Scan& scan, const Conversion& conversion);

struct Units {
  Frame frame;
  /// "option", "crs", "headings" or "assumed".
  std::string source;
  Conversion of_current;
};

/// The reference's units, or else the current scan's, or else those of the `unit` setting. The scans need no points.
/// Throws InputError if their coordinates are not lengths, or cannot be made to mean the same exactly: a registration
/// would quietly absorb the difference.
Units common_units(const Input& reference, const Input& current, const std::string& unit_setting);

}  // namespace stillpoint
