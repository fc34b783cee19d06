#include "stillpoint/simulation/scanner.hpp"

#include <algorithm>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/simulation/bodies.hpp"
#include "stillpoint/simulation/scenes.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

/// A square across the y axis.
MeshSurface wall(double y, double half) {
  return sheet_body([=](double u, double v) { return Vector3d(half * (2 * u - 1), y, half * (2 * v - 1)); }, 8, 8);
}

Eigen::AlignedBox2d ahead(double angle) { return {Eigen::Vector2d(-angle, -angle), Eigen::Vector2d(angle, angle)}; }

TEST_CASE("every beam in a closed room comes back from a wall, on the raster") {
  Random random(1);
  const Eigen::AlignedBox3d room(Vector3d(-2, -3, -1), Vector3d(4, 3, 2));
  const double step = std::numbers::pi / 64;
  const Sweep sweep = Scanner{.step = step, .noise = 0, .divergence = 0}.scan(std::vector{box_body(room)}, random);
  REQUIRE(sweep.scan.points.size() == 128 * 64);
  double off_wall = 0;
  double off_raster = 0;
  for (const Vector3d& p : sweep.scan.points) {
    off_wall = std::max(off_wall, std::abs((p - room.min()).cwiseMin(room.max() - p).minCoeff()));
    off_raster = std::max({off_raster, std::abs(std::remainder(std::atan2(p.x(), p.y()), step)),
                           std::abs(std::remainder(std::asin(p.normalized().z()) + step / 2, step))});
  }
  CHECK(off_wall < 1e-12);
  CHECK(off_raster < 1e-9);
  CHECK(box_body(room).inconsistent_edges() == 0);
  CHECK_THAT(box_body(room).nearest(Vector3d::Zero()).distance, WithinAbs(-1, 1e-12));
}

TEST_CASE("no ray slips through the corners and edges that faces share") {
  const MeshSurface sheet = wall(10, 4);
  for (int x = -3; x <= 3; ++x) {
    for (const Vector3d& from : {Vector3d(0.1, 0.2, 0.3), Vector3d(x, 0, 1)}) {
      const Vector3d ray = Vector3d(x, 10, 1) - from;
      CHECK_THAT(sheet.first_hit(from, ray.normalized()).value_or(MeshSurface::Hit{}).range,
                 WithinRel(ray.norm(), 1e-12));
      CHECK_FALSE(sheet.first_hit(from, -ray.normalized()));
    }
  }
}

TEST_CASE("a plate at half the range casts a shadow of twice its size") {
  Random random(2);
  const Sweep sweep = Scanner{.step = 0.004, .window = ahead(0.4)}.scan(std::vector{wall(10, 5), wall(5, 1)}, random);
  double nearest_to_middle = HUGE_VAL;
  for (const Echo& echo : sweep.echoes) {
    if (echo.body == 0)
      nearest_to_middle = std::min(nearest_to_middle, std::max(std::abs(echo.point.x()), std::abs(echo.point.z())));
  }
  CHECK(nearest_to_middle >= 2);
  CHECK(nearest_to_middle < 2.01);
}

TEST_CASE("the noise lies along the beam, and grows with range and incidence") {
  Random random(3);
  const auto [range, degrees, factor] = GENERATE(table<double, double, double>({{10, 0, 1}, {40, 0, 2}, {10, 60, 2}}));
  const Eigen::AngleAxisd turn(degrees * kRadiansPerDegree, Vector3d::UnitZ());
  const Scanner scanner{.attitude = turn.matrix(), .step = 0.0002, .window = ahead(0.01)};
  const Sweep sweep = scanner.scan(std::vector{wall(range * std::cos(turn.angle()), 50)}, random);
  std::vector<float> errors;
  double sideways = 0;
  for (std::size_t i = 0; const Echo& echo : sweep.echoes) {
    const Vector3d& point = sweep.scan.points[i++];
    errors.push_back(static_cast<float>(point.norm() - echo.point.norm()));
    sideways = std::max(sideways, point.cross(echo.point.normalized()).norm());
  }
  CHECK_THAT(robust_spread(errors).sigma, WithinRel(factor * scanner.noise, 0.04));
  CHECK(sideways < 1e-12);
  CHECK(std::ranges::none_of(sweep.echoes, &Echo::is_mixed));
}

TEST_CASE("mixed pixels hang between an edge and a surface close behind it") {
  Random random(4);
  const Scanner scanner{.step = 0.001, .window = ahead(0.15), .noise = 0, .divergence = 0.004};
  const Sweep sweep = scanner.scan(std::vector{wall(11, 5), wall(10, 1)}, random);
  int between = 0;
  for (std::size_t i = 0; const Echo& echo : sweep.echoes) {
    const double y = sweep.scan.points[i++].y();
    between += y > 10.01 && y < 10.99 ? 1 : 0;
    REQUIRE(echo.is_mixed == (y > 10.01 && y < 10.99));
  }
  // A band around the plate, which is 0.2 radians wide. The rim rays make it between 0.7 and 1 beam wide.
  const double band = 4 * 0.2 * scanner.divergence / (scanner.step * scanner.step);
  CHECK(between > 0.7 * band);
  CHECK(between < 1.05 * band);
  CHECK(std::ranges::none_of(scanner.scan(std::vector{wall(12, 5), wall(10, 1)}, random).echoes, &Echo::is_mixed));
}

TEST_CASE("a bush lets a quarter of the beams through its middle") {
  Random random(5);
  const Scanner scanner{.step = 0.0005, .window = ahead(0.02), .divergence = 0};
  const Sweep sweep = scanner.scan(std::vector{wall(20, 5), bush_body({0, 15, 0}, 1, random)}, random);
  const auto passed = static_cast<double>(std::ranges::count(sweep.echoes, 0, &Echo::body));
  CHECK_THAT(passed / static_cast<double>(sweep.echoes.size()), WithinAbs(0.25, 0.1));
}

TEST_CASE("the cliff is the same on any number of threads, and knows each point's station") {
  const auto generate = [] {
    Random random(6);
    return CliffScene{.points = 5000, .stations = 2, .bushes = 2}.generate(random);
  };
  const ScanPair pair = generate();
  const ThreadLimit one(1);
  CHECK(generate().current.points == pair.current.points);
  REQUIRE(pair.reference.scanner_of_row.size() == pair.normals.size());
  for (std::size_t i = 0; i < pair.normals.size(); ++i) {
    const Vector3d to_station = pair.reference.scanners[pair.reference.scanner_of_row[i]] - pair.reference.points[i];
    REQUIRE(to_station.dot(pair.normals[i].cast<double>()) > 0);
  }
}

}  // namespace
}  // namespace stillpoint::test
