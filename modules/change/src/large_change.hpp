#pragma once

#include "stillpoint/change/regions.hpp"
#include "surface_pairs.hpp"

// Change that is too deep for a fit to find from where the surface was. docs/method.md explains it.

namespace stillpoint {

struct LargeChange {
  /// Of a reference point on a space that the two scans enclose.
  struct Value {
    Index point;
    /// NaN where the point is one of the near pairs, and is measured and judged with those.
    float displacement = kUnknown;
    /// The deviation of the part of its error that averages out.
    float noise = 0;
    /// Its part of that space, and how far that may be off where the scans have gaps.
    float volume = 0;
    float doubt = 0;
    bool is_object = false;
  };
  std::vector<Value> values;
  /// The current scan has points at these, though they make no surface.
  std::vector<Index> seen;
  Untold untold;

  /// Into the reference's columns, once near ground has its displacement, lod95, systematic error and status.
  void enter(Survey& survey) const;
};

/// Adds the shallow and smooth part of it to the near pairs, and takes those from them that are the back of something.
/// If `max_depth` is unbounded, the size of each area bounds the search.
LargeChange find_large_change(Survey& survey, SurfacePairs& pairs, int count, float max_depth);

}  // namespace stillpoint
