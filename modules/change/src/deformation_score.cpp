#include "stillpoint/change/deformation_score.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

struct ReferenceMatches {
  std::vector<Match> matches;
  FeatureExtractor extractor;

  ReferenceMatches(Survey& survey, const Length& max_distance)
      : matches(match_reference_points(survey.reference, survey.current,
                                       static_cast<float>(max_distance.in(survey.reference.scale())))),
        extractor(survey.reference, survey.current, survey.reference.scale()) {
    survey.require_current();
  }
};

}  // namespace

Contract MatchFeatureStage::contract() const {
  Contract contract{.reads = Reads{{options.max_distance}}};
  for (const std::string& name : feature_names(load_model(options.model)->features))
    contract.adds.push_back("feature_" + name);
  return contract;
}

void MatchFeatureStage::run(Survey& survey, Findings& /*findings*/) {
  const std::shared_ptr<const Model> model = load_model(options.model);
  const ReferenceMatches found(survey, options.max_distance);
  FeatureMatrix rows = found.extractor.extract(model->features, found.matches, Pose::Identity());
  if (options.standardise) model->standardise(rows);
  for (Eigen::Index feature = 0; const std::string& name : contract().adds) {
    const std::span<float> column = survey.reference.columns.add<float>(name, found.matches.size());
    parallel_for(column.size(), [&](std::size_t i) {
      column[i] = found.matches[i].found() ? rows(static_cast<Eigen::Index>(i), feature) : kUnknown;
    });
    ++feature;
  }
}

Contract DeformationScoreStage::contract() const {
  options.classifier.check();
  if (load_model(options.classifier.model)->is_binary()) throw InputError("a binary model has no deformation class");
  return {{"normals"},
          {keys::kDisplacement, keys::kLod95, keys::kStatus, keys::kScore, kClassColumns[0], kClassColumns[1],
           kClassColumns[2]},
          Reads{{options.max_distance}}};
}

void DeformationScoreStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const ReferenceMatches found(survey, options.max_distance);
  const Assessment assessment = assess(options.classifier, found.extractor, found.matches, Pose::Identity(), reference);

  const std::span<float> displacement = reference.columns.add(keys::kDisplacement, reference.size());
  const std::span<float> lod95 = reference.columns.add(keys::kLod95, reference.size(), kUnknown);
  const std::span<std::uint8_t> status = add_status(reference.columns, reference.size());
  const std::span<float> score = reference.columns.add(keys::kScore, reference.size(), kUnknown);
  add_class_columns(reference.columns, assessment.scores);
  std::ranges::transform(found.matches, displacement.begin(), &Match::residual);

  constexpr double kClassicalSigmas = 3;
  const double threshold = assessment.gated ? std::max(options.threshold, kClassicalSigmas) : options.threshold;
  const std::vector<float> sigmas =
      assessment.gated
          ? std::vector<float>(reference.size(), static_cast<float>(reference.site_wide(
                                                     "sigma", [&] { return robust_spread(displacement).sigma; })))
          : found.extractor.local_sigmas(found.matches);
  const auto floor = static_cast<float>(options.min_sigma.in(reference.scale()));
  parallel_for(reference.size(), [&](std::size_t i) {
    if (!found.matches[i].found()) {
      status[i] = reference.normals[i].hasNaN() ? kSparse : kUnobserved;
      return;
    }
    const float sigma = std::max(sigmas[i], floor);
    const float size = std::abs(displacement[i]);
    score[i] = (assessment.gated ? 1 : assessment.scores[i][kDeformed]) * size / sigma;  // Equation 19
    lod95[i] = static_cast<float>(kSigmasAt95) * sigma;
    if (score[i] > threshold && size >= survey.tolerance) status[i] = kChanged;
  });

  findings.record("threshold", threshold);
  findings.record("prior", std::vector<double>(assessment.prior.begin(), assessment.prior.end()));
  findings.record("unfamiliar_share", assessment.unfamiliar);
  if (assessment.gated) {
    findings.notes.emplace_back("The scans are unlike the model's training data: change was judged without it.");
  }
}

}  // namespace stillpoint
