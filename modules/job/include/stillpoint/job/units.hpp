#pragma once

#include "stillpoint/job/inputs.hpp"
#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {

/// Converts the current scan, or any piece of it.
void convert(Scan& scan, const Conversion& conversion);

/// What the coordinates of two scans mean, and how they come to mean the same.
struct Units {
  /// Without its origin.
  Frame frame;
  /// "option", "crs", "headings" or "assumed".
  std::string source;
  Conversion of_current;
  /// The system that each file is taken to be in. Empty if it names none, or one that its numbers contradict.
  PerScan<std::string> labels;
  /// The one in which lengths are measured. It may be the current scan's, or a guess from the numbers.
  std::string crs;
  /// Sentences on what was assumed, overruled or left to the alignment.
  std::vector<std::string> remarks;

  /// Gives the reference (0) or the current scan (1), or any piece of it, its label and its conversion.
  void apply(Scan& scan, int which) const;
  /// Makes the frame true amid these points of the reference.
  void centre_on(std::span<const Eigen::Vector3d> points);
};

/// The reference's units, or else the current scan's, unless the settings overrule them. Labels are tested against
/// whatever points the scans have. Throws InputError if they cannot be made to mean the same, or only up to a shift and
/// nothing `aligns` them.
Units common_units(const Input& reference, const Input& current, const Settings& settings, bool aligns = true);

}  // namespace stillpoint
