#include "stillpoint/geometry/vegetation.hpp"

#include <algorithm>
#include <numbers>

#include "stillpoint/stage/status.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

/// Points that know what they are.
struct Site {
  Points points;
  std::vector<Cover> truth;

  void add(const Points& more, Cover cover) {
    points.insert(points.end(), more.begin(), more.end());
    truth.resize(points.size(), cover);
  }

  /// Of the points that truly are `cover`, the share that was found to be `as`.
  [[nodiscard]] double share(const std::vector<Cover>& found, Cover cover, Cover as) const {
    double count = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) count += truth[i] == cover && found[i] == as ? 1 : 0;
    return count / static_cast<double>(std::ranges::count(truth, cover));
  }
};

/// In the order of the points.
std::vector<Cover> cover_of(const Points& points, const std::vector<std::uint8_t>& classes = {}, bool use = true) {
  auto scan = std::make_shared<Scan>();
  scan->points = points;
  if (!classes.empty()) scan->attributes.set({"Classification", classes});
  Epoch epoch(scan, Frame{});
  return gather<Cover>(find_cover(epoch, use), epoch.point_of_each_row());
}

Points ball(const Vector3d& centre, double radius, int count, Random& random) {
  Points points(count);
  for (Vector3d& point : points) point = centre + radius * std::cbrt(random.uniform()) * random.direction();
  return points;
}

/// Crowns and undergrowth stop two beams in three. The ground has a spacing of 0.01.
Site wood() {
  Random random(1);
  Site site;
  const auto ground = [](double u, double v) { return Vector3d(u, v, 0.03 * std::sin(4 * u) * std::cos(3 * v)); };
  site.add(random_sample(ground, 10000, 0.0003, random), Cover::kHard);
  Points undergrowth = random_sample(ground, 8000, 0, random);
  for (Vector3d& point : undergrowth) point.z() += random.uniform(0.005, 0.04);
  site.add(undergrowth, Cover::kPlant);
  for (int tree = 0; tree < 20; ++tree) {
    site.add(ball({random.uniform(), random.uniform(), 0.2}, 0.08, 600, random), Cover::kPlant);
  }
  return site;
}

}  // namespace

TEST_CASE("vegetation: the ground of a wood stays, and crowns and undergrowth go") {
  const Site site = wood();
  const std::vector<Cover> found = cover_of(site.points);
  CHECK(site.share(found, Cover::kHard, Cover::kHard) > 0.99);
  CHECK(site.share(found, Cover::kPlant, Cover::kPlant) > 0.95);
}

TEST_CASE(
    "vegetation: a layer of shrubs under trees goes if the ground shows through it, and low plants do not lift the "
    "ground") {
  Random random(4);
  Site site;
  const auto in_thicket = [](const Vector3d& point) { return (point.head<2>().array() - 0.5).matrix().norm() < 0.2; };
  Points ground = random_sample(plane, 10000, 0.0003, random);
  std::erase_if(ground, [&](const Vector3d& point) { return in_thicket(point) && random.uniform() < 0.7; });
  site.add(ground, Cover::kHard);
  const auto layer = [&](int count, double height, double spread) {
    Points points = random_sample(plane, count, 0, random);
    std::erase_if(points, std::not_fn(in_thicket));
    for (Vector3d& point : points) point.z() = height + spread * random.normal();
    site.add(points, Cover::kPlant);
  };
  layer(25000, 0.025, 0.005);
  layer(2000, 0.005, 0.001);
  for (int tree = 0; tree < 30; ++tree)
    site.add(ball({random.uniform(0.3, 0.7), random.uniform(0.3, 0.7), 0.2}, 0.08, 100, random), Cover::kPlant);
  const std::vector<Cover> found = cover_of(site.points);
  CHECK(site.share(found, Cover::kHard, Cover::kHard) > 0.99);
  CHECK(site.share(found, Cover::kPlant, Cover::kHard) < 0.15);
}

TEST_CASE("vegetation: a bush under an overhang is a plant, and a lone point a stray") {
  Random random(2);
  Site site;
  site.add(random_sample([](double u, double v) { return Vector3d(u, 0.5 * v, v); }, 12000, 0.0005, random),
           Cover::kHard);
  site.add(ball({0.5, 0.34, 0.46}, 0.08, 400, random), Cover::kPlant);
  site.add({{0.1, 0.2, 0.2}, {0.9, 0.2, 0.8}, {0.2, 0.44, 0.8}, {3, 3, 3}}, Cover::kStray);
  const std::vector<Cover> found = cover_of(site.points);
  CHECK(site.share(found, Cover::kHard, Cover::kHard) > 0.999);
  CHECK(site.share(found, Cover::kPlant, Cover::kPlant) > 0.95);
  CHECK(site.share(found, Cover::kStray, Cover::kStray) == 1);
}

TEST_CASE("vegetation: awkward hard surface stays") {
  Random random(3);
  const auto beside_floor = [&](Points points) {
    for (const Vector3d& point : random_sample(plane, 10000, 0.0003, random)) {
      points.emplace_back(point - Vector3d::UnitX());
    }
    return points;
  };
  const auto stairs = [](double u, double v) {
    const double step = std::floor(5 * u);
    const double along = 5 * u - step;
    return Vector3d(0.1 * step + 0.2 * std::min(along, 0.5), v, 0.1 * step + 0.2 * std::max(along - 0.5, 0.0));
  };
  const auto plate = [&](double u, double v) { return Vector3d(u, v, random.uniform() < 0.5 ? 0 : 0.02); };
  const auto pipe = [](double u, double v) {
    const double angle = 2 * std::numbers::pi * v;
    return Vector3d(u - 1, 0.5 + 0.03 * std::cos(angle), 0.08 + 0.03 * std::sin(angle));
  };
  const auto rough = [](double u, double v) { return Vector3d(u, v, 0.01 * std::sin(90 * u) * std::sin(70 * v)); };
  const std::vector<std::pair<const char*, Points>> scans{
      {"stairs", beside_floor(random_sample(stairs, 10000, 0.0003, random))},
      {"both sides of a plate", beside_floor(random_sample(plate, 20000, 0.0003, random))},
      {"a pipe over a floor", beside_floor(random_sample(pipe, 1900, 0.0003, random))},
      {"rough rock", beside_floor(random_sample(rough, 10000, 0.0003, random))},
      {"noise of half a spacing", beside_floor(random_sample(plane, 10000, 0.005, random))},
      {"noise of a spacing", random_sample(hills, 10000, 0.01, random)},
      {"scan lines", grid_sample(hills, 600, 20)},
      {"a tiny scan", random_sample(sphere, 400, 0.01, random)}};
  for (const auto& [name, points] : scans) {
    INFO(name);
    CHECK(static_cast<double>(std::ranges::count(cover_of(points), Cover::kHard)) >
          0.99 * static_cast<double>(points.size()));
  }
}

TEST_CASE("vegetation: order, unit and a rigid motion do not change the answer") {
  const Site site = wood();
  const std::vector<Cover> found = cover_of(site.points);
  const auto differences = [&](const Points& points) {
    const std::vector<Cover> again = cover_of(points);
    int count = 0;
    for (std::size_t i = 0; i < found.size(); ++i) count += again[i] != found[i] ? 1 : 0;
    return count;
  };

  std::vector<Cover> reversed = cover_of({site.points.rbegin(), site.points.rend()});
  std::ranges::reverse(reversed);
  CHECK(reversed == found);

  // Rounding decides a few close calls among the 30,000.
  Points millimetres = site.points;
  for (Vector3d& point : millimetres) point *= 1000;
  CHECK(differences(millimetres) <= 10);
  const Pose upside_down = Eigen::Translation3d(1, 2, 3) * Eigen::AngleAxisd(2.5, Vector3d(3, 2, 1).normalized());
  CHECK(differences(moved(site.points, upside_down)) <= 30);
}

TEST_CASE("vegetation: the stage gives rows their status, can leave all, and refuses fog") {
  Site site = wood();
  site.add({{0.5, 0.5, -0.3}}, Cover::kStray);
  Survey survey = survey_of(site.points, site.points);
  run<VegetationStage>(survey, {{"measure", "true"}});
  CHECK(survey.reference.size() == site.points.size());

  run<VegetationStage>(survey);
  CHECK(survey.current.size() == survey.reference.size());
  add_status(survey.reference.columns, survey.reference.size());
  const Columns rows = survey.reference.by_row(survey.reference.take_columns());
  const std::span<const std::uint8_t> status = rows.get(keys::kStatus);
  CHECK(status.front() == kUnchanged);
  CHECK(status[status.size() - 2] == kVegetation);
  CHECK(status.back() == kSparse);
  CHECK(std::ranges::count(status, kVegetation) == std::ssize(survey.products.get<Plants>().points));

  Random random(4);
  Survey in_fog = survey_of(site.points, ball({0, 0, 0}, 1, 5000, random));
  run<VegetationStage>(in_fog);
  CHECK_THAT(in_fog.products.get<Plants>().lack_of_current_surface,
             ContainsSubstring("the current scan shows no hard surface"));
}

TEST_CASE("vegetation: classes decide what they name, and the shape decides the rest") {
  const Site site = wood();
  const auto classes = [&](std::uint8_t ground, std::uint8_t plant) {
    std::vector<std::uint8_t> codes;
    codes.reserve(site.truth.size());
    for (const Cover cover : site.truth) codes.push_back(cover == Cover::kHard ? ground : plant);
    return codes;
  };
  CHECK(cover_of(site.points, classes(2, 5)) == site.truth);
  CHECK(cover_of(site.points, classes(0, 0)) == cover_of(site.points));
  CHECK(cover_of(site.points, classes(9, 2), false) == cover_of(site.points));

  const std::vector<Cover> ground_only = cover_of(site.points, classes(2, 1));
  CHECK(site.share(ground_only, Cover::kHard, Cover::kHard) == 1);
  CHECK(site.share(ground_only, Cover::kPlant, Cover::kPlant) > 0.95);

  const std::vector<Cover> against_shape = cover_of(site.points, classes(9, 6));
  CHECK(site.share(against_shape, Cover::kHard, Cover::kStray) == 1);
  CHECK(site.share(against_shape, Cover::kPlant, Cover::kHard) == 1);
}

}  // namespace stillpoint::test
