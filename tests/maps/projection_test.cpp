#include "stillpoint/maps/projection.hpp"

#include <numbers>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "stillpoint/core/random.hpp"

namespace stillpoint::test {
namespace {

using Kind = Projection::Kind;
using Vector = Eigen::Vector3d;

/// Of the surface that `place(u, v)` gives for both from 0 to 1, seen from the side of du x dv.
template <class Place>
Projection projection_of(const Place& place) {
  Random random(1);
  std::vector<Point> points;
  std::vector<Point> normals;
  for (int i = 0; i < 20000; ++i) {
    const double u = random.uniform();
    const double v = random.uniform();
    const Vector at = place(u, v);
    points.emplace_back(at.cast<float>());
    normals.emplace_back(
        Vector(place(u + 1e-6, v) - at).cross(Vector(place(u, v + 1e-6) - at)).normalized().cast<float>());
  }
  return Projection::suiting(points, normals, {});
}

/// The largest relative error of a short step's length on the map. A mirrored map gives infinity.
template <class Place>
double distortion(const Projection& projection, const Place& place) {
  double largest = 0;
  for (const double u : {0.1, 0.45, 0.9}) {
    for (const double v : {0.1, 0.3, 0.6, 0.9}) {
      const auto step = [&](double du, double dv) {
        const Eigen::Vector2d on_map =
            (projection(Vector(place(u + du, v + dv)).cast<float>()) - projection(Vector(place(u, v)).cast<float>()))
                .head<2>();
        largest = std::max(largest, std::abs(on_map.norm() / (place(u + du, v + dv) - place(u, v)).norm() - 1));
        return on_map;
      };
      if (step(0.01, 0).cross(step(0, 0.01)) < 0) return HUGE_VAL;
    }
  }
  return largest;
}

}  // namespace

TEST_CASE("ground, a slope and a wall are laid flat true to scale, and never mirrored") {
  const auto [degrees, kind] =
      GENERATE(std::pair(0.0, Kind::kPlan), std::pair(55.0, Kind::kOblique), std::pair(90.0, Kind::kElevation));
  const double heading = GENERATE(0.0, 2.0, 4.0);
  const Eigen::Quaterniond turn =
      Eigen::AngleAxisd(heading, Vector::UnitZ()) * Eigen::AngleAxisd(degrees * kRadiansPerDegree, Vector::UnitX());
  const auto plane = [&](double u, double v) -> Vector { return turn * Vector(10 * u, 4 * v, 0); };
  const Projection projection = projection_of(plane);
  CHECK(projection.kind() == kind);
  CHECK(distortion(projection, plane) < 1e-3);
}

TEST_CASE("a box culvert is unrolled, but neither a room nor a deck over the ground") {
  // Around a square, and at that distance from the middle of each of its sides.
  const auto box = [](double length, std::array<double, 4> distances) {
    return [=](double u, double v) -> Vector {
      const int side = std::min(3, static_cast<int>(4 * v));
      const Vector on_side(length * u, 4 * (4 * v - side - 0.5), distances[side]);
      return Eigen::AngleAxisd(-side * std::numbers::pi / 2, Vector::UnitX()) * on_side;
    };
  };
  CHECK(projection_of(box(30, {2, 2, 2, 2})).kind() == Kind::kUnrolled);
  CHECK(projection_of(box(5, {2, 2, 2, 2})).kind() != Kind::kUnrolled);
  const auto bridge = [&](double u, double v) -> Vector {
    const bool is_ground = v > 0.5 && v < 0.75;
    return box(30, {2, 2, 7, 2})(u, v).cwiseProduct(Vector(1, is_ground ? 6 : 1, 1));
  };
  CHECK(projection_of(bridge).kind() != Kind::kUnrolled);
}

TEST_CASE("a tube is unrolled true to scale, lying or upright, bent or open, from inside or outside") {
  const double side = GENERATE(1.0, -1.0);
  const double wrap = GENERATE(1.0, 0.55);
  const auto [upright, bend] = GENERATE(std::pair(false, 1e5), std::pair(false, 120.0), std::pair(true, 1e5));
  CAPTURE(side, wrap, upright, bend);
  const auto tube = [&](double u, double v) -> Vector {
    const double around = side * wrap * 2 * std::numbers::pi * (v - 0.5);
    const double radius = bend + 2 * std::sin(around);
    const Vector lying(radius * std::sin(50 * u / bend), radius * std::cos(50 * u / bend) - bend, 2 * std::cos(around));
    return upright ? Vector(lying.y(), lying.z(), lying.x()) : Eigen::AngleAxisd(0.7, Vector::UnitZ()) * lying;
  };
  const Projection projection = projection_of(tube);
  REQUIRE(projection.kind() == Kind::kUnrolled);
  CHECK(distortion(projection, tube) < 0.04);
}

TEST_CASE("a wall with the ground before it is no tube") {
  const auto corner = [](double u, double v) -> Vector {
    return {15 * u, std::min(10 * v - 5, 0.0), std::max(10 * v - 5, 0.0)};
  };
  CHECK(projection_of(corner).kind() == Kind::kOblique);
}

}  // namespace stillpoint::test
