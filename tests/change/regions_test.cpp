#include "stillpoint/change/regions.hpp"

#include "stillpoint/stage/status.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

/// A survey in which every point that the field displaces has changed.
Survey displaced(const Points& points, const std::function<double(const Vector3d&)>& field) {
  Survey survey = survey_of(points);
  Epoch& epoch = survey.reference;
  const std::span<float> displacement = epoch.columns.add<float>("displacement", epoch.size());
  const std::span<std::uint8_t> status = add_status(epoch.columns, epoch.size());
  epoch.columns.add<float>("lod95", epoch.size(), 0.001F);
  for (Index i = 0; i < epoch.size(); ++i) {
    displacement[i] = static_cast<float>(field(points[epoch.rows()[i]]));
    status[i] = displacement[i] != 0 ? kChanged : kUnchanged;
  }
  return survey;
}

double paraboloid(const Vector3d& point, const Vector3d& centre, double radius) {
  return std::max(0.0, 1 - (point - centre).squaredNorm() / (radius * radius));
}

}  // namespace

TEST_CASE("a bulge and a scar that touch on a wall are two regions, with their analytic area and volume") {
  Random random(1);
  const auto wall = [](double u, double v) { return Vector3d(500000 + u, 5300000, v); };
  const Points points = GENERATE_REF(random_sample(wall, 60000, 0, random), grid_sample(wall, 1200, 50));
  Survey survey = displaced(points, [&](const Vector3d& point) {
    return 0.02 * paraboloid(point, wall(0.3, 0.5), 0.25) - 0.1 * paraboloid(point, wall(0.7, 0.5), 0.15);
  });
  run<RegionStage>(survey);
  const auto value = [&](const char* column, int row) { return region_table(survey).find(column)->number(row); };
  REQUIRE(region_table(survey).begin()->size() == 2);
  CHECK_THAT(value("x", 0), WithinAbs(500000.3, 0.005));
  CHECK_THAT(value("extent_x", 0), WithinRel(0.5, 0.03));
  CHECK_THAT(value("area", 0), WithinRel(std::numbers::pi * 0.25 * 0.25, 0.05));
  CHECK_THAT(value("volume", 0), WithinRel(0.02 * std::numbers::pi * 0.25 * 0.25 / 2, 0.05));
  CHECK_THAT(value("volume", 1), WithinRel(-0.1 * std::numbers::pi * 0.15 * 0.15 / 2, 0.05));
  CHECK_THAT(value("mean_displacement", 1), WithinRel(-0.05, 0.03));
  CHECK_THAT(value("peak_displacement", 1), WithinRel(-0.1, 0.01));
  CHECK(static_cast<double>(std::ranges::count(by_row(survey, "region"), 2)) == value("points", 1));
}

TEST_CASE("a few wild points are not a region's peak, and do not make a bulge a heap") {
  Survey survey = displaced(grid_sample(plane, 200, 200), [](const Vector3d& point) {
    return (point - Vector3d(0.4, 0.5, 0)).norm() < 0.007 ? 0.4 : 0.01 * paraboloid(point, {0.5, 0.5, 0}, 0.4);
  });
  REQUIRE(std::ranges::max(survey.reference.columns.get(keys::kDisplacement)) > 0.3);
  run<RegionStage>(survey);
  CHECK_THAT(region_table(survey).find("peak_displacement")->number(0), WithinRel(0.01, 0.01));
  CHECK(RegionKind{region_table(survey).get(kKindColumn)[0]} == RegionKind::kMoved);
}

TEST_CASE("a strip of rough values is a region's peak only if it is higher by more than their level") {
  const auto peak_with = [](float lod95_of_strip) {
    Survey survey = displaced(grid_sample(plane, 200, 200), [](const Vector3d& point) {
      return std::abs(point.x() - 0.5) < 0.03 ? 0.02 : std::min(0.008, 0.002 + 0.01 * point.y());
    });
    Columns& columns = survey.reference.columns;
    const std::span<const float> displacement = columns.get(keys::kDisplacement);
    std::ranges::transform(displacement, columns.edit(keys::kLod95).begin(),
                           [&](float value) { return value > 0.01F ? lod95_of_strip : 0.001F; });
    run<RegionStage>(survey);
    return region_table(survey).find("peak_displacement")->number(0);
  };
  CHECK_THAT(peak_with(0.015F), WithinRel(0.008, 0.01));
  CHECK_THAT(peak_with(0.005F), WithinRel(0.02, 0.01));
}

TEST_CASE("of a volume's errors, only the systematic part goes one way") {
  const auto uncertainty = [](float systematic) {
    Survey survey = displaced(grid_sample(plane, 200, 200), [](const Vector3d& /*point*/) { return 0.001; });
    survey.reference.columns.add(keys::kSystematic, survey.reference.size(), systematic);
    run<RegionStage>(survey);
    return region_table(survey).find("volume_uncertainty")->number(0);
  };
  CHECK_THAT(uncertainty(0.001F / 1.96F), WithinRel(0.001, 0.05));
  CHECK(uncertainty(0) < 0.0001);
}

TEST_CASE("a group below the minimum count or area is no region") {
  const auto field = [](const Vector3d& point) {
    return paraboloid(point, {0.3, 0.3, 0}, 0.2) + paraboloid(point, {0.8, 0.8, 0}, 0.05);
  };
  const auto outcome = [&](const std::vector<std::pair<const char*, const char*>>& parameters) {
    Survey survey = displaced(grid_sample(plane, 50, 50), field);
    run<RegionStage>(survey, parameters);
    return std::pair(region_table(survey).begin()->size(), by_row(survey, "status")[40 * 50 + 40] == 1);
  };
  CHECK(outcome({}) == std::pair(std::size_t{2}, true));
  CHECK(outcome({{"min_points", "30"}}) == std::pair(std::size_t{1}, false));
  CHECK(outcome({{"min_area", "0.02"}, {"clear_small", "false"}}) == std::pair(std::size_t{1}, true));
}

}  // namespace stillpoint::test
