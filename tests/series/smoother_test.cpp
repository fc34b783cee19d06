#include "smoother.hpp"

#include <Eigen/Dense>

#include "stillpoint/core/random.hpp"
#include "support/clouds.hpp"

namespace stillpoint::series {
namespace {

using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;

/// The deviation of one scan, and the level of detection of a pair.
constexpr double kNoise = 1e-3;
constexpr double kPairLod95 = 1.96 * std::numbers::sqrt2 * kNoise;

/// Points that are measured against one reference, on the days that the test chooses.
class History {
 public:
  Columns add(double day, const std::vector<float>& displacements, bool is_stable = false) {
    Columns measured;
    measured.set({"displacement", displacements});
    measured.add<float>("lod95", displacements.size(), static_cast<float>(kPairLod95));
    measured.add<std::uint8_t>("stable", displacements.size(), is_stable ? 1 : 0);
    return smooth_epoch(state_, measured, {day, day - std::exchange(last_day_, day), day / ++epochs_});
  }

  struct Smoothed {
    double displacement, lod95, velocity;
  };
  Smoothed add_point(double day, double displacement) {
    const Columns map = add(day, {static_cast<float>(displacement)});
    return {map.find("displacement")->number(0), map.find("lod95")->number(0), map.find("velocity")->number(0)};
  }

 private:
  Columns state_;
  double last_day_ = 0;
  int epochs_ = 0;
};

/// After each epoch, the share of points that lie within their lod95 of the path, which is in deviations by the day.
std::vector<double> coverages(int epochs, double true_noise, bool is_stable, double (*path)(double)) {
  constexpr std::size_t kPoints = 20'000;
  Random random(0);
  std::vector<double> reference(kPoints);
  for (double& error : reference) error = true_noise * random.normal();
  History history;
  std::vector<double> shares;
  for (int day = 1; day <= epochs; ++day) {
    const double truth = kNoise * path(day);
    std::vector<float> measured(kPoints);
    for (std::size_t i = 0; i < kPoints; ++i)
      measured[i] = static_cast<float>(truth + true_noise * random.normal() - reference[i]);
    const Columns map = history.add(day, measured, is_stable);
    const Column& displacement = *map.find("displacement");
    const Column& lod95 = *map.find("lod95");
    const auto is_within = [&](Index i) { return std::abs(displacement.number(i) - truth) <= lod95.number(i); };
    shares.push_back(static_cast<double>(indices_where(kPoints, is_within).size()) / kPoints);
  }
  return shares;
}

double coverage_after(int epochs, double true_noise, bool is_stable) {
  return coverages(epochs, true_noise, is_stable, [](double) { return 0.0; }).back();
}

}  // namespace

TEST_CASE("over a few epochs, the filter is the least-squares line through them and the reference") {
  // The reference is a measurement of 0 on day 0. The filter's prior on the rate is 8 variances per first interval.
  const std::vector<double> days{2, 3, 7, 8, 10, 13};
  Eigen::Matrix2d normal = Eigen::Vector2d(1, days[0] * days[0] / 8).asDiagonal();
  Eigen::Vector2d right = Eigen::Vector2d::Zero();
  Random random(1);
  History history;
  for (const double day : days) {
    const double measured = kNoise * (0.1 * day + 0.5 * random.normal());  // Too little to count as a pace or a lag.
    const Eigen::Vector2d row(1, day);
    normal += row * row.transpose();
    right += row * measured;
    const double rate = (normal.inverse() * right)[1];
    const History::Smoothed smoothed = history.add_point(day, measured);
    CHECK_THAT(smoothed.velocity, WithinAbs(rate, 0.005 * kNoise));
    CHECK_THAT(smoothed.displacement, WithinAbs(rate * day, 0.01 * kNoise));
    CHECK_THAT(smoothed.lod95, WithinRel(1.96 * kNoise * day * std::sqrt(normal.inverse()(1, 1)), 0.005));
  }
}

TEST_CASE("steady creep is followed without lag") {
  History history;
  History::Smoothed last{};
  for (int day = 1; day <= 100; ++day) last = history.add_point(day, -0.2 * kNoise * day);
  CHECK_THAT(last.displacement, WithinRel(-20 * kNoise, 0.001));
  CHECK_THAT(last.velocity, WithinRel(-0.2 * kNoise, 0.001));
  CHECK(last.lod95 < 0.6 * kPairLod95);
}

TEST_CASE("ground that speeds up is followed within the level of detection") {
  using Path = double (*)(double);
  // In deviations: steadily, from rest halfway, and towards a failure.
  const Path path = GENERATE(
      as<Path>(), [](double day) { return 0.05 * day * day; },
      [](double day) { return 0.02 * std::pow(std::max(0.0, day - 20), 2); },
      [](double day) { return -20 * std::log(1 - day / 42); });
  constexpr int kDays = 40;
  double within = 0;
  for (const double share : coverages(kDays, kNoise, false, path)) {
    CHECK(share > 0.75);
    within += share / kDays;
  }
  CHECK(within > 0.89);
}

TEST_CASE("the reference's own noise is not averaged into a change") {
  const double coverage = coverage_after(GENERATE(1, 5, 80), kNoise, false);
  CHECK(coverage > 0.94);
  CHECK(coverage < 0.99);
}

TEST_CASE("stable ground widens a level of detection that the pairs understate") {
  CHECK(coverage_after(10, 1.5 * kNoise, false) < 0.85);
  CHECK_THAT(coverage_after(10, 1.5 * kNoise, true), WithinAbs(0.95, 0.02));
}

TEST_CASE("a jump is shown at once, forgotten if it passes, and followed if it stays") {
  History history;
  for (int day = 1; day <= 10; ++day) history.add_point(day, 0);
  const History::Smoothed jump = history.add_point(11, 50 * kNoise);
  CHECK_THAT(jump.displacement, WithinRel(50 * kNoise, 1e-6));
  CHECK_THAT(jump.lod95, WithinRel(kPairLod95, 1e-6));
  SECTION("a truck") {
    const History::Smoothed after = history.add_point(12, 0);
    CHECK(after.displacement == 0);
    CHECK(after.velocity == 0);
  }
  SECTION("a slide") {
    const History::Smoothed after = history.add_point(13, 56 * kNoise);
    CHECK_THAT(after.displacement, WithinRel(56 * kNoise, 1e-6));
    CHECK_THAT(after.velocity, WithinRel(3 * kNoise, 1e-5));
  }
}

TEST_CASE("a point out of sight has no value, and takes up its line again") {
  History history;
  CHECK(std::isnan(history.add_point(1, NAN).displacement));
  for (int day = 2; day <= 10; ++day) history.add_point(day, kNoise * day);
  for (int day = 11; day <= 15; ++day) CHECK(std::isnan(history.add_point(day, NAN).displacement));
  const History::Smoothed back = history.add_point(16, 16 * kNoise);
  CHECK_THAT(back.displacement, WithinRel(16 * kNoise, 0.005));
  CHECK_THAT(back.velocity, WithinRel(kNoise, 0.005));
}

}  // namespace stillpoint::series
