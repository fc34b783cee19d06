#include <nlohmann/json.hpp>

#include "stillpoint/change/deformation_score.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/registration/three_class_icp.hpp"
#include "stillpoint/training/pair_sources.hpp"
#include "stillpoint/training/train.hpp"
#include "support/clouds.hpp"
#include "support/files.hpp"
#include "support/instruction_sets.hpp"

namespace stillpoint::test {
namespace {

/// The features of one point amid a flat grid of 1 cm whose copy lies 3 mm higher and 4 mm aside, all times `size`.
std::map<std::string, double> features_on_grid(const char* model, double size) {
  Points points = grid_sample(plane, 100, 100);
  for (Vector3d& point : points) point *= size;
  Survey survey = survey_of(points, moved(points, Pose(Eigen::Translation3d(size * Vector3d(0.004, 0, 0.003)))));
  run<MatchFeatureStage>(survey, {{"model", model}, {"standardise", "false"}});
  std::map<std::string, double> features{{"h", survey.reference.scale().spacing}};
  for (const Column& column : survey.reference.columns)
    features[column.name.substr(8)] = by_row(survey, column.name.c_str())[5050];
  return features;
}

Survey generated(const StructureScene& scene, std::uint64_t seed, Pose& truth) {
  Random random(seed);
  const ScanPair pair = scene.generate(random);
  truth = pair.pose;
  return survey_of(pair.reference.points, pair.current.points);
}

}  // namespace

TEST_CASE("the 14 features of Equation 7 have their analytic values") {
  std::map<std::string, double> f = features_on_grid("network", 1);
  CHECK(f.size() == 15);
  CHECK_THAT(f["distance"] * f["h"], WithinRel(0.005, 1e-4));
  CHECK_THAT(f["residual"] * f["h"], WithinRel(0.003, 1e-4));
  CHECK_THAT(f["local_median"] * f["h"], WithinRel(0.003, 1e-4));
  CHECK_THAT(f["residual_mm"], WithinRel(3, 1e-4));
  CHECK_THAT(f["local_median_mm"], WithinRel(3, 1e-4));
  for (const char* name :
       {"normal_angle", "curvature", "spacing_ratio", "local_mad", "local_mad_mm", "sign_incoherence"}) {
    CHECK_THAT(f[name], WithinAbs(0, 1e-4));
  }
  CHECK(f["mutual"] == 1);
  CHECK(f["matched_share"] == 1);
}

TEST_CASE("the dimensionless features do not change with the scene's size") {
  const std::map<std::string, double> large = features_on_grid("dimensionless", 1024);
  for (const auto& [name, value] : features_on_grid("dimensionless", 1)) {
    if (name != "h") CHECK_THAT(large.at(name), WithinAbs(value, 1e-4));
  }
  CHECK(large.at("residual") > 0.1);
}

TEST_CASE("the network's vector code computes what plain matrices do") {
  std::vector<Network::Layer> layers;
  for (const auto& [inputs, outputs] : {std::pair{14, 64}, {64, 30}, {30, 3}}) {
    layers.push_back({FeatureMatrix::Random(outputs, inputs) / 2, Eigen::VectorXf::Random(outputs)});
  }
  const FeatureMatrix features = FeatureMatrix::Random(131, 14);
  Eigen::MatrixXf expected = features.transpose();
  for (const Network::Layer& layer : layers) {
    expected = (layer.weights.lazyProduct(expected).colwise() + layer.biases).eval();
    if (&layer != &layers.back()) expected = expected.cwiseMax(0);
  }
  expected = expected.array().exp();
  expected.array().rowwise() /= expected.colwise().sum().array().eval();
  on_each_instruction_set([&] {
    Eigen::MatrixXf found(3, 131);
    Network(layers).predict(features.data(), 131, found.data());
    CHECK((found - expected).cwiseAbs().maxCoeff() < 1e-4);
  });
}

TEST_CASE("the prior correction gives the paper's example, and a prior can be estimated") {
  const ClassScores corrected = with_prior({0.370F, 0.341F, 0.289F}, {0.90F, 0.02F, 0.08F});
  CHECK_THAT(corrected[kStable], WithinAbs(0.918, 1e-3));
  CHECK_THAT(corrected[kDeformed], WithinAbs(0.019, 1e-3));

  // Three unit Gaussians about 0, 2 and 4, mixed 70 : 10 : 20 and scored as if they were mixed evenly.
  Random random(1);
  std::vector<ClassScores> scores;
  for (int i = 0; i < 20000; ++i) {
    const double value = random.normal() + (i % 10 < 7 ? 0 : (i % 10 < 8 ? 2 : 4));
    const auto density = [&](double mean) {
      return static_cast<float>(std::exp(-0.5 * (value - mean) * (value - mean)));
    };
    scores.push_back(with_prior({density(0), density(2), density(4)}, {1, 1, 1}));
  }
  CHECK_THAT(estimate_prior(scores)[kStable], WithinAbs(0.7, 0.02));
  CHECK_THAT(estimate_prior(scores)[kDeformed], WithinAbs(0.1, 0.02));
}

TEST_CASE("each classifier learns, the same on any threads, and survives its file") {
  using Kind = TrainingOptions::Kind;
  TrainingOptions options{.classifier = GENERATE(Kind::kNetwork, Kind::kLogistic, Kind::kBoosting), .examples = 2400};
  options.labelling.binary = GENERATE(false, true);
  const PairSource pairs = generated_pairs(FeatureSet::kPublished, false);
  const TrainedModel trained = train_model(pairs, options);
  CHECK(trained.test.macro_f1() > (options.labelling.binary ? 0.85 : 0.65));

  const ScratchFolder folder;
  const Model loaded = *load_model(folder.write("model.json", trained.model.to_text()));
  CHECK(test_model(loaded, pairs, options).counts == test_model(trained.model, pairs, options).counts);
  const ThreadLimit one(1);
  CHECK(train_model(pairs, options).model.to_text() == trained.model.to_text());
}

TEST_CASE("a damaged model is refused by name") {
  const ScratchFolder folder;
  const auto complaint_about = [&](const char* shipped, const std::function<void(Json&)>& damage, const char* cause) {
    Json json = Json::parse(load_model(shipped)->to_text());
    damage(json);
    CHECK_THROWS_WITH(load_model(folder.write(std::string(cause) + ".json", json.dump())),
                      ContainsSubstring(".json: ") && ContainsSubstring(cause));
  };
  complaint_about("network", [](Json& json) { json["format_version"] = 2; }, "format version 2");
  complaint_about("network", [](Json& json) { json["mean"].erase(0); }, "13 numbers");
  complaint_about("network", [](Json& json) { json["classifier"]["layers"].erase(1); }, "does not fit");
  complaint_about("boosting", [](Json& json) { json["classifier"]["lightgbm"] = "tree"; }, "checksum");
  CHECK_THROWS_WITH(load_model(folder.write("deep.json", std::string(100000, '['))), ContainsSubstring("nested"));
  CHECK_THROWS_WITH(load_model("netwrok"), ContainsSubstring("Did you mean 'network'?"));
}

TEST_CASE("every kind of model beats the unweighted ICP among many outliers") {
  const auto mean_error = [](const char* model, const char* weighting) {
    double sum = 0;
    for (int seed = 0; seed < 6; ++seed) {
      Pose truth;
      Survey survey = generated(StructureScene{.peak = 0, .outliers = 0.4, .rotation = 3}, seed, truth);
      run<ThreeClassIcpStage>(survey, {{"model", model}, {"weighting", weighting}});
      sum += pose_error(survey, truth) / 6;
    }
    return sum;
  };
  const char* model = GENERATE("network", "network-binary", "logistic", "boosting", "dimensionless");
  CAPTURE(model);
  CHECK(mean_error(model, "soft") < 0.95 * mean_error(model, "none"));
}

TEST_CASE("the gate closes on scans of another scale, and the fallback is plain Cauchy ICP") {
  Random random(2);
  const double size = GENERATE(1.0, 0.1);
  ScanPair pair = StructureScene{.rotation = 2}.generate(random);
  for (Scan* scan : {&pair.reference, &pair.current}) {
    for (Vector3d& point : scan->points) point *= size;
  }
  Survey gated = survey_of(pair.reference.points, pair.current.points);
  Survey plain = survey_of(pair.reference.points, pair.current.points);
  const Findings findings = run<ThreeClassIcpStage>(gated, {{"gate", "true"}});
  run<IcpStage>(plain);
  CHECK((std::get<double>(findings.at("unfamiliar_share")) > 0.25) == (size != 1));
  CHECK(gated.current.pose().isApprox(plain.current.pose(), 1e-4) == (size != 1));
}

TEST_CASE("the deformation score is Equation 19, and is highest on the bulge") {
  Random random(3);
  const ScanPair pair = StructureScene{.peak = Length::millimetres(10), .outliers = 0, .overlap = 1}.generate(random);
  Survey survey = survey_of(pair.reference.points, moved(pair.current.points, pair.pose));
  run<NormalStage>(survey);
  run<DeformationScoreStage>(survey);
  const std::vector<double> score = by_row(survey, "score");
  const std::vector<double> displacement = by_row(survey, "displacement");
  const std::vector<double> deformed = by_row(survey, "p_deformed");
  const std::vector<double> lod95 = by_row(survey, "lod95");
  for (std::size_t i = 0; i < score.size(); ++i) {
    REQUIRE_THAT(score[i], WithinAbs(deformed[i] * std::abs(displacement[i]) / (lod95[i] / 1.959964), 1e-4));
  }
  const auto highest = std::ranges::max_element(score) - score.begin();
  CHECK(pair.displacement[highest] > pair.changed_above);
  CHECK(displacement[highest] > 0);
  CHECK_THROWS_WITH(run<DeformationScoreStage>(survey, {{"model", "network-binary"}}), ContainsSubstring("binary"));
}

}  // namespace stillpoint::test
