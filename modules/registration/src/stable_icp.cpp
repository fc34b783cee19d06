#include "stillpoint/registration/stable_icp.hpp"

#include "stillpoint/registration/follow.hpp"
#include "stillpoint/reliability/model.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;

/// The model's stable score of each probe, under the given motion.
std::vector<float> learned_trust(Survey& survey, std::span<const Point> probes, const Pose& motion,
                                 const std::filesystem::path& model) {
  Epoch& reference = survey.reference;
  std::vector<Match> matches;
  match_points(survey.current.points(), motion, reference, Residual::kPlane,
               static_cast<float>(6 * reference.scale().spacing), matches);
  const FeatureExtractor extractor(survey.current, reference, reference.scale());
  const Assessment assessment = assess({.model = model}, extractor, matches, motion);
  std::vector<float> trust;
  for (const Nearest& same : find_nearest(survey.current.tree(), probes)) {
    trust.push_back(std::max(assessment.scores[same.index][kStable], 0.05F));
  }
  return trust;
}

const char* why_not_moved(bool part_fits) {
  return part_fits ? "Part of the surface fits where the files put it, and a larger part does not. The first was taken "
                     "to have stood still, so the scan was not moved."
                   : "The best fit differs from the files' own frame by no more than its systematic error, so the scan "
                     "was not moved.";
}

}  // namespace

Contract StableIcpStage::contract() const {
  if (!options.model.empty()) load_model(options.model);
  Contract contract{.reads = Reads{.attributes = {Strips::kAttribute}},
                    .corrects = Corrections::parse(options.correct).any()};
  if (options.scores) contract.adds = {kClassColumns.begin(), kClassColumns.end()};
  if (contract.corrects) contract.adds.emplace_back(kWarpVariance);
  return contract;
}

Solution StableIcpStage::solve(Survey& survey, Findings& findings) {
  const Followed& followed = survey.products.get<Followed>();
  StableGroundOptions ground = options.ground;
  ground.max_points = static_cast<int>(std::min(followed.more_probes * ground.max_points, 1e9));
  RigidBodyFinder finder(survey, ground);
  // From afar, a face that has moved may fit one that has gone better than the little ground that is left does.
  RigidBody body = options.from_afar && !followed.has_start ? finder.largest() : finder.near(Pose::Identity());
  if (!options.model.empty()) {
    body = finder.near(body.solution.motion, {},
                       learned_trust(survey, finder.probes(), body.solution.motion, options.model));
  }
  const bool is_vouched_for = survey.solution && survey.solution->is_given;
  const Pose given = is_vouched_for ? Pose::Identity() : survey.current.pose().inverse();
  std::optional<RigidBody> fits_as_given = finder.part_that_fits(given, body);
  // The frame was not fitted, so ground that bears it out does not do so by chance, even if that is under half of all.
  const bool is_no_better = body.has_peak() && body.misfit_under(given) < kWithinOwnError * body.correlated &&
                            body.correlated > body.sharp_allowance();
  const Corrections corrections = Corrections::parse(options.correct);
  bool stood_still = false;
  if (fits_as_given || (is_no_better && !corrections.any())) {
    // If too little fits there to vouch for the whole frame, the verdict calls the answer ambiguous.
    RigidBody still = finder.in_place(given, fits_as_given ? body.sharp_allowance() : body.correlated);
    if (still.is_substantial() && still.free.count() <= body.free.count()) {
      body = std::move(still);
      survey.start_pose = given * survey.current.pose();
      stood_still = true;
      if (!corrections.any()) findings.notes.emplace_back(why_not_moved(fits_as_given.has_value()));
      fits_as_given.reset();
    }
  }
  if (corrections.any()) body = finder.correct(corrections, body, stood_still, fits_as_given, findings);
  if (options.scores) {
    std::vector<ClassScores> scores;
    for (const MatchClass verdict : finder.classes_on_reference(body)) scores.emplace_back()[verdict] = 1;
    add_class_columns(survey.reference.columns, scores);
  }
  findings.record("probes", static_cast<double>(finder.probes().size()));
  finder.remember(body, std::move(fits_as_given));
  return body.solution;
}

}  // namespace stillpoint
