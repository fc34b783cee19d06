#pragma once

#include <filesystem>
#include <memory>

#include "stillpoint/core/parameters.hpp"
#include "stillpoint/reliability/class_scores.hpp"
#include "stillpoint/reliability/classifier.hpp"

namespace stillpoint {

/// A trained reliability model. docs/learned-models.md describes its file.
struct Model {
  FeatureSet features = FeatureSet::kPublished;
  /// Each feature is clipped to [low, high] and becomes (value - mean) * gain. A gain of 0 switches it off.
  Eigen::VectorXf low, high, mean, gain;
  /// For the gate: on the training set, (log_scale(rows) - log_mean) * whitening has no correlation and unit variance.
  Eigen::VectorXf log_mean;
  FeatureMatrix whitening;
  /// The squared length of that product which 99 % of the training rows stay below.
  float familiar_within = 0;
  /// With two classes it tells reliable matches, deformed or not, from unreliable ones.
  std::shared_ptr<const Classifier> classifier;

  [[nodiscard]] bool is_binary() const { return classifier->classes() == 2; }

  void standardise(FeatureMatrix& rows) const;
  /// Of standardised rows, under the even class shares of the training set.
  [[nodiscard]] std::vector<ClassScores> classify(const FeatureMatrix& rows) const;
  /// Standardised rows on a scale of ratios, on which a change of scale shows even among small residuals.
  [[nodiscard]] FeatureMatrix log_scale(const FeatureMatrix& rows) const;
  /// The squared Mahalanobis distance of each standardised row from the training set.
  [[nodiscard]] Eigen::VectorXf novelty(const FeatureMatrix& rows) const;

  [[nodiscard]] std::string to_text() const;
};

/// Reads a model file, or the shipped model of that name. Throws InputError. A file is parsed once while it is
/// unchanged.
std::shared_ptr<const Model> load_model(const std::filesystem::path& name_or_path);

/// Equation 23 of the three-class paper: the scores under other class shares than the even ones of training.
ClassScores with_prior(const ClassScores& scores, const ClassScores& prior);

/// The class shares that make the scores most likely, by expectation and maximisation.
ClassScores estimate_prior(std::span<const ClassScores> scores);

struct ModelOptions {
  enum class Prior { kTraining, kEstimated, kGiven };

  std::filesystem::path model = "network";
  Prior prior = Prior::kTraining;
  std::vector<double> prior_shares{0.9, 0.02, 0.08};
  bool gate = false;

  void declare(Parameters& p) {
    p.add("model", model, "A model file, or the name of a shipped model.");
    p.add("prior", prior, {"training", "estimated", "given"},
          "The class shares to assume: even, as in training; estimated from the scans; or prior_shares.");
    p.add("prior_shares", prior_shares, 3, "Of stable, deformed and unreliable matches.", Range::above(0));
    p.add("gate", gate, "Do without the model where the matches are unlike those that it was trained on.");
  }

  /// Throws InputError if the model cannot be loaded or the prior is missing.
  void check() const;
};

/// What a model makes of a set of matches.
struct Assessment {
  /// A point without a match is unreliable.
  std::vector<ClassScores> scores;
  ClassScores prior{};
  /// The share of the matches that are unlike the training set. 0 unless the gate is on.
  double unfamiliar = 0;
  /// The gate is on and has closed: the scores are not to be used.
  bool gated = false;
  double feature_seconds = 0;
  double inference_seconds = 0;
};

/// The gate and the prior are those of the site that `scan` is a part of, if it is one.
Assessment assess(const ModelOptions& options, const FeatureExtractor& extractor, std::span<const Match> matches,
                  const Pose& pose, const Epoch& scan = {});

}  // namespace stillpoint
