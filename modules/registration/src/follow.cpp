#include "stillpoint/registration/follow.hpp"

#include "ambiguity.hpp"

namespace stillpoint {
namespace {

double merit(const RigidBody& body) { return body.solution.converged ? body.agreement : 0; }

}  // namespace

Pose follow_stable_ground(Survey& survey, const Pose& last, const std::function<Pose()>& by_predecessor) {
  RigidBodyFinder finder(survey, {});
  survey.start_pose = last;
  RigidBody body = finder.near(last);

  // A station that stays put needs no more. After any other start, a few faces may have locked onto the wrong ones.
  const double spacing = survey.reference.scale().spacing;
  if (!body.solution.converged || body.stable_share() < 0.7 || body.difference_under(last, false) > spacing / 2) {
    const Pose chained = by_predecessor();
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
  if (!rival || rival->misfit_under(last) > kMuchCloser * body.misfit_under(last)) return body.solution.motion;
  const std::vector<MatchClass> classes = finder.classes_on_reference(*rival);
  const std::span<std::uint8_t> anchor = survey.reference.columns.edit<std::uint8_t>("anchor");
  parallel_for(anchor.size(), [&](std::size_t i) { anchor[i] &= classes[i] == kStable ? 1 : 0; });
  return rival->solution.motion;
}

}  // namespace stillpoint
