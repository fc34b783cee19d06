// The frame that the files came in, as evidence of what stood still.

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "ambiguity.hpp"
#include "probes.hpp"
#include "stillpoint/registration/scale_error.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;
using namespace method::verdict;

/// For each probe, which of the three main directions of all normals its own is nearest to. That keeps a wall apart
/// from the ground at its foot, whose evidence it would drown.
std::vector<int> orientations(std::span<const Match> matches) {
  Eigen::Matrix3f tensor = Eigen::Matrix3f::Zero();
  for (const Match& match : matches) tensor += match.normal * match.normal.transpose();
  const Eigen::Matrix3f axes = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f>(tensor).eigenvectors().transpose();
  std::vector<int> nearest(matches.size());
  parallel_for(nearest.size(), [&](std::size_t i) { (axes * matches[i].normal).cwiseAbs().maxCoeff(&nearest[i]); });
  return nearest;
}

bool prefers(const RigidBody& body, const RigidBody& other, std::span<const Index> area) {
  double gain = 0;
  double if_exact = 0;
  for (const Index i : area) {
    const double theirs = std::clamp(other.scores[i], -3 * kAgrees, 3 * kAgrees);
    gain += theirs * theirs - std::pow(body.scores[i], 2);
    if_exact += std::pow(theirs - body.scores[i], 2);
  }
  return gain > kLeastPreference * Probes::kPerPatch && gain > kLeastShareOfExact * if_exact;
}

}  // namespace

double RigidBodyFinder::keep_real_parts(RigidBody& body, const RigidBody* against) const {
  const auto size = [](const RigidBody* of, Index i) { return of != nullptr ? std::abs(of->scores[i]) : kUnbounded; };
  const auto agrees = [&](Index i) {
    return size(&body, i) < kAgrees &&
           (against == nullptr || std::abs(against->scores[i] - body.scores[i]) > kTellsApart);
  };
  const std::vector<int> facing = orientations(body.matches);
  std::vector<Index> visitor(probes_->size(), kNoIndex);
  std::ranges::replace(body.classes, kStable, kDeformed);
  std::size_t real = 0;
  for (Index first = 0; first < probes_->size(); ++first) {
    if (visitor[first] != kNoIndex || !agrees(first)) continue;
    std::vector<Index> reached{first};
    visitor[first] = first;
    const auto grow = [&](double most, const auto& takes) {
      for (std::size_t next = 0; next < reached.size() && static_cast<double>(reached.size()) < most; ++next) {
        probes_->patches.for_each(reached[next], [&](Index j) {
          if (visitor[j] == first || !takes(j)) return;
          visitor[j] = first;
          reached.push_back(j);
        });
      }
      return static_cast<double>(reached.size());
    };
    const double count =
        grow(HUGE_VAL, [&](Index j) { return visitor[j] == kNoIndex && agrees(j) && facing[j] == facing[first]; });
    const std::vector<Index> area = reached;
    if (count < kFewestStableProbes) continue;

    // On the area's own face, a misfit may run on smoothly into the other body, as it does around the top of a bulge.
    const auto nearly_agrees = [&](Index j) {
      const float off = size(&body, j);
      return off >= kAgrees && off < 3 * kAgrees && (facing[j] == facing[first] || off < size(against, j));
    };
    const double with_fringe = grow((1 + kWidestFringe) * count, nearly_agrees);
    if ((against != nullptr && !prefers(body, *against, area)) || with_fringe >= (1 + kWidestFringe) * count) continue;
    real += area.size();
    for (const Index i : area) body.classes[i] = kStable;
  }
  return body.share = static_cast<double>(real) / probes_->size();
}

std::optional<RigidBody> RigidBodyFinder::part_that_fits(const Pose& given, const RigidBody& body) {
  const double apart = body.difference_under(given, false);
  // An error of scale makes each face prefer a pose of its own.
  if (apart < std::max(kTellsApart * body.noise / std::sqrt(Probes::kPerPatch),
                       kSamePose * error_of_scale(body.basis.radius, body.noise)))
    return std::nullopt;
  const bool is_around_origin =
      (survey_.frame.to_local(Eigen::Vector3d::Zero()) - body.basis.pivot).norm() < body.basis.radius;
  if (is_around_origin && apart > kCarried * body.basis.radius) return std::nullopt;

  const double correlated = body.sharp_allowance();
  RigidBody part = in_place(given, correlated, true);
  if (static_cast<double>(std::ranges::count_if(part.scores, [](float score) { return std::abs(score) < kAgrees; })) <
      kFewestStableProbes)
    return std::nullopt;
  const RigidBody other = in_place(body.solution.motion, correlated, true);
  return keep_real_parts(part, &other) > 0 ? std::optional(std::move(part)) : std::nullopt;
}

}  // namespace stillpoint
