#include "stillpoint/geometry/station.hpp"

#include "stillpoint/io/read.hpp"
#include "stillpoint/simulation/bodies.hpp"
#include "stillpoint/simulation/scanner.hpp"
#include "stillpoint/simulation/scenes.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

/// In the points' own coordinates. NaN if there is none.
Vector3d station_of(const Points& points) {
  const Survey survey = survey_of(points);
  return survey.frame.to_file(find_station(survey.reference).value_or(Vector3d::Constant(kUnknown)));
}

Scan cliff(CliffScene scene) {
  Random random(1);
  scene.points = 30000;
  return scene.generate(random).reference;
}

/// A flat wall at y = 0.
Points wall_from(const Vector3d& position, Random& random) {
  const std::vector bodies{sheet_body([](double u, double v) { return Vector3d(10 * u, 0, 5 * v); }, 1, 1)};
  return Scanner{.position = position, .step = 0.005}.scan(bodies, random).scan.points;
}

Points operator+(Points first, const Points& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

TEST_CASE("the station of a cliff is found in any order, pose and unit, on any threads") {
  Scan scan = cliff({.bushes = 15, .van = CliffScene::Van::kReference});
  const Vector3d found = station_of(scan.points);
  CHECK((found - scan.scanners[0]).norm() < 0.05);

  Random random(2);
  random.shuffle(scan.points);
  const ThreadLimit one(1);
  CHECK(station_of(scan.points) == found);

  Pose pose = motion_about(Vector3d::Zero(), {0.7, -1.1, 2}, {5e5, 5e6, 800});
  pose.linear() *= 1000;
  CHECK((station_of(moved(scan.points, pose)) - pose * scan.scanners[0]).norm() < 50);
}

TEST_CASE("the front of a flat wall is told from its back") {
  Random random(3);
  const Vector3d position(3, GENERATE(-8, 8), 1.5);
  CHECK((station_of(wall_from(position, random)) - position).norm() < 0.05);
}

TEST_CASE("merged scans have no station") {
  Random random(4);
  CHECK(station_of(cliff({.stations = 2}).points).hasNaN());
  const Points first = wall_from({3, -8, 1.5}, random);
  SECTION("from stations close together") { CHECK(station_of(first + wall_from({3.4, -8.1, 1.5}, random)).hasNaN()); }
  SECTION("with a little from a second station") {
    Points second = moved(wall_from({3, 8, 1.5}, random), Pose(Eigen::Translation3d(20, 0, 0)));
    second.resize(first.size() / 8);
    CHECK(station_of(first + second).hasNaN());
  }
  SECTION("with points behind the wall that have no raster") {
    const auto behind = [](double u, double v) { return Vector3d(10 * u, 3, 5 * v); };
    CHECK(station_of(first + random_sample(behind, 4000, 0.003, random)).hasNaN());
  }
}

TEST_CASE("samples, grids and a flight have no station") {
  Random random(5);
  CHECK(station_of(random_sample(hills, 20000, 0.0005, random)).hasNaN());
  CHECK(station_of(grid_sample(hills, 150, 150)).hasNaN());
  CHECK(station_of(grid_sample(plane, 150, 150)).hasNaN());
  CHECK(station_of(grid_sample(sphere, 150, 150)).hasNaN());
  CHECK(station_of(grid_sample(hills, 3, 3)).hasNaN());

  const std::vector ground{sheet_body([](double u, double v) -> Vector3d { return 100 * hills(u, v); }, 50, 50)};
  Points flight;
  for (int line = 0; line < 140; ++line) {
    const Scanner scanner{.position = {0.7 * line + 1, 50, 150},
                          .attitude = Eigen::AngleAxisd(-std::numbers::pi / 2, Vector3d::UnitX()).matrix(),
                          .window = {Eigen::Vector2d(0, -0.3), Eigen::Vector2d(0.001, 0.3)}};
    flight = std::move(flight) + scanner.scan(ground, random).scan.points;
  }
  REQUIRE(flight.size() > 10000);
  CHECK(station_of(flight).hasNaN());
}

TEST_CASE("real scans in their scanner's frame show a station at its origin") {
  const auto path = public_data(GENERATE("pcl-room/room_scan1.pcd", "small-gicp/source.ply"));
  CHECK(station_of(read_scan(path).points).norm() < 0.05);
}

TEST_CASE("real flights, fused frames and a line scanner show no station") {
  const auto path = public_data(
      GENERATE("toronto-park/TTP_2015.laz", "3dmatch-redkitchen/cloud_bin_0.ply", "stanford-bunny/bun000.ply"));
  CHECK(station_of(read_scan(path).points).hasNaN());
}

}  // namespace
}  // namespace stillpoint::test
