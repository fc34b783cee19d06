#pragma once

#include <numbers>
#include <span>
#include <vector>

#include "stillpoint/core/random.hpp"
#include "stillpoint/core/rigid.hpp"
#include "stillpoint/core/scan.hpp"
#include "stillpoint/distances/mesh_surface.hpp"

namespace stillpoint {

/// The truth about one scanned point.
struct Echo {
  /// Where the middle of the beam met a surface.
  Eigen::Vector3d point;
  /// That surface's, on the scanner's side.
  Eigen::Vector3d normal;
  /// Its place among the bodies.
  std::size_t body = 0;
  /// The beam straddled an edge, so the scanned point lies between two surfaces.
  bool is_mixed = false;
};

/// What one station saw.
struct Sweep {
  /// Its `scanners` holds the station. Clear that to have what a LAS file tells.
  Scan scan;
  /// One per point.
  std::vector<Echo> echoes;
};

/// A terrestrial laser scanner, in metres and radians. It steps evenly through its two angles, and sees only the first
/// surface along each beam. The defaults are those of a common time-of-flight instrument.
struct Scanner {
  Eigen::Vector3d position = Eigen::Vector3d::Zero();
  /// From the instrument's axes to the scene's. It turns about its own z.
  Eigen::Matrix3d attitude = Eigen::Matrix3d::Identity();
  double step = 0.005;
  /// The azimuth from +y towards +x, and the elevation. Beams that meet nothing still take time.
  Eigen::AlignedBox2d window{Eigen::Vector2d(-std::numbers::pi, -std::numbers::pi / 2),
                             Eigen::Vector2d(std::numbers::pi, std::numbers::pi / 2)};
  /// The standard deviation of a range of 10 m, head on. It grows with the root of the range, and as the footprint
  /// stretches with the incidence.
  double noise = 0.003;
  /// The full angle of the beam. With 0, there are no mixed pixels.
  double divergence = 0.0005;
  /// Echoes that are closer together than this merge into one.
  double pulse_length = 1.5;
  /// A beam that grazes a surface more than this brings back no echo.
  double greatest_incidence = 87 * kRadiansPerDegree;

  /// The same on any number of threads.
  [[nodiscard]] Sweep scan(std::span<const MeshSurface> bodies, Random& random) const;
};

}  // namespace stillpoint
