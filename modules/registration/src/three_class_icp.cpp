#include "stillpoint/registration/three_class_icp.hpp"

#include <algorithm>
#include <cmath>

#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/geometry/normals.hpp"

namespace stillpoint {
namespace {

class LearnedWeights : public IcpPolicy {
 public:
  LearnedWeights(const ThreeClassOptions& options, const FeatureExtractor& extractor)
      : options_(options), extractor_(extractor) {}

  void weigh(const IcpState& state, std::span<float> reliabilities) override {
    if (options_.weighting == ThreeClassOptions::Weighting::kNone) return;
    last_ = assess(options_.classifier, extractor_, state.matches, state.pose);
    feature_seconds_ += last_.feature_seconds;
    inference_seconds_ += last_.inference_seconds;
    gated_iterations_ += last_.gated ? 1 : 0;
    if (last_.gated) return;
    const bool hard = options_.weighting == ThreeClassOptions::Weighting::kHard;
    const auto gamma = static_cast<float>(options_.gamma);
    parallel_for(reliabilities.size(), [&](std::size_t i) {
      const float stable = last_.scores[i][kStable];
      const float soft = std::max(std::pow(stable, gamma), static_cast<float>(options_.min_weight));  // Equation 10
      reliabilities[i] = hard ? (stable > 0.5F ? 1 : 0) : soft;
    });
  }

  /// With the engine's own times, this is the split of Section 4.6.
  void record(Findings& findings) const {
    findings.record("feature_seconds", feature_seconds_);
    findings.record("inference_seconds", inference_seconds_);
    findings.record("prior", std::vector<double>(last_.prior.begin(), last_.prior.end()));
    findings.record("unfamiliar_share", last_.unfamiliar);
    findings.record("gated_iterations", static_cast<double>(gated_iterations_));
    if (last_.gated) findings.notes.emplace_back("The scans are unlike the model's training data: aligned without it.");
  }

 private:
  const ThreeClassOptions& options_;
  const FeatureExtractor& extractor_;
  Assessment last_;
  double feature_seconds_ = 0;
  double inference_seconds_ = 0;
  int gated_iterations_ = 0;
};

}  // namespace

Contract ThreeClassIcpStage::contract() const {
  options.classifier.check();
  return {.reads = Reads{}};
}

Solution ThreeClassIcpStage::solve(Survey& survey, Findings& findings) {
  Stopwatch watch;
  // The features describe each point's neighbours among the points that are aligned, so a sample is an epoch of its
  // own.
  std::optional<Epoch> sample;
  if (const std::vector<Index> chosen = icp_sample(survey.current, options.icp);
      chosen.size() < survey.current.size()) {
    std::vector<std::uint8_t> flags(survey.current.size(), 0);
    for (const Index i : chosen) flags[i] = 1;
    sample.emplace(survey.current).keep(flags);
  }
  Epoch& source = sample ? *sample : survey.current;
  ensure_normals(survey.reference);
  const FeatureExtractor extractor(source, survey.reference, survey.reference.scale());
  findings.record("preprocessing_seconds", watch.lap());

  LearnedWeights weights(options, extractor);
  const IcpResult result = run_icp(source.points(), survey.reference, options.icp, weights);
  result.record(findings);
  weights.record(findings);
  return result.solution;
}

}  // namespace stillpoint
