#pragma once

#include <vector>

#include "stillpoint/stage/survey.hpp"

namespace stillpoint::coarse {

/// At most `most` of the epoch's points, in the local frame. They come from the file's doubles, because a scan that
/// is still in coordinates of its own can lie so far away that its floats have lost its shape.
std::vector<Eigen::Vector3d> exact_sample(const Epoch& epoch, std::size_t most);

/// A scan reduced to evenly spread points with normals and without strays, so that counting points measures area.
struct Sketch {
  /// Relative to `origin`.
  Epoch epoch;
  /// In the survey's frame.
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  /// The typical variance of a normal's tilt, in squared radians.
  double tilt_variance = 0;
};

/// Both scans, thinned alike. The poses in this namespace take the current sketch onto the reference sketch.
struct Sketches {
  Sketch reference;
  Sketch current;
  /// The spacing of the sparser one.
  double spacing = 0;
  /// Points of one surface lie no farther apart than this across it.
  double tolerance = 0;

  /// With about `size` points each.
  Sketches(const Survey& survey, std::size_t size);

  /// False if a scan has next to no surface, and nothing else here may be used.
  [[nodiscard]] bool usable() const;
  /// The pose that leaves the current scan where it is.
  [[nodiscard]] Pose given() const { return Pose(Eigen::Translation3d(current.origin - reference.origin)); }
  [[nodiscard]] Pose to_survey(const Pose& pose) const {
    return Eigen::Translation3d(reference.origin) * pose * Eigen::Translation3d(-current.origin);
  }
};

/// How far apart two points are across their mean tangent plane. Unlike either's own plane, it is blind to curvature.
inline float gap_between(const Point& first, const Point& first_normal, const Point& second,
                         const Point& second_normal) {
  const Point normal = first_normal + std::copysign(1.0F, first_normal.dot(second_normal)) * second_normal;
  return std::abs((first - second).dot(normal.normalized()));
}

/// The points around one of a sketch, itself included, that make a piece of surface.
inline constexpr int kPiecePoints = 9;

}  // namespace stillpoint::coarse
