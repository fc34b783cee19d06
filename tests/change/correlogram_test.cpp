#include "stillpoint/change/correlogram.hpp"

#include <numeric>

#include "stillpoint/core/statistics.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

/// Of a unit square with 90,000 points, each with noise of deviation 1 and an error of deviation 1 that is the same
/// within square tiles of that side.
Correlogram of_tiles(double side) {
  Random random(1);
  const Survey survey = survey_of(random_sample(plane, 90000, 0, random));
  const std::span<const Point> points = survey.reference.points();
  const Point corner = -survey.frame.to_file(Vector3d::Zero()).cast<float>();
  std::vector<float> displacement;
  for (const Point& point : points) {
    const Eigen::Vector3i tile = ((point - corner) / side).cast<int>();
    displacement.push_back(static_cast<float>(Random(2, 1000 * tile.x() + tile.y()).normal() + random.normal()));
  }
  std::vector<Index> ground(points.size());
  std::iota(ground.begin(), ground.end(), 0);
  const std::vector<float> lod95(points.size(), static_cast<float>(kSigmasAt95 * std::sqrt(2)));
  return Correlogram::of(points, ground, displacement, lod95, [](Index) { return 1.0; });
}

}  // namespace

TEST_CASE("a mean keeps an error within its range, and loses it as the root of the number of ranges") {
  const double side = 0.1;
  const Correlogram found = of_tiles(side);
  CHECK(found.left_in_mean(side * side / 100) > 0.9);
  // Over four tiles a half is left, and the classes of distance err on the safe side.
  CHECK_THAT(found.left_in_mean(4 * side * side), WithinAbs(0.55, 0.1));
  // Some is always left, since stable ground cannot show what the pose has taken up.
  CHECK_THAT(found.left_in_mean(1), WithinAbs(0.35, 0.05));
  CHECK(of_tiles(0.02).left_in_mean(4 * side * side) < 0.36);
}

TEST_CASE("without stable ground, an error is taken to be the same everywhere") {
  CHECK(Correlogram::of({}, {}, {}, {}, {}).left_in_mean(1e6) == 1);
}

}  // namespace stillpoint::test
