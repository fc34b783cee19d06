#include "stillpoint/geometry/surface_fit.hpp"

#include "support/clouds.hpp"
#include "support/instruction_sets.hpp"

namespace stillpoint::test {
namespace {

Vector3d saddle(double u, double v) { return {u, v, 0.3 * u + 0.5 * u * u - 0.4 * u * v - 0.2 * v * v}; }

/// Along +z, from places given in the points' own coordinates.
std::vector<SurfaceFit> fit_from(const Points& points, const Points& places) {
  const Survey survey = survey_of(points);
  std::vector<Point> queries;
  for (const Vector3d& place : places) queries.emplace_back(survey.frame.to_local(place).cast<float>());
  return fit_surfaces(survey.reference.tree(), queries, std::vector<Point>(queries.size(), Point::UnitZ()), 20);
}

Points inner_places(const Surface& surface) {
  return grid_sample([&](double u, double v) { return surface(0.1 + 0.8 * u, 0.1 + 0.8 * v); }, 30, 30);
}

}  // namespace

TEST_CASE("a quadric is recovered exactly, among strays, on every instruction set") {
  Random random(1);
  Points points = random_sample(saddle, 10000, 0, random);
  for (std::size_t i = 0; i < points.size(); i += 40) points[i].z() += 0.012;
  const Points places = moved(inner_places(saddle), Pose(Eigen::Translation3d(0, 0, -0.004)));
  on_each_instruction_set([&] {
    const std::vector<SurfaceFit> fits = fit_from(points, places);
    const auto exact = [&](Index i) {
      const Vector3d& at = places[i];
      const Vector3d normal = Vector3d(-0.3 - at.x() + 0.4 * at.y(), 0.4 * at.x() + 0.4 * at.y(), 1).normalized();
      return fits[i].covers_query() && std::abs(fits[i].height - 0.004) < 1e-5 &&
             (fits[i].normal.cast<double>() - normal).norm() < 1e-3;
    };
    CHECK(indices_where(fits.size(), exact).size() > 0.9 * static_cast<double>(fits.size()));
  });
}

TEST_CASE("a fit's sigma and leverage give the variance of its height") {
  Random random(2);
  const Points points = GENERATE_REF(random_sample(plane, 20000, 5e-4, random), [&] {
    Points lines = grid_sample(plane, 700, 30);
    for (Vector3d& point : lines) point.z() += 5e-4 * random.normal();
    return lines;
  }());
  double squares = 0;
  double predicted = 0;
  for (const SurfaceFit& fit : fit_from(points, inner_places(plane))) {
    REQUIRE(fit.covers_query());
    squares += fit.height * fit.height;
    predicted += fit.sigma * fit.sigma * fit.leverage;
  }
  // Between scan lines the variance also allows for a curvature across them, which this plane does not have.
  CHECK(squares / predicted > (points.size() == 20000 ? 0.75 : 0.25));
  CHECK(squares / predicted < 1.25);
}

TEST_CASE("in heavy noise, close queries that share a wide fit get the height at their own place") {
  Random random(4);
  const auto slope = [](double u, double v) { return Vector3d(u, v, 0.3 * u); };
  const Points places = grid_sample([&](double u, double v) { return slope(0.3 + 0.4 * u, 0.3 + 0.4 * v); }, 100, 100);
  double squares = 0;
  double predicted = 0;
  double count = 0;
  for (const SurfaceFit& fit : fit_from(random_sample(slope, 40000, 0.005, random), places)) {
    if (!fit.covers_query() || fit.count < 40) continue;
    squares += fit.height * fit.height;
    predicted += fit.sigma * fit.sigma * fit.leverage;
    ++count;
  }
  CHECK(count > 0.5 * static_cast<double>(places.size()));
  CHECK(squares / predicted < 1.3);
}

TEST_CASE("a fit keeps to the nearer side of a thin plate") {
  Random random(3);
  Points points = random_sample(plane, 10000, 1e-4, random);
  for (const Vector3d& point : random_sample(plane, 10000, 1e-4, random))
    points.emplace_back(point - Vector3d(0, 0, 0.012));
  const std::vector<SurfaceFit> fits = fit_from(points, inner_places(plane));
  CHECK(indices_where(fits.size(), [&](Index i) { return std::abs(fits[i].height) < 3e-4; }).size() >
        0.97 * static_cast<double>(fits.size()));
}

TEST_CASE("there is no surface beyond the border, nor amid a hole") {
  Points points = grid_sample(plane, 100, 100);
  std::erase_if(points, [](const Vector3d& point) { return (point - Vector3d(0.5, 0.5, 0)).norm() < 0.15; });
  const std::vector<SurfaceFit> fits = fit_from(points, {{0.2, 0.2, 0}, {1.04, 0.5, 0}, {0.5, 0.5, 0}});
  CHECK(fits[0].covers_query());
  CHECK_FALSE(fits[1].covers_query());
  CHECK_FALSE(fits[2].covers_query());
}

}  // namespace stillpoint::test
