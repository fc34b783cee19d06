#pragma once

#include <span>

#include "records.hpp"
#include "stillpoint/change/correlogram.hpp"
#include "stillpoint/stage/survey.hpp"

// From the points of a region or a zone to its velocity.

namespace stillpoint::series {

/// The points whose errors one displacement shares, through its fits and its smoothing.
inline constexpr double kPointsPerValue = 100;

/// One epoch's measurements.
struct Measurements {
  const Survey& survey;
  const EpochRecord& epoch;
  const EpochRecord& predecessor;
  const Columns& cumulative;
  const Columns& increment;
  /// The predecessor's cumulative ones. None if that is the reference.
  const Columns& earlier;
  Correlogram correlogram = on_stable_ground();

  [[nodiscard]] Correlogram on_stable_ground() const;
  /// Of those reference points.
  [[nodiscard]] Sample sample(std::span<const Index> points) const;
};

inline Eigen::Vector3d vector_of(const Sample& sample) { return {sample.motion_x, sample.motion_y, sample.motion_z}; }

/// Whether the last of these samples that has a vector shows ground that slides. Its displacement along the normals
/// then says next to nothing.
bool is_sliding(std::span<const Sample> samples);
/// The samples with the displacement and the increment taken along the way that the ground moves, and not along its
/// normals. The way is that of the last vector for the one, and of the last `window` steps for the other.
std::vector<Sample> along_motion(std::span<const Sample> samples, std::size_t window);
/// Per day, from the last `window` steps.
Eigen::Vector3d velocity_vector(std::span<const Sample> samples, std::size_t window);

/// Per day, with the displacement's sign.
struct Motion {
  double velocity = NAN;
  double velocity_lod95 = NAN;
  /// Of the velocity's size. Unknown unless the velocity is beyond its lod95.
  double inverse_velocity = NAN;
  /// When the inverse velocity would reach zero (Fukuzono 1985), in days from the last sample. Unknown unless it falls
  /// steadily.
  double days_to_failure = NAN;
  /// Whether it is no faster than over the `window` increments before.
  bool has_slowed = false;

  /// False if the velocity is not known.
  [[nodiscard]] bool is_at_rest() const { return std::abs(velocity) <= velocity_lod95; }
};

/// The forecast needs this many times the samples that a velocity does.
inline constexpr std::size_t kWindowsForForecast = 3;

/// At the last of the samples, which are in the order of time, from the last `window` increments.
Motion motion_at_end(std::span<const Sample> all, std::size_t window);

}  // namespace stillpoint::series
