#include "coherence_policy.hpp"

#include <algorithm>

#include "consensus.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;

constexpr std::size_t kConsensusPatches = 3000;
constexpr std::size_t kFewestPatches = 10;
/// The search for other peaks ends once the pose is calm, and at the latest after this many iterations.
constexpr int kMostSearches = 8;
constexpr int kMostClassifications = 14;

/// Neighbouring patches overlap, so a part of them says as much as all.
std::vector<Observation> usable_sample(std::span<const Observation> patches) {
  const std::vector<Index> usable = indices_where(patches.size(), [&](Index i) { return patches[i].usable(); });
  return gather(patches, gather<Index>(usable, even_sample(static_cast<Index>(usable.size()), kConsensusPatches)));
}

}  // namespace

CoherencePolicy::CoherencePolicy(const Probes& probes, Survey& survey, const StableGroundOptions& options,
                                 const Task& task)
    : IcpPolicy(!task.among.empty() || !task.searches),
      probes_(probes),
      survey_(survey),
      options_(options),
      task_(task),
      matcher_(probes, survey, task.among, options.max_distance),
      classes_(probes.size(), kUnreliable),
      weights_(probes.size(), 0) {}

void CoherencePolicy::match(std::span<const Point> /*source*/, const Pose& pose, Epoch& /*target*/,
                            const IcpOptions& /*options*/, std::vector<Match>& matches) {
  matcher_.match(pose, matches);
}

const Patches& CoherencePolicy::observe(const IcpState& state) {
  // After a step that is small beside the noise, the patches are the same but for their residuals.
  if (patches_) {
    const Twist step = state.basis.step(state.pose * observed_at_.inverse());
    if (step.norm() < 0.1 * patches_->noise && step.norm() < 0.01 * survey_.reference.scale().spacing) {
      patches_->move(step);
      observed_at_ = state.pose;
      return *patches_;
    }
  }
  observed_at_ = state.pose;
  const Epoch& reference = survey_.reference;
  const std::span<const std::uint8_t> anchor = reference.columns.get_or_empty(keys::kAnchor);
  const std::span<const std::uint8_t> held_out = reference.columns.get(keys::kHeldOut);
  std::vector<std::uint8_t> allowed(probes_.size());
  parallel_for(allowed.size(), [&](std::size_t i) {
    const Match& match = state.matches[i];
    allowed[i] = match.found() && (task_.among.empty() || task_.among[i] != 0) &&
                 (anchor.empty() || may_match(anchor[match.target_index])) &&
                 (task_.takes_held_out || held_out[match.target_index] == 0);
  });
  return patches_.emplace(probes_, state.matches, matcher_.fits(), allowed, state.basis, reference.resolution());
}

float CoherencePolicy::weight(const Patches& patches, Index probe) const {
  // The correlated error is common to a whole patch, so it weighs on each probe that many times.
  const auto common = static_cast<float>(Probes::kPerPatch * correlated_ * correlated_);
  return (task_.trust.empty() ? 1 : task_.trust[probe]) / (patches.points[probe].variance + common);
}

FreeDirections CoherencePolicy::free_directions(const IcpState& state, const Patches& patches, bool stable_only) const {
  const std::span<const SurfaceFit> fits = matcher_.fits();
  const auto stiffness_of = [&](std::span<const Index> among, double total) {
    using Stiffness = FreeDirections::Stiffness;
    const std::vector<Index> chosen = gather(among, even_sample(static_cast<Index>(among.size()), kConsensusPatches));
    const double weight = total / static_cast<double>(chosen.size());
    return parallel_sum(
        chosen.size(), Stiffness{},
        [&](Stiffness& sum, std::size_t k) {
          // Weighted against the noisiest normals, which would otherwise hide what the good ones show.
          const Index i = chosen[k];
          const double typical = patches.noise * patches.noise * 2 / (fits[i].count * fits[i].radius * fits[i].radius);
          sum.add(state.basis, state.matches[i].source, fits[i].normal, fits[i].tilt_variance(),
                  weight / (1 + fits[i].tilt_variance() / typical));
        },
        kBatchesPerTask * kLeafSize);
  };
  std::vector<Index> chosen = indices_where(
      probes_.size(), [&](Index i) { return stable_only ? classes_[i] == kStable : patches.points[i].usable(); });
  const auto all = static_cast<double>(chosen.size());
  FreeDirections::Stiffness stiffness = stiffness_of(chosen, all);
  FreeDirections free(stiffness);
  if (free.count() == 0) return free;

  // A small face across a large noisy surface is lost in that sum, yet noise never turns a normal so far.
  std::erase_if(chosen, [&](Index i) {
    const double sensitivity = (free.projector() * patches.points[i].jacobian.cast<double>()).squaredNorm();
    return sensitivity < kFacesFreeDirection * kFacesFreeDirection || sensitivity < 40 * fits[i].tilt_variance();
  });
  const auto witnesses = static_cast<double>(chosen.size());
  return witnesses < std::max(10.0, 1e-3 * all) ? free : FreeDirections(stiffness += stiffness_of(chosen, all));
}

void CoherencePolicy::measure_correlated(const Patches& patches, const PatchTable& sample, const Twist& step) {
  correlated_ = task_.correlated ? *task_.correlated : correlated_error(sample, step, patches.most_correlated());
}

std::size_t CoherencePolicy::classify(const Patches& patches, std::span<const Match> matches, const Twist& step,
                                      float most_disorder) {
  std::vector<float>& sigmas = scores_;
  sigmas.assign(probes_.size(), kUnknown);
  const Eigen::Matrix<float, 6, 1> by = step.cast<float>();
  const auto common = static_cast<float>(correlated_ * correlated_);
  parallel_for(probes_.size(), [&](Index i) {
    const Observation& patch = patches.means[i];
    classes_[i] = kUnreliable;
    if (!patch.usable()) return;
    sigmas[i] = patch.after(by) / std::sqrt(patch.variance + common);
    if (patch.disorder > most_disorder) sigmas[i] = std::copysign(kUnbounded, sigmas[i]);
    classes_[i] = std::abs(sigmas[i]) < options_.seed_sigmas ? kStable : kDeformed;
  });
  std::vector<Index> changed = indices_where(probes_.size(), [&](Index i) { return classes_[i] == kDeformed; });
  const FlaggedPoints may_join(
      probes_.size(), [&](Index i) { return classes_[i] == kStable && std::abs(sigmas[i]) >= options_.grow_sigmas; });
  for (std::size_t next = 0; next < changed.size(); ++next) {
    const Index i = changed[next];
    if (may_join.count_around(probes_.adjacent.batch_with(i), i % kLeafSize) == 0) continue;
    probes_.adjacent.for_each(i, [&](Index j) {
      const float same_way = std::copysign(sigmas[j], sigmas[j] * sigmas[i] * matches[i].normal.dot(matches[j].normal));
      if (classes_[j] != kStable || same_way < options_.grow_sigmas) return;
      classes_[j] = kDeformed;
      changed.push_back(j);
    });
  }

  // A deformation goes on a little beyond where it can be seen.
  std::vector<MatchClass> widened = classes_;
  for (const Index i : changed) {
    probes_.patches.for_each(i, [&](Index j) { widened[j] = widened[j] == kStable ? kDeformed : widened[j]; });
  }
  const auto inside = std::ranges::count(widened, kStable);
  if (inside >= kFewestInsideMargin * Probes::kPerPatch) classes_ = std::move(widened);
  return inside;
}

NormalEquations CoherencePolicy::stable_equations(const Patches& patches, Index begin, Index end) const {
  return parallel_sum(end - begin, NormalEquations{}, [&](NormalEquations& sum, std::size_t k) {
    const auto i = static_cast<Index>(begin + k);
    if (classes_[i] == kStable)
      sum.add(patches.points[i].jacobian.cast<double>(), patches.points[i].residual, weight(patches, i));
  });
}

void CoherencePolicy::weigh(const IcpState& state, std::span<float> reliabilities) {
  // Classes that went on changing would keep the pose from ever coming to rest.
  calm_iterations_ = last_step_ < 0.1 ? calm_iterations_ + 1 : 0;
  if (calm_iterations_ < 3 && state.iteration < kMostClassifications) {
    const Patches& patches = observe(state);
    const std::vector<Observation> sample = usable_sample(patches.means);
    std::ranges::fill(weights_, 0);
    if (sample.size() >= kFewestPatches) {
      const FreeDirections free = free_directions(state, patches, false);
      const bool searches = task_.searches && calm_iterations_ < 2 && state.iteration < kMostSearches;
      Twist step = searches ? search_consensus(sample, free, survey_.seed) : Twist::Zero();
      const PatchTable table(sample);
      for (int round = 0; round < 3; ++round) {
        measure_correlated(patches, table, step);
        step = refine_consensus(table, free, step, correlated_);
      }
      classify(patches, state.matches, step);
      const NormalEquations equations = stable_equations(patches, 0, probes_.size());
      if (std::ranges::count(classes_, kStable) >= static_cast<long>(kFewestPatches)) {
        classify(patches, state.matches, free.solve(equations));
      }
      // A warp is as coherent as a deformation. Leaving out where it is largest would leave the pose to one side of it.
      if (task_.correlated) std::ranges::replace(classes_, kDeformed, kStable);
      free_ = free_directions(state, patches, true);
      for (Index i = 0; i < probes_.size(); ++i) weights_[i] = classes_[i] == kStable ? weight(patches, i) : 0;
    }
  }
  std::ranges::copy(weights_, reliabilities.begin());
}

Twist CoherencePolicy::step(const IcpState& state, const NormalEquations& equations, const Twist& /*proposed*/) {
  const Twist back_to_start = state.basis.step(survey_.start_pose * (state.pose * survey_.current.pose()).inverse());
  Twist step = free_.projector() * back_to_start + free_.solve(equations);
  last_step_ = step.norm() / survey_.reference.scale().spacing;
  return step;
}

/// The scatter between blocks of probes, each of which holds many patches, includes whatever errors they share.
Matrix6d CoherencePolicy::covariance(const Patches& patches) const {
  const Index blocks = std::clamp<Index>(probes_.size() / (4 * Probes::kPerPatch), 8, 64);
  Matrix6d hessian = Matrix6d::Zero();
  Matrix6d scatter = Matrix6d::Zero();
  for (Index block = 0; block < blocks; ++block) {
    const NormalEquations part =
        stable_equations(patches, block * probes_.size() / blocks, (block + 1) * probes_.size() / blocks);
    hessian += part.hessian;
    scatter += part.gradient * part.gradient.transpose();
  }
  if (free_.count() == 6 || !(hessian.trace() > 0)) return Matrix6d::Zero();
  const Matrix6d from_noise = free_.invert(hessian);
  return from_noise * std::max(1.0, (from_noise * scatter).trace() / static_cast<double>(6 - free_.count()));
}

double CoherencePolicy::free_offset(const RigidBody& body) const {
  std::vector<float> offsets;
  for (const Match& match : body.matches) {
    const double facing = (free_.projector() * body.basis.jacobian(match.source, match.normal)).norm();
    if (match.found() && facing > kFacesFreeDirection)
      offsets.push_back(static_cast<float>(std::abs(match.residual) / facing));
  }
  return offsets.size() < Probes::kPerPatch ? 0 : kSigmaPerMad * median(std::move(offsets));
}

RigidBody CoherencePolicy::describe(const Solution& solution) {
  RigidBody body{.solution = solution};
  matcher_.match(solution.motion, body.matches);
  for (const SurfaceFit& fit : matcher_.fits()) body.tilt_variances.push_back(fit.tilt_variance());
  body.basis = MotionBasis::around(probes_.points());
  body.basis.pivot = solution.motion * body.basis.pivot;
  const IcpState state{solution.iterations, solution.motion, body.basis, body.matches};
  const Patches& patches = observe(state);
  const auto share_of = [&](auto count) { return static_cast<double>(count) / probes_.size(); };
  body.overlap = share_of(std::ranges::count_if(body.matches, &Match::found));

  const std::vector<Observation> sample = usable_sample(patches.means);
  std::ranges::fill(classes_, kUnreliable);
  if (sample.size() >= kFewestPatches) {
    body.noise = patches.noise;
    body.most_correlated = patches.most_correlated();
    const PatchTable table(sample);
    measure_correlated(patches, table, Twist::Zero());
    body.correlated = correlated_;
    body.has_given_allowance = task_.correlated.has_value();
    body.share = share_of(classify(patches, body.matches, Twist::Zero(), kMostDisorder));
    body.agreement = share_of(std::ranges::count_if(patches.means, &Observation::usable)) *
                     table.agreement(Twist::Zero(), {}) / static_cast<double>(sample.size());
    // The directions along which the pose was held, if it was solved for.
    if (solution.iterations == 0) free_ = free_directions(state, patches, true);
    body.free = free_;
    body.covariance = covariance(patches);
    body.free_offset = free_offset(body);
  } else {
    scores_.assign(probes_.size(), kUnknown);
  }
  body.scores = scores_;
  if (const auto anchor = survey_.reference.columns.get_or_empty(keys::kAnchor); !anchor.empty()) {
    body.doubted = share_of(std::ranges::count_if(
        body.matches, [&](const Match& match) { return match.found() && anchor[match.target_index] == kDoubted; }));
  }
  body.classes = classes_;
  return body;
}

}  // namespace stillpoint
