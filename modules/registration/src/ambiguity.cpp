#include "ambiguity.hpp"

#include <algorithm>

#include "stillpoint/stage/constants.hpp"

namespace stillpoint {

using namespace method::ground;
using namespace method::verdict;

double separation(const RigidBody& first, const RigidBody& second) {
  return std::max(first.misfit_under(second.solution.motion), second.misfit_under(first.solution.motion));
}

std::optional<RigidBody> find_rival(RigidBodyFinder& finder, const RigidBody& body) {
  const double least = kLeastRival * body.share;
  if (body.judged_share() + body.doubted - body.share < least) return std::nullopt;
  std::vector<std::uint8_t> rest(body.classes.size());
  for (std::size_t i = 0; i < rest.size(); ++i) rest[i] = body.classes[i] != kStable ? 1 : 0;
  RigidBody rival = finder.near(finder.approach(body.solution.motion, rest), rest);
  // A body that needs much more allowance for errors than the first is not rigid.
  const bool rigid = rival.has_peak() && rival.correlated < std::max(2 * body.correlated, 0.25 * body.noise);
  if (!rival.solution.converged || !rigid || rival.share < least) return std::nullopt;
  if (separation(body, rival) < kSamePose * body.deviation()) return std::nullopt;
  return rival;
}

std::optional<Eigen::Vector3d> contested_direction(const RigidBody& body) {
  // Only shifts are looked at: the turns are put below them in the spectrum.
  Matrix6d stiffness = Matrix6d::Zero();
  stiffness.diagonal().head<3>().setConstant(-1);
  for (std::size_t i = 0; i < body.classes.size(); ++i) {
    const Eigen::Vector3d normal = body.matches[i].normal.cast<double>();
    if (body.classes[i] == kStable) stiffness.bottomRightCorner<3, 3>() += normal * normal.transpose();
  }
  const Spectrum spectrum(stiffness);
  for (const int weak : {3, 4}) {
    const Eigen::Vector3d direction = spectrum.vectors.col(weak).tail<3>();
    std::array<double, 3> faces{};  // Per class.
    double from_slopes = 0;
    double from_noise = 0;
    for (std::size_t i = 0; i < body.classes.size(); ++i) {
      const double facing = std::abs(body.matches[i].normal.cast<double>().dot(direction));
      faces[body.classes[i]] += facing > kFacesShift ? 1 : 0;
      if (body.classes[i] != kStable || facing > kFacesShift) continue;
      from_slopes += facing * facing;
      from_noise += body.tilt_variances[i];
    }
    const auto probes = static_cast<double>(body.classes.size());
    const bool rests_on_faces =
        from_slopes < kClearlyStiffer * from_noise && faces[kStable] < kFewFaces * body.share * probes;
    // Where most of the scene stood still, so did the faces that agree with it, if there are any to speak of.
    const bool outnumbered = faces[kDeformed] > (body.stable_share() < 0.5 ? 2 : 20) * faces[kStable];
    if (rests_on_faces && outnumbered && faces[kDeformed] > std::max(20.0, probes / 200)) return direction;
  }
  return std::nullopt;
}

bool fits_better_elsewhere(RigidBodyFinder& finder, const RigidBody& body, Epoch& reference) {
  const auto fixed_part = [&](const Twist& step) -> Twist { return step - body.free.projector() * step; };
  Twist shift = Twist::Zero();
  shift.tail<3>() = MotionBasis::around(reference.points()).pivot - body.basis.pivot;
  shift = fixed_part(shift);
  const double far = 3 * reference.scale().spacing;
  if (shift.norm() < far) return false;
  const Pose other = finder.approach(body.basis.motion(shift) * body.solution.motion);
  if (fixed_part(body.basis.step(other) - body.basis.step(body.solution.motion)).norm() < far) return false;

  const auto fitting = [&](const Pose& motion) {
    std::vector<Match> matches;
    match_points(finder.probes(), motion, reference, Residual::kPlane, static_cast<float>(far / 2), matches);
    const auto fits = [&](const Match& match) { return std::abs(match.residual) < kSamePose * body.deviation(); };
    return static_cast<double>(std::ranges::count_if(matches, fits));
  };
  return fitting(other) > 1.02 * fitting(body.solution.motion);
}

}  // namespace stillpoint
