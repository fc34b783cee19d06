#include "stillpoint/registration/verdict.hpp"

#include <numeric>

#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/registration/stable_icp.hpp"
#include "support/clouds.hpp"

namespace stillpoint::test {
namespace {

const Pose kTruePose = motion_about({0.5, 0.5, 0}, {0.004, 0.002, -0.005}, {0.004, 0.003, -0.006});

/// Beyond that u, the ground has sunk by 1 cm as one block.
Survey sunk_beyond(double edge, const Surface& surface = hills) {
  Random random(1);
  const auto sunk = [&](double u, double v) -> Vector3d { return surface(u, v) - Vector3d(0, 0, u > edge ? 0.01 : 0); };
  const Points before = random_sample(surface, 20000, 3e-4, random);
  return survey_of(before, moved(random_sample(sunk, 20000, 3e-4, random), kTruePose.inverse()));
}

}  // namespace

TEST_CASE("the verdict takes the ground that stable_icp found, with that stage's options") {
  Survey survey = sunk_beyond(0.85);
  const Findings findings = run<StableIcpStage>(survey, {{"max_points", "5000"}});
  const Pose pose = survey.current.pose();
  const PoseEvidence evidence = gather_evidence(survey);
  CHECK(static_cast<double>(evidence.body.classes.size()) == std::get<double>(findings.at("probes")));
  CHECK(evidence.body.solution.iterations == survey.solution->iterations);
  CHECK(survey.current.pose().matrix() == pose.matrix());
  CHECK(pose_error(survey, kTruePose) < 1e-4);
}

TEST_CASE("the judgement follows from the evidence alone") {
  Survey survey = sunk_beyond(2);
  run<StableIcpStage>(survey);
  const PoseEvidence evidence = gather_evidence(survey);
  const auto kind_if = [&](const std::function<void(PoseEvidence&)>& change) {
    PoseEvidence changed = evidence;
    change(changed);
    return judge(changed, survey.frame).verdict.kind;
  };
  using Kind = Verdict::Kind;
  CHECK(kind_if([](PoseEvidence&) {}) == Kind::kAccepted);
  CHECK(kind_if([](PoseEvidence& it) { it.overlaps = false; }) == Kind::kRefused);
  CHECK(kind_if([](PoseEvidence& it) { it.solution->converged = false; }) == Kind::kRefused);
  CHECK(kind_if([](PoseEvidence& it) { it.body.solution.motion.translation().z() += 0.005; }) == Kind::kRefused);
  CHECK(kind_if([](PoseEvidence& it) { it.fits_better_elsewhere = true; }) == Kind::kAmbiguous);
  CHECK(kind_if([](PoseEvidence& it) { it.contested_direction = Vector3d::UnitX(); }) == Kind::kAmbiguous);
}

TEST_CASE("two blocks of a size are ambiguous, and both are marked") {
  Survey survey = sunk_beyond(0.5);
  run<StableIcpStage>(survey);
  CHECK(conclude_alignment(survey).verdict.kind == Verdict::Kind::kAmbiguous);
  const std::vector<double> first = by_row(survey, "stable");
  const std::vector<double> second = by_row(survey, "second_body");
  CHECK(std::ranges::count(first, 1) > 7000);
  CHECK(std::ranges::count(second, 1) > 7000);
  CHECK(std::inner_product(first.begin(), first.end(), second.begin(), 0.0) < 100);
}

TEST_CASE("the ground that was held out stays so through a later filter") {
  Survey survey = sunk_beyond(2);
  run<StableIcpStage>(survey);
  conclude_alignment(survey);
  const std::vector<double> before = by_row(survey, "held_out");
  run<CropStage>(survey, {{"min", "0.3, -1, -1"}});
  const std::span<const std::uint8_t> after = survey.reference.columns.get(keys::kHeldOut);
  CHECK_THAT(static_cast<double>(std::ranges::count(after, 1)) / survey.reference.size(), WithinAbs(0.125, 0.05));
  for (Index i = 0; i < after.size(); ++i) REQUIRE(after[i] == before[survey.reference.rows()[i]]);
}

}  // namespace stillpoint::test
