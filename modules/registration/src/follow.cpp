#include "stillpoint/registration/follow.hpp"

#include "ambiguity.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::verdict;

/// A series looks for less than a pair does, so it aligns on more probes: that many times more on stable ground.
constexpr double kMoreProbes = 2;
constexpr double kLeastStablePart = 0.25;

/// Of two bodies, the one that is where that pose puts it, or null.
const RigidBody* still_one(const RigidBody& first, const RigidBody& second, const Pose& pose) {
  if (first.misfit_under(pose) < kMuchCloser * second.misfit_under(pose)) return &first;
  return second.misfit_under(pose) < kMuchCloser * first.misfit_under(pose) ? &second : nullptr;
}

/// Two epochs in a row have far more in common than either has with the reference, so they show best what is left of
/// the anchor.
void narrow_anchor(Epoch& reference, const Survey& pair, const Verdict& verdict, bool by_majority, bool is_same_body) {
  const std::span<const std::uint8_t> stable = pair.reference.columns.get(keys::kStable);
  const std::span<std::uint8_t> anchor = reference.columns.edit(keys::kAnchor);
  const std::vector<Index> anchored = indices_where(anchor.size(), [&](Index i) { return anchor[i] == 1; });
  const auto reach = static_cast<float>(2 * pair.reference.scale().spacing);
  const std::vector<Nearest> became =
      find_nearest(pair.reference.tree(), gather<Point>(reference.points(), anchored), reach);
  const auto is_gone = [&](Index k) { return became[k].index == kNoIndex; };
  const auto stays = [&](Index k) { return !is_gone(k) && stable[became[k].index] != 0; };
  const std::size_t seen = became.size() - indices_where(became.size(), is_gone).size();
  // Ground that has gone would attract any face that resembles it. But a scan from elsewhere may see it again.
  const bool same_view = std::get<double>(verdict.figures.at("overlap")) > 0.5;
  // What the two have in common may be a block that moves, unless most of the anchor, or its largest body, is part
  // of it.
  const bool shows_movement =
      by_majority && verdict.trusted() && (is_same_body || 2 * indices_where(became.size(), stays).size() > seen);
  for (Index k = 0; k < anchored.size(); ++k) {
    if (is_gone(k) ? same_view : shows_movement && !stays(k)) anchor[anchored[k]] = 0;
  }
}

/// Returns the pose that fits the anchor, and sets the survey's start pose.
Pose follow_stable_ground(Survey& survey, const Pose& last, const std::function<Survey&()>& with_predecessor) {
  RigidBodyFinder finder(survey, {});
  survey.start_pose = last;
  RigidBody body = finder.near(last);

  // A station that stays put needs no more. After any other start, a few faces may have locked onto the wrong ones.
  std::optional<Pose> of_main_body;
  const double spacing = survey.reference.scale().spacing;
  if (!body.solution.converged || body.stable_share() < 0.7 || body.difference_under(last, false) > spacing / 2) {
    Survey& pair = with_predecessor();
    const Pose chained = pair.current.pose();
    const Verdict verdict = judge(gather_evidence(pair), pair.frame).verdict;
    if (verdict.trusted()) of_main_body = chained;
    // Unless the scanner has plainly stayed put, which says more than any majority.
    const std::optional<RigidBody> rival = find_rival(finder, body);
    const RigidBody* still = rival ? still_one(body, *rival, last) : nullptr;
    narrow_anchor(survey.reference, pair, verdict, still == nullptr || still->misfit_under(last) > still->deviation(),
                  body.misfit_under(chained) < body.deviation());
    body = finder.near(last);
    // Along free directions the scan stays where the last one was, unless it comes in quite another frame.
    if (body.basis.step(chained * last.inverse()).norm() > 0.2 * body.basis.radius) survey.start_pose = chained;
    RigidBody other = finder.near(chained);
    if (other.merit() >= body.merit()) {
      body = std::move(other);
    } else {
      survey.start_pose = last;
    }
  }

  const std::optional<RigidBody> rival = find_rival(finder, body);
  const RigidBody* still = rival ? still_one(body, *rival, last) : nullptr;
  if (still == nullptr && rival && of_main_body && still_one(body, *rival, *of_main_body) == &body) still = &body;
  // The verdict must still see a warp, of which the rival may be a part.
  if (still == nullptr || finder.warp_that_explains(body)) return body.solution.motion;
  const std::vector<MatchClass> classes = finder.classes_on_reference(*still);
  const std::span<std::uint8_t> anchor = survey.reference.columns.edit(keys::kAnchor);
  parallel_for(anchor.size(), [&](std::size_t i) { anchor[i] = classes[i] == kStable ? anchor[i] : 0; });
  return still->solution.motion;
}

}  // namespace

void follow_prior(Survey& survey, const Prior& prior, const std::function<void(Survey&)>& register_pair, bool corrects,
                  Findings& findings) {
  Epoch& reference = survey.reference;
  std::vector<std::uint8_t> anchor = gather<std::uint8_t>(prior.calm, reference.rows());
  if (reference.columns.contains(keys::kAnchor))
    std::ranges::transform(anchor, reference.columns.get(keys::kAnchor), anchor.begin(), std::multiplies());
  findings.record("points_anchored", static_cast<double>(std::ranges::count(anchor, 1)));
  reference.columns.set({keys::kAnchor, std::move(anchor)});

  std::optional<Survey> pair;
  const auto with_predecessor = [&]() -> Survey& {
    if (!pair) register_pair(pair.emplace(survey_like(survey, prior.predecessor(survey.frame), survey.current)));
    return *pair;
  };
  // Left as it is, a strip would pass for a body that moved, and the anchor would lose it.
  if (corrects) survey.current.correct(with_predecessor().current.warp());
  survey.current.move(
      follow_stable_ground(survey, nearest_rigid(survey.frame.motion_to_local(prior.last_pose)), with_predecessor));
  // Only the probes that land on stable ground count, so the less there is, the more it takes.
  survey.products.edit<Followed>() = {true, kMoreProbes / std::max(prior.stable_part, kLeastStablePart)};
}

Survey survey_like(const Survey& model, Epoch reference, Epoch current) {
  Survey survey;
  survey.frame = model.frame;
  survey.tolerance = model.tolerance;
  survey.seed = model.seed;
  survey.reference = std::move(reference);
  // An aligned scan does not keep its stations.
  if (model.reference.scanners.size() == 1) survey.reference.scanners = model.reference.scanners;
  survey.current = std::move(current);
  return survey;
}

}  // namespace stillpoint
