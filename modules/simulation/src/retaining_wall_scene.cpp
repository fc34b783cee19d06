#include <algorithm>
#include <array>
#include <optional>

#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint {
namespace {

using Vector = Eigen::Vector3d;
using Box = Eigen::AlignedBox3d;

constexpr double kWallHeight = 5;
constexpr std::size_t kGround = 0;
constexpr std::size_t kWall = 1;

/// The wall's face is y = 0, and the scanners stand before it, towards -y.
std::vector<Box> solids() {
  std::vector<Box> boxes{{Vector(-0.4, -5, -1), Vector(15.4, 0, 0)},
                         {Vector(-0.4, 0, -1), Vector(15.4, 1, kWallHeight)},
                         {Vector(-0.4, -0.25, kWallHeight), Vector(15.4, 1, kWallHeight + 0.35)},  // The coping
                         {Vector(3.7, -4.3, 0), Vector(4.2, -3.8, 3.4)}};                          // A pier
  for (const double x : {0.0, 5.0, 10.0, 15.0}) {
    boxes.emplace_back(Vector(x - 0.4, -0.8, 0), Vector(x + 0.4, 0, kWallHeight));
    boxes.emplace_back(Vector(x - 0.4, -1.5, 0), Vector(x + 0.4, 0, 2));
  }
  return boxes;
}

struct Hit {
  double range;
  Vector normal;
  std::size_t solid;
};

/// The first solid that the ray enters.
std::optional<Hit> cast(const std::vector<Box>& boxes, const Vector& from, const Vector& direction) {
  std::optional<Hit> first;
  for (std::size_t solid = 0; solid < boxes.size(); ++solid) {
    const Vector to_low = (boxes[solid].min() - from).cwiseQuotient(direction);
    const Vector to_high = (boxes[solid].max() - from).cwiseQuotient(direction);
    Eigen::Index axis = 0;
    const double enters = to_low.cwiseMin(to_high).maxCoeff(&axis);
    if (enters < 0 || enters > to_low.cwiseMax(to_high).minCoeff() || (first && first->range < enters)) continue;
    first = Hit{enters, -std::copysign(1.0, direction[axis]) * Vector::Unit(axis), solid};
  }
  return first;
}

/// Along the normal, per unit of the peak. It is far too small to change what hides what.
double movement(const Hit& hit, const Vector& at) {
  if (hit.solid == kGround) {
    const double from_middle =
        ((at.head<2>() - Eigen::Vector2d(2.2, -1.9)).cwiseQuotient(Eigen::Vector2d(1.5, 1.5))).norm();
    return -0.5 * std::pow(std::max(0.0, 1 - from_middle * from_middle), 2);
  }
  if (hit.solid != kWall || at.x() < 5) return 0;
  const double across = std::sin(std::numbers::pi * std::fmod(at.x(), 5) / 5);
  return (at.x() < 10 ? 1 : 0.6) * across * std::sin(0.8 * std::numbers::pi * at.z() / kWallHeight);
}

}  // namespace

ScanPair RetainingWallScene::generate(Random& random) const {
  const std::vector<Box> boxes = solids();
  const Scale scale{1, std::sqrt(170.0 / points)};
  ScanPair pair{.peak = peak.in(scale), .changed_above = 2e-3};
  // The scene fills about this solid angle, and the beam steps evenly through both of its angles.
  const double step = std::sqrt(0.69 / points);
  for (const bool later : {false, true}) {
    Scan& scan = later ? pair.current : pair.reference;
    const Vector station = later ? Vector(8.4, -13, 4) : Vector(7.5, -13, 4);
    scan.scanners = {station};
    for (int column = 0; column * step < 1.8; ++column) {
      for (int row = 0; row * step < 0.7; ++row) {
        const double azimuth = column * step - 0.95;
        const double elevation = row * step - 0.53;
        const Vector beam(std::cos(elevation) * std::sin(azimuth), std::cos(elevation) * std::cos(azimuth),
                          std::sin(elevation));
        const std::optional<Hit> hit = cast(boxes, station, beam);
        // A beam that grazes a surface brings back no echo. Nor is the edge of the ground a surface.
        if (!hit || -hit->normal.dot(beam) < 0.1 || (hit->solid == kGround && hit->normal.z() == 0)) continue;
        const double moved = pair.peak * movement(*hit, station + hit->range * beam);
        const double range = hit->range + (later ? moved / hit->normal.dot(beam) : 0);
        scan.points.emplace_back(station + (range + noise.in(scale)*std::sqrt(range / 10) * random.normal()) * beam);
        (later ? pair.current_displacement : pair.displacement).push_back(static_cast<float>(moved));
        if (!later) pair.normals.emplace_back(hit->normal.cast<float>());
      }
    }
  }
  misplace(pair,
           motion_about(Vector(7.5, -2, 2), Vector(0.05, -0.04, 0.3) * kRadiansPerDegree, Vector(0.03, -0.025, 0.012)));
  return pair;
}

}  // namespace stillpoint
