#include <nlohmann/json.hpp>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/job/in_memory.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/tiles/budget.hpp"
#include "stillpoint/tiles/sample.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"

namespace stillpoint::test {
namespace {

const Pose kTruth = motion_about({0.5, 0.5, 0}, {0.004, 0.002, -0.005}, {0.004, 0.003, -0.006});

Scans bulging_hills(int count = 30000) {
  Random random(1);
  const auto bulging = [](double u, double v) -> Vector3d {
    return hills(u, v) + Vector3d(0, 0, 0.008 * std::exp(-(std::pow(u - 0.6, 2) + std::pow(v - 0.5, 2)) / 0.01));
  };
  return {{std::make_shared<Scan>(Scan{random_sample(hills, count, 3e-4, random)}),
           std::make_shared<Scan>(Scan{moved(random_sample(bulging, count, 3e-4, random), kTruth.inverse())})}};
}

Pipeline pipeline_of(const std::string& stages) {
  const ScratchFolder folder;
  Catalogue catalogue;
  return load_pipeline(folder.write("chain.yaml", "stages: " + stages), catalogue);
}

/// A stage as a plugin's author might write it.
struct Custom : ChangeStage {
  std::function<void(Survey&)> work;
  Contract says;
  Length radius = 0.25;

  void declare(Parameters& p) override { p.add("radius", radius, ""); }
  [[nodiscard]] Contract contract() const override { return says; }
  void run(Survey& survey, Findings& /*findings*/) override { work(survey); }
};

Custom& append_custom(Pipeline& pipeline) {
  auto stage = std::make_unique<Custom>();
  Custom& custom = *stage;
  pipeline.steps.push_back({"custom", {"custom"}, std::move(stage)});
  return custom;
}

const std::string kChain = "[normals, stable_icp, surface_distance, significance, regions]";

}  // namespace

TEST_CASE("a stored alignment measures a fresh survey as the one that found it") {
  const Pipeline pipeline = pipeline_of(kChain);
  const Scans scans = bulging_hills();
  Survey first = start_survey(scans, pipeline.settings);
  const AlignmentPtr found = align(first, pipeline);
  measure(first, pipeline, found);

  const ScratchFolder folder;
  write_alignment(*found, folder / "alignment");
  const AlignmentPtr stored = read_alignment(folder / "alignment");
  CHECK(stored->transform() == found->transform());
  CHECK(stored->uncertainty.covariance == found->uncertainty.covariance);
  CHECK(stored->verdict.figures.values == found->verdict.figures.values);
  Survey second = start_part(scans.both, *stored, pipeline.settings);
  measure(second, pipeline, stored);
  REQUIRE(region_table(first).rows() == 1);
  CHECK(by_row(second, "region") == by_row(first, "region"));
  CHECK_THAT(median(sample_of(second.reference.columns.get(keys::kLod95))),
             WithinRel(median(sample_of(first.reference.columns.get(keys::kLod95))), 1e-3));

  const std::string bytes = read_file(folder / "alignment");
  CHECK_THROWS_WITH(read_alignment(folder.write("cut", bytes.substr(0, bytes.size() / 2))),
                    ContainsSubstring("damaged"));
}

TEST_CASE("a stored alignment keeps its warp and its frame, and one from before those still opens") {
  Alignment alignment{.frame = {.axes = Eigen::Vector3d(0.5, 0.6, 1).asDiagonal()}};
  alignment.warp = {.centre = {1, 2, 3},
                    .stretch = 0.01 * Eigen::Matrix3d::Identity(),
                    .dome = Eigen::Matrix3d::Constant(1e-4),
                    .strips = {false, {{7, 0, 0}}},
                    .strip_motions = {Twist::LinSpaced(1, 6)}};
  const ScratchFolder folder;
  write_alignment(alignment, folder / "alignment");
  const AlignmentPtr stored = read_alignment(folder / "alignment");
  CHECK(stored->warp == alignment.warp);
  CHECK(stored->frame.axes == alignment.frame.axes);
  CHECK((stored->transform() * Eigen::Vector4d(101, 2, 3, 1)).isApprox(Eigen::Vector4d(102, 2, 3, 1)));

  nlohmann::json old = nlohmann::json::from_cbor(read_file(folder / "alignment"));
  old["format_version"] = 1;
  old.erase("warp");
  for (const char* key : {"axes", "zero_level", "plan_crs"}) old["frame"].erase(key);
  std::string bytes;
  nlohmann::json::to_cbor(old, bytes);
  CHECK(read_alignment(folder.write("old", bytes))->transform() == Eigen::Matrix4d::Identity());
}

TEST_CASE("aligning on a sample finds the same region and volume") {
  const Pipeline pipeline = pipeline_of(kChain);
  const double share = GENERATE(1.0, 0.4);
  Outcome outcome;
  const Survey survey = compare_in_memory(bulging_hills(), {share, share}, pipeline, nullptr, {}, outcome);
  CHECK(survey.reference.size() == 30000);
  CHECK((outcome.alignment->transform() - kTruth.matrix()).norm() < 3e-4);
  REQUIRE(region_table(survey).rows() == 1);
  CHECK_THAT(region_table(survey).find("volume")->number(0), WithinRel(0.008 * std::numbers::pi * 0.01, 0.1));
}

TEST_CASE("a part gets the site's figures, and never its own") {
  Pipeline pipeline = pipeline_of(kChain);
  std::string name = "points";
  double figure = 0;
  append_custom(pipeline).work = [&](Survey& survey) {
    figure = survey.reference.site_wide(name, [&] { return survey.reference.size(); });
  };
  const Scans scans = bulging_hills();
  Survey sample = start_survey(scans, pipeline.settings);
  AlignmentPtr alignment = align(sample, pipeline);
  alignment = settle_figures(pipeline, std::move(sample), {scans.both[0].get(), scans.both[1].get()}, alignment);

  const auto measure_some = [&] {
    const auto some = std::make_shared<Scan>(scans.both[0]->select(even_sample(30000, 5000)));
    Survey part = start_part({some, scans.both[1]}, *alignment, pipeline.settings);
    measure(part, pipeline, alignment);
  };
  measure_some();
  CHECK(figure == 30000);
  name = "another";
  CHECK_THROWS_WITH(measure_some(), ContainsSubstring("stage 'custom'") && ContainsSubstring("'another'"));
}

TEST_CASE("a stage gets what its contract says that it reads, and everything if it does not say") {
  Pipeline pipeline = pipeline_of("[{exclude: {classes: [7]}}, normals, surface_distance]");
  const auto kept = [&] {
    Scan scan;
    for (const char* name : {"Intensity", "Classification", "GpsTime"}) scan.attributes.add<float>(name, 0);
    keep_needed_attributes(scan, pipeline);
    return scan.attributes.size();
  };
  CHECK(kept() == 1);
  CHECK_FALSE(pipeline.reads_doubles_after_verdict());

  Custom& custom = append_custom(pipeline);
  CHECK(kept() == 3);
  CHECK(pipeline.reads_doubles_after_verdict());
  CHECK(custom.reads().reach.at(0).value() == 0.25);
  custom.says.reads = Reads{.attributes = {"Intensity"}};
  CHECK(kept() == 2);
  CHECK_FALSE(pipeline.reads_doubles_after_verdict());
}

TEST_CASE("on a sample, a radius holds as many points as on the scan") {
  const Pipeline pipeline = pipeline_of("[{radius_outliers: {radius: 0.02, min_count: 12}}, icp]");
  Scans scans = bulging_hills(3000);  // About 4 points per ball, and 38 on the scan that this is a tenth of.
  scans.shares = {0.1, 0.1};
  Survey survey = start_survey(scans, pipeline.settings);
  align(survey, pipeline);
  CHECK(survey.reference.size() > 2900);
  CHECK(pipeline.steps[0].stage->parameters().at("radius").get() == "0.02");
}

}  // namespace stillpoint::test
