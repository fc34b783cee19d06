#include "stillpoint/geometry/normals.hpp"

#include <numeric>

#include <Eigen/Eigenvalues>

#include "support/clouds.hpp"
#include "support/instruction_sets.hpp"

namespace stillpoint::test {
namespace {

/// The share of the normals that point to the same side as `side` says for their point.
double share_facing(const Survey& survey, const std::function<Vector3d(const Vector3d&)>& side) {
  const Epoch& epoch = survey.reference;
  const auto facing = [&](Index i) {
    return epoch.normals[i].cast<double>().dot(side(epoch.scan().points[epoch.rows()[i]])) > 0;
  };
  return static_cast<double>(indices_where(epoch.size(), facing).size()) / epoch.size();
}

std::string rule_of(const Findings& findings) { return std::get<std::string>(findings.at("reference_orientation")); }

}  // namespace

TEST_CASE("shapes agree with a double-precision eigen-solver, in any unit") {
  const double unit = GENERATE(1e-3, 1.0, 1e4);
  Random random(1);
  Points points = random_sample(sphere, 1000, 0.01, random);
  for (Vector3d& point : points) point *= unit;
  on_each_instruction_set([&] {
    Survey survey = survey_of(points);
    Epoch& epoch = survey.reference;
    std::vector<Shape> shapes(epoch.size());
    for_each_shape(epoch, {20}, [&](Index i, const Shape& shape) { shapes[i] = shape; });
    for (Index i = 0; i < epoch.size(); i += 7) {
      Eigen::Matrix<double, 3, 20> neighbours;
      int count = 0;
      epoch.neighbours(20).for_each(i, [&](Index j) { neighbours.col(count++) = epoch.points()[j].cast<double>(); });
      const Vector3d centroid = neighbours.rowwise().mean();
      neighbours.colwise() -= centroid;
      const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> oracle(neighbours * neighbours.transpose() / 19);
      REQUIRE((shapes[i].centroid.cast<double>() - centroid).norm() < 1e-6 * unit);
      REQUIRE(shapes[i].normal.cast<double>().cross(oracle.eigenvectors().col(0)).norm() < 1e-5);
      for (int k = 0; k < 3; ++k) REQUIRE_THAT(shapes[i].variances[k], WithinRel(oracle.eigenvalues()[2 - k], 1e-3));
    }
  });
}

TEST_CASE("a sphere's normals are radial and outwards, by count and by radius") {
  Random random(2);
  Survey survey = survey_of(random_sample(sphere, 8000, 0, random));
  const Findings findings = run<NormalStage>(survey, {{"radius", GENERATE("none", "0.15")}});
  CHECK(rule_of(findings) == "outwards");
  for (Index i = 0; i < survey.reference.size(); ++i) {
    REQUIRE(survey.reference.normals[i].cast<double>().dot(survey.reference.scan().points[survey.reference.rows()[i]]) >
            0.99);
  }
}

TEST_CASE("normals face a known scanner, also from inside") {
  Survey survey = survey_of(grid_sample(sphere, 60, 40));
  survey.reference.scanners = {survey.frame.to_local({0.1, 0, 0})};
  CHECK(rule_of(run<NormalStage>(survey)) == "scanner");
  CHECK(share_facing(survey, [](const Vector3d& point) { return Vector3d(-point); }) == 1);
}

TEST_CASE("ground faces upwards, and an overhang keeps the side of the ground that it hangs from") {
  // A profile that rises, leans out past the vertical and levels again.
  const auto profile = [](double v) {
    return Vector3d(0,
                    2 * v - 1 - 0.35 * std::sin(std::numbers::pi * (4 * v - 2)) * std::exp(-16 * std::pow(v - 0.5, 2)),
                    0.3 * std::tanh(8 * v - 4));
  };
  const Points points =
      grid_sample([&](double u, double v) { return Vector3d(profile(v) + Vector3d(u, 0, 0)); }, 60, 300);
  Survey survey = survey_of(points);
  CHECK(rule_of(run<NormalStage>(survey)) == "upwards");
  int overhanging = 0;
  for (Index i = 0; i < survey.reference.size(); ++i) {
    const Index line = survey.reference.rows()[i] / 60;
    const double v = (line + 0.5) / 300;
    const Vector3d open_side = Vector3d::UnitX().cross(profile(v + 1e-4) - profile(v));
    REQUIRE(survey.reference.normals[i].cast<double>().dot(open_side) > 0);
    overhanging += open_side.z() < 0 ? 1 : 0;
  }
  CHECK(overhanging > 1000);
}

TEST_CASE("a box is oriented outwards across its edges") {
  Random random(3);
  const auto box = [](double u, double v) { return Vector3d(sphere(u, v) / sphere(u, v).cwiseAbs().maxCoeff()); };
  Survey survey = survey_of(random_sample(box, 20000, 0.002, random));
  run<NormalStage>(survey);
  CHECK(share_facing(survey, [](const Vector3d& point) { return point; }) > 0.999);
}

TEST_CASE("separate patches of a vertical wall share one side, and the user is told that it is arbitrary") {
  Random random(4);
  const auto patches = [](double u, double v) { return Vector3d(u + std::floor(5 * u), 0, v); };
  Survey survey = survey_of(random_sample(patches, 10000, 0.001, random));
  const Findings findings = run<NormalStage>(survey);
  CHECK(rule_of(findings) == "arbitrary");
  CHECK_THAT(findings.notes.at(0), ContainsSubstring("+y") && ContainsSubstring("--scanner"));
  CHECK(share_facing(survey, [](const Vector3d&) { return Vector3d::UnitY(); }) == 1);
}

TEST_CASE("loose pieces take their side from the surface around them") {
  Random random(6);
  // Three quarters of a tube, and patches of the rest, which is its underside.
  const auto tube = [](double x, double turns) {
    return Vector3d(x, std::sin(2 * std::numbers::pi * turns), std::cos(2 * std::numbers::pi * turns));
  };
  Points points =
      random_sample([&](double u, double v) { return tube(4 * u, 0.75 * v - 0.375); }, 20000, 0.001, random);
  for (const double x : {0.3, 1.3, 2.3, 3.3}) {
    const double from = x < 2 ? 0.42 : 0.52;
    const auto patch = [&](double u, double v) { return tube(x + 0.4 * u, from + 0.06 * v); };
    std::ranges::copy(random_sample(patch, 200, 0.001, random), std::back_inserter(points));
  }
  Survey survey = survey_of(points);
  CHECK(rule_of(run<NormalStage>(survey)) == "outwards");
  CHECK(share_facing(survey, [](const Vector3d& point) { return Vector3d(0, point.y(), point.z()); }) == 1);
}

TEST_CASE("a loose upright face looks towards the ground that was scanned before it") {
  Random random(7);
  const Eigen::AngleAxisd turn(GENERATE(0, 1, 2, 3, 4, 5), Vector3d::UnitZ());
  Points points = random_sample(plane, 10000, 0.0002, random);
  const auto face = [](double u, double v) { return Vector3d(0.3 + 0.4 * u, 1.06, 0.06 + 0.15 * v); };
  std::ranges::copy(random_sample(face, 600, 0.0002, random), std::back_inserter(points));
  Survey survey = survey_of(moved(points, Pose(turn)));
  run<NormalStage>(survey);
  CHECK(share_facing(survey, [&](const Vector3d&) -> Vector3d { return turn * Vector3d(0, -1, 1); }) == 1);
}

TEST_CASE("scan lines get normals from the next line, and a single line gets none") {
  Survey lines = survey_of(grid_sample(plane, 600, 20));
  run<NormalStage>(lines);
  CHECK(share_facing(lines, [](const Vector3d&) { return Vector3d::UnitZ(); }) == 1);

  Survey line = survey_of(grid_sample(plane, 600, 1));
  run<NormalStage>(line);
  CHECK(std::ranges::all_of(line.reference.normals, [](const Point& normal) { return normal.hasNaN(); }));
}

TEST_CASE("multiscale shape tells a plane from a line, and has the grid's density") {
  Survey survey = survey_of(grid_sample(plane, 21, 21));
  run<ShapeStage>(survey, {{"counts", "9, 21"}});
  constexpr int kCentre = 220;
  CHECK_THAT(by_row(survey, "planarity_9")[kCentre], WithinAbs(1, 1e-4));
  CHECK_THAT(by_row(survey, "curvature_21")[kCentre], WithinAbs(0, 1e-6));
  CHECK_THAT(by_row(survey, "density_9")[kCentre],
             WithinRel(9 / (4.0 / 3 * std::numbers::pi * std::pow(std::sqrt(2) / 21, 3)), 1e-4));

  Survey line = survey_of(grid_sample(plane, 50, 1));
  run<ShapeStage>(line);
  CHECK_THAT(by_row(line, "linearity_10")[25], WithinAbs(1, 1e-4));
}

TEST_CASE("point areas add up to the surface's, on random points, grids and scan lines") {
  Random random(5);
  for (const Points& points :
       {random_sample(plane, 20000, 0, random), grid_sample(plane, 140, 140), grid_sample(plane, 500, 40)}) {
    const Survey survey = survey_of(points);
    const std::vector<float> areas =
        point_areas(survey.reference.tree(), LeafProbes(indices_where(points.size(), [](Index) { return true; })));
    CHECK_THAT(std::reduce(areas.begin(), areas.end(), 0.0), WithinRel(1.0, 0.04));
  }
}

}  // namespace stillpoint::test
