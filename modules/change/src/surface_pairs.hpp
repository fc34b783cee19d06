#pragma once

#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// As much of a SurfaceFit as is kept for every point.
struct Sheet {
  /// From the reference point, along its normal. NaN where there is no surface.
  float height = kUnknown;
  float noise_variance = 0;
  float leverage = 0;
  float area_per_point = 0;
  /// From the normal to the nearest point of the fit.
  float gap = 0;

  /// `floor` is the least noise.
  static Sheet of(const SurfaceFit& fit, float floor) {
    return {fit.height, fit.sigma * fit.sigma + floor * floor, fit.leverage, fit.area_per_point(), fit.gap};
  }
  [[nodiscard]] bool exists() const { return !std::isnan(height); }
  /// Of the height.
  [[nodiscard]] float variance() const { return noise_variance * leverage; }
};

/// The two scans' surfaces along the normal of each reference point.
struct SurfacePairs {
  const Epoch& reference;
  /// The current scan's spacing over the reference's, if it is larger.
  float sparseness;
  std::vector<Sheet> own;
  /// Of the own fits.
  std::vector<float> radius;
  /// On the current scan. There is none where there is no own one.
  std::vector<Sheet> found;

  [[nodiscard]] Point along(Index i, float height) const {
    return reference.points()[i] + height * reference.normals[i];
  }
  /// Within this of a point on the current surface, there are sure to be some of its points.
  [[nodiscard]] float reach(Index i) const { return method::distance::kReach * radius[i] * sparseness; }
  /// A point with no current one within this is in a gap of the current scan, or off its surface.
  [[nodiscard]] float widest_gap(Index i) const { return method::distance::kOffSurface * reach(i); }
  /// Whether a current surface was found, and not by a fit that only spans a gap in the points. That may be a small
  /// pit, or the ground under a stone.
  [[nodiscard]] bool is_covered(Index i) const { return found[i].exists() && found[i].gap <= widest_gap(i); }
  /// Whether it is covered by points that lie only beside it, as they would just inside a step.
  [[nodiscard]] bool is_loosely_covered(Index i) const {
    return found[i].exists() && found[i].gap > method::distance::kRightAt * std::sqrt(found[i].area_per_point);
  }
  /// Whether two levels that lie this far apart are separate sheets to a fit there.
  [[nodiscard]] bool is_step(Index i, float height) const {
    return std::abs(height) > std::max(method::distance::kLeastStep * radius[i],
                                       method::distance::kStepSigmas * std::sqrt(own[i].noise_variance));
  }
  /// Whether the two fits are made of different neighbourhoods, and so could belong to different surfaces.
  [[nodiscard]] bool is_far(Index i, const Sheet& other) const {
    const float gap = std::abs(other.height - own[i].height);
    return gap > 0.6F * radius[i] && gap * gap > 16 * (other.noise_variance + own[i].noise_variance);
  }

  /// The nearest current point to each of these, if it is within that many reaches.
  [[nodiscard]] std::vector<Nearest> nearest_to(const Epoch& current, std::span<const Index> points,
                                                float reaches) const;
  /// The current surface at about these heights above the points.
  [[nodiscard]] std::vector<Sheet> fit_around(const Epoch& current, std::span<const Index> points,
                                              std::span<const float> heights, int count) const;
};

/// Fits the reference around each of its points, and finds the current surface along each normal where it is near.
SurfacePairs pair_surfaces(Survey& survey, int count, float max_depth);

}  // namespace stillpoint
