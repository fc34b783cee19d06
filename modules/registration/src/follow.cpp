#include "stillpoint/registration/follow.hpp"

#include "ambiguity.hpp"
#include "stillpoint/registration/verdict.hpp"

namespace stillpoint {
namespace {

double merit(const RigidBody& body) { return body.solution.converged ? body.agreement : 0; }

}  // namespace

Pose follow_stable_ground(Survey& survey, const Pose& last, const std::function<Survey()>& with_predecessor) {
  std::optional<Survey> pair;
  const auto increment = [&]() -> Survey& { return pair ? *pair : pair.emplace(with_predecessor()); };
  RigidBodyFinder finder(survey, {});
  survey.start_pose = last;
  RigidBody body = finder.near(last);

  // A station that stays put needs no more. After any other start, a few faces may have locked onto the wrong ones.
  const double spacing = survey.reference.scale().spacing;
  if (!body.solution.converged || body.stable_share() < 0.7 || body.difference_under(last, false) > spacing / 2) {
    const Pose chained = increment().current.pose();
    // Along free directions the scan stays where the last one was, unless it comes in quite another frame.
    if (body.basis.step(chained * last.inverse()).norm() > 0.2 * body.basis.radius) survey.start_pose = chained;
    RigidBody other = finder.near(chained);
    if (merit(other) >= merit(body)) {
      body = std::move(other);
    } else {
      survey.start_pose = last;
    }
  }

  const std::optional<RigidBody> rival = find_rival(finder, body);
  if (!rival) return body.solution.motion;
  const auto speaks_for = [](const Pose& pose, const RigidBody& one, const RigidBody& other) {
    return one.misfit_under(pose) < kMuchCloser * other.misfit_under(pose);
  };
  // The larger part of the anchor may also be one body with all that has come to rest since the reference.
  const RigidBody* still = speaks_for(last, *rival, body) ? &*rival : nullptr;
  if (still == nullptr && (speaks_for(last, body, *rival) ||
                           (speaks_for(increment().current.pose(), body, *rival) && judge_pose(increment()).trusted())))
    still = &body;
  if (still == nullptr) return body.solution.motion;
  const std::vector<MatchClass> classes = finder.classes_on_reference(*still);
  const std::span<std::uint8_t> anchor = survey.reference.columns.edit<std::uint8_t>("anchor");
  parallel_for(anchor.size(), [&](std::size_t i) { anchor[i] &= classes[i] == kStable ? 1 : 0; });
  return still->solution.motion;
}

}  // namespace stillpoint
