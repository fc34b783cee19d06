#pragma once

#include "stillpoint/deliverables/along.hpp"

namespace stillpoint {

/// The displacement at one place, by a plane through those of the points around it. A plain mean would be off wherever
/// the points lie to one side.
struct SurfaceMean {
  struct Sample {
    Index point;
    /// From the place, along the surface.
    Eigen::Vector2d offset;
    Measurement measured;
  };

  /// NaN without samples.
  float displacement = kUnknown;
  float lod95 = kUnknown;
  /// The deviation of the part of its error that does not average out.
  float systematic = kUnknown;
  /// Whether the plane fits within the points' errors. If not, `lod95` holds what it may miss.
  bool is_even = true;

  SurfaceMean() = default;
  explicit SurfaceMean(std::span<const Sample> samples);

  /// One mean in twenty exceeds its level of detection, so that alone is no change. Twice as much is four deviations.
  [[nodiscard]] bool is_clear_change(double tolerance) const {
    return std::abs(displacement) > 2 * lod95 && std::abs(displacement) >= tolerance;
  }
};

}  // namespace stillpoint
