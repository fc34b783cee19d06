#include "stillpoint/distances/m3c2.hpp"

#include "helpers.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/cylinders.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"

namespace stillpoint::test {
namespace {

constexpr double kNoise = 5e-4;

Survey noisy_pair(const Surface& before, const Surface& after) {
  Random random(1);
  const Points reference = random_sample(before, 10000, kNoise, random);
  return oriented_survey(reference, random_sample(after, 10000, kNoise, random));
}

Vector3d raised_plane(double u, double v) { return {u, v, 0.01}; }

std::vector<double> heights_in(const KdTree& tree, const Point& core, const Point& normal, double radius, double half) {
  std::vector<double> heights;
  for (const Point& point : tree.points()) {
    const Vector3d offset = point.cast<double>() - core.cast<double>();
    const double height = offset.dot(normal.cast<double>());
    if (std::abs(height) <= half && offset.cross(normal.cast<double>()).norm() <= radius) heights.push_back(height);
  }
  return heights;
}

}  // namespace

TEST_CASE("cylinders hold what a search through all points finds") {
  Random random(2);
  Points points = random_sample(sphere, 3001, 0.01, random);
  points.emplace_back(2000, 2000, 2000);
  const Survey survey = survey_of(points);
  const KdTree& tree = survey.reference.tree();
  std::vector<Point> cores;
  std::vector<Point> normals;
  for (Index i = 0; i < 203; ++i) {
    cores.emplace_back(tree.points()[i] + 0.1F * random.normal3().cast<float>());
    normals.emplace_back(i % 10 == 0 ? Point::Unit(i % 3) : Point(random.direction().cast<float>()));
  }
  normals[5].setConstant(kUnknown);
  const Cylinder size = GENERATE(Cylinder{0.1F, 3}, Cylinder{0.6F, 0.05F});
  on_each_instruction_set([&] {
    const std::vector<CylinderContent> found = project_cylinders(tree, cores, normals, size);
    for (std::size_t i = 0; i < cores.size(); ++i) {
      const std::vector<double> heights = heights_in(tree, cores[i], normals[i], size.radius, size.half_length);
      REQUIRE(found[i].count == heights.size());
      if (heights.empty()) continue;
      const auto all = Eigen::ArrayXd::Map(heights.data(), std::ssize(heights));
      REQUIRE_THAT(found[i].mean, WithinAbs(all.mean(), 1e-5));
      REQUIRE_THAT(found[i].squares, WithinAbs((all - all.mean()).square().sum(), 1e-3));
    }
  });
}

TEST_CASE("a cylinder radius of 0.1 on a 1 cm grid holds about 314 points, and there is no key 'scale'") {
  const Points grid = grid_sample(plane, 100, 100);
  Survey survey = oriented_survey(grid, shifted(grid, {0.003, 0.004, 0.02}));
  run<M3c2Stage>(survey, {{"cylinder_radius", "0.1"}});
  for (const char* count : {"m3c2_count1", "m3c2_count2"}) CHECK_THAT(by_row(survey, count)[5050], WithinAbs(314, 10));
  CHECK(largest_error(survey, "displacement", 0.02) < 1e-7);
  CHECK_THROWS_WITH(run<M3c2Stage>(survey, {{"scale", "0.2"}}), ContainsSubstring("no parameter 'scale'"));
  CHECK_THROWS_WITH(run<M3c2Stage>(survey, {{"normal_radius", "1, -2"}}), ContainsSubstring("'normal_radius' takes"));
}

TEST_CASE("M3C2 is finite and insignificant without noise or change") {
  check_nothing_is_significant([](Survey& survey) { run<M3c2Stage>(survey); });
  const Points hilly = shifted(grid_sample(hills, 50, 50), kUtm);
  Survey survey = oriented_survey(hilly, hilly);
  run<M3c2Stage>(survey);
  CHECK(largest_error(survey, "displacement", 0) == 0);
}

TEST_CASE("about 5 % of an unchanged noisy plane is significant") {
  Survey survey = noisy_pair(plane, plane);
  const Findings findings = run<M3c2Stage>(survey);
  CHECK_THAT(share_with(survey, kChanged), WithinAbs(0.058, 0.025));
  CHECK(std::get<double>(findings.at("registration_error")) == 0);
  CHECK_THAT(findings.notes.at(0), ContainsSubstring("No stable ground"));
}

TEST_CASE("the deviations survive a change of 10,000 times the noise, and the tolerance decides the status") {
  Survey survey = noisy_pair(plane, [](double u, double v) { return Vector3d(u, v, 5); });
  std::ranges::fill(survey.reference.normals, Point::UnitZ());
  survey.tolerance = GENERATE(4, 6);
  run<M3c2Stage>(survey, {{"normals", "existing"}, {"half_length", "6"}, {"cylinder_radius", "0.1"}});
  CHECK(largest_error(survey, "m3c2_std_dev2", kNoise) < 0.3 * kNoise);
  CHECK(share_with(survey, survey.tolerance < 5 ? kChanged : kUnchanged) == 1);
}

TEST_CASE("the sign follows the reference's normals all around a sphere, unless it is 'up'") {
  Survey survey = noisy_pair(sphere, [](double u, double v) -> Vector3d { return 1.02 * sphere(u, v); });
  run<M3c2Stage>(survey, {{"cylinder_radius", "0.1"}});
  CHECK(largest_error(survey, "displacement", 0.02) < 0.003);
  run<M3c2Stage>(survey, {{"orientation", "up"}});
  const auto negative = std::ranges::count_if(by_row(survey, "displacement"), [](double value) { return value < 0; });
  CHECK_THAT(static_cast<double>(negative), WithinAbs(5000, 200));
}

TEST_CASE("of several radii the most planar gives the normal") {
  // Ripples tilt the small ball's plane, and average out in the large one.
  const Surface rippled = [](double u, double v) { return Vector3d(u, v, 0.01 * std::sin(100 * u)); };
  const Points points = grid_sample(rippled, 150, 150);
  const Survey survey = oriented_survey(points, shifted(points, {0, 0, 0.03}));
  const auto distance_with = [&](const char* radii) {
    Findings findings;
    const Points core{rippled(0.16 * std::numbers::pi, 0.5)};
    return m3c2_at(survey, core, {.normal_radius = radii}, findings).get<float>("displacement")[0];
  };
  CHECK(distance_with("[2cm, 30 spacings]") == distance_with("30 spacings"));
  CHECK(distance_with("[30 spacings, 2cm]") == distance_with("30 spacings"));
  CHECK_THAT(distance_with("30 spacings"), WithinAbs(0.03, 1e-4));
  CHECK(std::abs(distance_with("2cm") - 0.03) > 1e-3);
}

TEST_CASE("the registration error is measured on stable ground and added outside the root") {
  Survey survey = noisy_pair(plane, [](double u, double v) { return Vector3d(u, v, u < 0.4 ? 0.01 * v : 0.05); });
  run<M3c2Stage>(survey, {{"registration_error", "0"}});
  const double without = by_row(survey, "lod95")[0];
  mark_stable_below(survey, 0.35);
  const double error = std::get<double>(run<M3c2Stage>(survey).at("registration_error"));
  CHECK_THAT(error, WithinRel(kSigmaPerMad * 0.01 / 4, 0.1));
  CHECK_THAT(by_row(survey, "lod95")[0], WithinRel(without + 1.96 * error, 1e-4));
}

TEST_CASE("what M3C2 cannot measure has a reason and no value") {
  Points reference = grid_sample(plane, 50, 50);
  Points current = reference;
  std::erase_if(current, [](const Vector3d& point) { return point.x() > 0.5; });
  current.emplace_back(0.99, 0.99, 0);
  reference.emplace_back(0.2, 0.2, 3);
  Survey survey = oriented_survey(reference, current);
  run<M3c2Stage>(survey);
  for (const auto& [row, status] : {std::pair(49, kUnobserved), {2499, kSparse}, {2500, kSparse}}) {
    CHECK(by_row(survey, "status")[row] == static_cast<double>(status));
    CHECK(std::isnan(by_row(survey, "displacement")[row]));
    CHECK(std::isnan(by_row(survey, "lod95")[row]));
  }
  CHECK_THROWS_WITH(run<M3c2Stage>(survey, {{"normal_radius", "0.2 spacings"}}),
                    ContainsSubstring("2501 have no normal"));
  Survey line = oriented_survey(grid_sample(plane, 200, 1), current);
  CHECK_THROWS_WITH(run<M3c2Stage>(line), ContainsSubstring("200 have no normal"));
}

TEST_CASE("core points speak for the reference points within the cylinder's radius") {
  Survey survey = noisy_pair(plane, raised_plane);
  const double cores = std::get<double>(run<M3c2Stage>(survey, {{"core_spacing", "2.5 spacings"}}).at("core_points"));
  CHECK(cores < 5000);
  CHECK(static_cast<double>(std::ranges::count(by_row(survey, "m3c2_core"), 1)) == cores);
  CHECK(share_with(survey, kChanged) > 0.99);

  const ScratchFolder folder;
  const auto file = folder.write("cores.csv", "x,y,z\n0.3,0.3,0\n0.7,0.7,0.045\n");
  run<M3c2Stage>(survey, {{"core_file", file.c_str()}, {"cylinder_radius", "0.04"}, {"normal_radius", "0.1"}});
  CHECK(std::ranges::count(by_row(survey, "m3c2_core"), 1) == 2);
  CHECK_THAT(share_with(survey, kChanged), WithinAbs(0.005, 0.002));
  CHECK_THAT(share_with(survey, kMasked) + share_with(survey, kChanged), WithinAbs(1, 1e-12));
  CHECK(std::ranges::count(by_row(survey, "displacement"), 0) == 0);
}

TEST_CASE("M3C2 gives the same bits on one thread") {
  Survey survey = noisy_pair(hills, hills);
  mark_stable_below(survey, 0.5);
  const auto lod95 = [&] {
    run<M3c2Stage>(survey, {{"min_points", "2"}, {"cylinder_radius", "5 spacings"}});
    return by_row(survey, "lod95");
  };
  const std::vector<double> on_all = lod95();
  const ThreadLimit one(1);
  CHECK(lod95() == on_all);
}

}  // namespace stillpoint::test
