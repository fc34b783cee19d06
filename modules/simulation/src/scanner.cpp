#include "stillpoint/simulation/scanner.hpp"

#include <optional>

namespace stillpoint {
namespace {

using Eigen::Vector3d;

/// The range for which a scanner's noise is stated, in metres.
constexpr double kNominalRange = 10;

std::optional<Echo> cast(std::span<const MeshSurface> bodies, const Vector3d& from, const Vector3d& direction) {
  std::optional<Echo> first;
  double reach = HUGE_VAL;
  for (std::size_t body = 0; body < bodies.size(); ++body) {
    const std::optional<MeshSurface::Hit> hit = bodies[body].first_hit(from, direction, reach);
    if (!hit) continue;
    reach = hit->range;
    first = Echo{from + reach * direction, -std::copysign(1.0, hit->normal.dot(direction)) * hit->normal, body};
  }
  return first;
}

/// How far the mean range over the footprint is from that of its middle. Four rays on the rim stand for the rest.
double blur(const Scanner& scanner, std::span<const MeshSurface> bodies, const Vector3d& beam, double range) {
  const Vector3d aside = scanner.divergence / 2 * beam.unitOrthogonal();
  double sum = 0;
  int rays = 1;
  for (const Vector3d& offset : std::array<Vector3d, 4>{aside, -aside, beam.cross(aside), -beam.cross(aside)}) {
    const std::optional<Echo> rim = cast(bodies, scanner.position, (beam + offset).normalized());
    const double farther = rim ? (rim->point - scanner.position).norm() - range : HUGE_VAL;
    if (std::abs(farther) > scanner.pulse_length) continue;
    sum += farther;
    ++rays;
  }
  return sum / rays;
}

}  // namespace

Sweep Scanner::scan(std::span<const MeshSurface> bodies, Random& random) const {
  const Eigen::Array2i steps = (window.sizes() / step).array().ceil().cast<int>();
  const std::uint64_t seed = random.bits();
  std::vector<std::vector<Vector3d>> points(steps[0]);
  std::vector<std::vector<Echo>> echoes(steps[0]);
  const auto scan_column = [&](std::size_t column) {
    Random errors(seed, column);
    const double azimuth = window.min()[0] + step * static_cast<double>(column);
    const Vector3d ahead = attitude * Vector3d(std::sin(azimuth), std::cos(azimuth), 0);
    for (int row = 0; row < steps[1]; ++row) {
      const double elevation = window.min()[1] + step * (row + 0.5);
      const Vector3d beam = std::cos(elevation) * ahead + std::sin(elevation) * attitude.col(2);
      std::optional<Echo> echo = cast(bodies, position, beam);
      if (!echo) continue;
      const double facing = -echo->normal.dot(beam);
      if (facing < std::cos(greatest_incidence)) continue;
      const double range = (echo->point - position).norm();
      const double bias = divergence > 0 ? blur(*this, bodies, beam, range) : 0;
      // On one surface, opposite rays all but cancel.
      echo->is_mixed = std::abs(bias) > divergence * range;
      const double error = noise * std::sqrt(range / kNominalRange) / facing * errors.normal();
      points[column].emplace_back(position + (range + bias + error) * beam);
      echoes[column].push_back(*echo);
    }
  };
  parallel_for(points.size(), scan_column, 8);
  return {{.points = concatenated(std::move(points)), .scanners = {position}}, concatenated(std::move(echoes))};
}

}  // namespace stillpoint
