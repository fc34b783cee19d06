#include "stillpoint/registration/stable_ground.hpp"

#include <algorithm>

#include "ambiguity.hpp"
#include "coherence_policy.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

namespace {

using namespace method::ground;
using namespace method::verdict;

/// What one finder leaves to the next.
struct SearchState {
  StableGroundOptions options;
  std::shared_ptr<Probes> probes;
  /// With the pose that it gives the current scan.
  std::optional<RigidBody> remembered;
  std::optional<RigidBody> fits_as_given;
  Pose pose = Pose::Identity();

  [[nodiscard]] bool holds_for(const Survey& survey) const {
    return remembered &&
           remembered->basis.step(survey.current.pose() * pose.inverse()).norm() < 1e-3 * survey.reference.resolution();
  }
};

RigidBody fit_body(Probes& probes, Survey& survey, const StableGroundOptions& ground, const Pose& start,
                   const CoherencePolicy::Task& task) {
  CoherencePolicy policy(probes, survey, ground, task);
  const IcpOptions options{.loss = task.correlated ? Loss::kCauchy : Loss::kSquared,
                           .cauchy_constant = 5,
                           .max_iterations = ground.max_iterations,
                           .translation_tolerance = ground.translation_tolerance,
                           .rotation_tolerance = ground.rotation_tolerance,
                           .objective_tolerance = ground.objective_tolerance};
  RigidBody body = policy.describe(run_icp(probes.points(), survey.reference, options, policy, start).solution);
  if (task.among.empty()) probes.last_matches = policy.take_matches();
  return body;
}

/// One reference point in eight, in small blocks, takes no part in finding stable ground. Whether those points then
/// raise false alarms is a test that can fail. A small scan has none to spare.
void hold_out(Epoch& reference) {
  constexpr Index kSmallScan = 10000;
  constexpr Index kBlock = 4 * kLeafSize;
  if (reference.columns.contains(keys::kHeldOut)) return;
  const std::span<std::uint8_t> held_out = reference.columns.add(keys::kHeldOut, reference.size());
  if (reference.size() < kSmallScan) return;
  parallel_for(held_out.size(), [&](std::size_t i) { held_out[i] = mix_bits(i / kBlock + 1) % 8 == 0 ? 1 : 0; });
}

}  // namespace

std::vector<Index> measured_stable_ground(const Epoch& reference, bool held_out) {
  if (!reference.columns.contains(keys::kStable) || !reference.columns.contains(keys::kHeldOut)) return {};
  const std::span<const std::uint8_t> stable = reference.columns.get(keys::kStable);
  const std::span<const std::uint8_t> status = reference.columns.get(keys::kStatus);
  const std::span<const std::uint8_t> is_held_out = reference.columns.get(keys::kHeldOut);
  return indices_where(reference.size(), [&](Index i) {
    return stable[i] != 0 && is_measured(status[i]) && (is_held_out[i] != 0) == held_out;
  });
}

double RigidBody::least_share() const {
  // A few patches agree with some pose by chance, whatever share of a small scan they are. So does a good part of any
  // surface, under a wide allowance for errors.
  const bool few = share * static_cast<double>(classes.size()) < kFewestStableProbes;
  const bool is_sharp = has_peak() && (has_given_allowance || correlated <= sharp_allowance());
  return is_sharp && !few ? kLeastStable : kLeastStableIfDoubtful;
}

bool RigidBody::is_substantial() const { return stable_share() >= least_share() && free.count() <= 3; }

double RigidBody::judged_share() const {
  const auto judged = std::ssize(classes) - std::ranges::count(classes, kUnreliable);
  return std::max<double>(1, static_cast<double>(judged)) / static_cast<double>(classes.size());
}

double RigidBody::difference_under(const Pose& motion, bool body_only) const {
  const Pose difference = motion * solution.motion.inverse();
  double squares = 0;
  double count = 0;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    if (body_only ? classes[i] != kStable : !matches[i].found()) continue;
    const Eigen::Vector3d point = matches[i].source.cast<double>();
    squares += std::pow((difference * point - point).dot(matches[i].normal.cast<double>()), 2);
    count += 1;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

RigidBodyFinder::RigidBodyFinder(Survey& survey, const StableGroundOptions& options)
    : survey_(survey), options_(options) {
  hold_out(survey.reference);
  auto& state = survey.products.edit<SearchState>();
  probes_ = Probes::of(survey, options.max_points, state.probes);
  if (probes_ != state.probes) state = {.probes = probes_};
  state.options = options;
}

RigidBodyFinder::RigidBodyFinder(Survey& survey)
    : RigidBodyFinder(survey, StableGroundOptions(survey.products.get<SearchState>().options)) {}

void RigidBodyFinder::forget() { survey_.products.edit<SearchState>() = {}; }

void RigidBodyFinder::remember(const RigidBody& body, std::optional<RigidBody> fits_as_given) {
  auto& state = survey_.products.edit<SearchState>();
  state.remembered = body;
  state.remembered->solution.motion = Pose::Identity();
  state.fits_as_given = std::move(fits_as_given);
  if (state.fits_as_given)
    state.fits_as_given->solution.motion = state.fits_as_given->solution.motion * body.solution.motion.inverse();
  state.pose = body.solution.motion * survey_.current.pose();
}

RigidBody RigidBodyFinder::at_pose() {
  const auto& state = survey_.products.get<SearchState>();
  return state.holds_for(survey_) ? *state.remembered : near(Pose::Identity());
}

std::optional<RigidBody> RigidBodyFinder::part_as_given(const RigidBody& body) {
  const auto& state = survey_.products.get<SearchState>();
  return state.holds_for(survey_) ? state.fits_as_given : part_that_fits(survey_.current.pose().inverse(), body);
}

std::span<const Point> RigidBodyFinder::probes() const { return probes_->points(); }

PerScan<Eigen::Vector3d> RigidBodyFinder::steps() const { return probes_->steps; }

double RigidBodyFinder::probed_share() const { return probes_->probed_share; }

Pose RigidBodyFinder::approach(const Pose& motion, std::span<const std::uint8_t> among) {
  IcpPolicy policy(!among.empty());
  Epoch& reference = survey_.reference;
  constexpr std::size_t kPoints = 3000;
  const std::vector<Index> chosen =
      indices_where(probes_->size(), [&](Index i) { return among.empty() || among[i] != 0; });
  if (chosen.empty()) return motion;
  const std::vector<Point> source =
      gather(probes(), gather<Index>(chosen, even_sample(static_cast<Index>(chosen.size()), kPoints)));
  // Gates from wide to narrow: the first reaches far, and the last is not pulled by what only one scan covers.
  const double radius = MotionBasis::around(source).radius;
  const double narrowest = 3 * reference.scale().spacing;
  Pose pose = motion;
  const double widest = options_.max_distance ? options_.max_distance->in(reference.scale()) : HUGE_VAL;
  for (const double gate : {0.4 * radius, 0.1 * radius, 0.025 * radius}) {
    const IcpOptions options{.max_distance = std::min(std::max(gate, narrowest), widest),
                             .max_iterations = 15,
                             .translation_tolerance = 0.01 * std::max(gate, narrowest),
                             .objective_tolerance = 1,
                             .max_condition = 1e3};
    pose = run_icp(source, reference, options, policy, pose).solution.motion;
    if (gate < narrowest) break;
  }
  return pose;
}

RigidBody RigidBodyFinder::near(const Pose& motion, std::span<const std::uint8_t> among, std::span<const float> trust) {
  RigidBody body = fit_body(*probes_, survey_, options_, motion, {among, trust});
  if (!options_.warped || !among.empty()) return body;
  // The best part of a warped scan is merely where the warp happens to be flat.
  const double correlated = std::min(kWarpPerBestPart * body.correlated, kMostWarp * body.noise);
  return fit_body(*probes_, survey_, options_, body.solution.motion, {{}, trust, correlated, false});
}

RigidBody RigidBodyFinder::in_place(const Pose& motion, double correlated, bool takes_held_out) {
  return CoherencePolicy(*probes_, survey_, options_, {{}, {}, correlated, false, takes_held_out})
      .describe({.motion = motion, .converged = true, .termination = "the scans fit as they were given"});
}

RigidBody RigidBodyFinder::largest(std::span<const float> trust) {
  RigidBody body = near(approach(Pose::Identity()), {}, trust);
  // Where much has moved far, it drags the approach out of reach of the stable ground. The start may be nearer.
  if (body.solution.converged && body.share > 0.5 * body.overlap) return body;
  RigidBody from_start = near(Pose::Identity(), {}, trust);
  return from_start.merit() > body.merit() ? from_start : body;
}

std::vector<MatchClass> RigidBodyFinder::classes_on_reference(const RigidBody& body) const {
  const Epoch& reference = survey_.reference;
  const std::vector<Index> judged =
      indices_where(probes_->size(), [&](Index i) { return body.classes[i] != kUnreliable && !probes_->is_rough(i); });
  std::vector<Point> feet(judged.size());
  std::vector<std::uint8_t> beside_change(judged.size(), 0);
  parallel_for(judged.size(), [&](std::size_t k) {
    feet[k] = body.matches[judged[k]].target;
    probes_->patches.for_each(judged[k], [&](Index j) { beside_change[k] |= body.classes[j] == kDeformed ? 1 : 0; });
  });
  const KdTree tree(feet);
  std::vector<MatchClass> classes(reference.size(), kUnreliable);
  const std::span<const std::uint8_t> held_out = reference.columns.get(keys::kHeldOut);
  const auto carry_over = [&](Index i, const Nearest& nearest) {
    const Index k = tree.input_index()[nearest.index];
    const MatchClass verdict = body.classes[judged[k]];
    // Nobody has looked at a block that was held out. It is stable only if the ground all around it is.
    if (verdict == kStable && beside_change[k] != 0 && held_out[i] != 0) return kUnreliable;
    // Wide enough to reach the middle of such a block. But a lone stray's patch is vast, and speaks for nothing.
    const float squared_reach = probes_->squared_reach[judged[k]];
    const bool reached =
        nearest.squared_distance <= 2 * squared_reach && squared_reach <= 25 * probes_->usual_squared_reach;
    return reached ? verdict : kUnreliable;
  };
  const std::span<const Point> points = reference.points();
  parallel_blocks(judged.empty() ? 0 : points.size(), kDefaultBlock, [&](Index begin, Index end) {
    // A leaf that is small beside a patch goes by its middle. The points of the others are looked up one by one.
    std::vector<Eigen::AlignedBox3f> leaves(batch_count(end - begin));
    for (Index i = begin; i < end; ++i) leaves[(i - begin) / kLeafSize].extend(points[i]);
    std::vector<Point> middles(leaves.size());
    std::ranges::transform(leaves, middles.begin(),
                           [](const Eigen::AlignedBox3f& box) -> Point { return box.center(); });
    std::vector<Index> single;
    for (Index first = begin; const Nearest& nearest : find_nearest(tree, middles)) {
      const bool small =
          3 * leaves[(first - begin) / kLeafSize].sizes().squaredNorm() <
          std::min(probes_->squared_reach[judged[tree.input_index()[nearest.index]]], 4 * probes_->usual_squared_reach);
      const MatchClass verdict = carry_over(first, nearest);
      for (const Index last = std::min(first + kLeafSize, end); first < last; ++first) {
        classes[first] = verdict;
        if (!small) single.push_back(first);
      }
    }
    const std::vector<Nearest> nearest = find_nearest(tree, gather(points, single));
    for (std::size_t k = 0; k < single.size(); ++k) classes[single[k]] = carry_over(single[k], nearest[k]);
  });
  // A probe at the anchor's edge says nothing of the ground beyond, which has no probes to speak against it.
  if (reference.columns.contains(keys::kAnchor)) {
    const std::span<const std::uint8_t> anchor = reference.columns.get(keys::kAnchor);
    parallel_for(classes.size(), [&](std::size_t i) { classes[i] = anchor[i] != 0 ? classes[i] : kUnreliable; });
  }
  return classes;
}

}  // namespace stillpoint
