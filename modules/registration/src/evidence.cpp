#include <algorithm>

#include "ambiguity.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::verdict;

/// Without normals nothing matches, which would read as scans that do not overlap.
void require_surface(Epoch& reference) {
  const std::span<const Point> normals = ensure_normals(reference);
  const auto undefined = std::ranges::count_if(normals, [](const Point& normal) { return normal.hasNaN(); });
  if (undefined <= std::ssize(normals) * 9 / 10) return;
  throw InputError(
      "{} of the reference's {} points have too few neighbours to define a surface. Either it is a single line or a "
      "few scattered points, or the pipeline sets too small a radius for the normals.",
      undefined, normals.size());
}

/// Under a given pose, a surface that is far off has moved that far.
bool is_within_reach(const Epoch& reference, std::span<const Point> probes) {
  const auto reach = static_cast<float>(MotionBasis::around(reference.points()).radius);
  const std::vector<Nearest> nearest = find_nearest(reference.tree(), probes, reach);
  const auto missing = std::ranges::count(nearest, kNoIndex, &Nearest::index);
  return static_cast<double>(missing) < (1 - kLeastOverlap) * static_cast<double>(nearest.size());
}

void mark(const RigidBodyFinder& finder, const RigidBody& body, Epoch& reference, ColumnKey<std::uint8_t> key,
          MatchClass marked = kStable) {
  const std::vector<MatchClass> classes = finder.classes_on_reference(body);
  const std::span<std::uint8_t> flags = reference.columns.add(key, classes.size());
  parallel_for(classes.size(), [&](std::size_t i) { flags[i] = classes[i] == marked ? 1 : 0; });
}

}  // namespace

PoseEvidence gather_evidence(Survey& survey) {
  Epoch& reference = survey.reference;
  require_surface(reference);
  RigidBodyFinder finder(survey);
  PoseEvidence evidence{.solution = survey.solution,
                        .pose = survey.current.pose(),
                        .to_start = survey.start_pose * survey.current.pose().inverse(),
                        .anchored = reference.columns.contains(keys::kAnchor),
                        .probed_share = finder.probed_share(),
                        .steps = finder.steps(),
                        .body = finder.at_pose()};
  evidence.lack_of_current_surface = survey.products.get<Plants>().lack_of_current_surface;
  RigidBody& body = evidence.body;
  evidence.overlaps =
      body.overlap >= kLeastOverlap || (!evidence.is_fitted() && is_within_reach(reference, finder.probes()));
  if (evidence.overlaps && !evidence.is_fitted()) {
    // The correlated error is what remains under the best pose. What that pose would take away is displacement.
    evidence.nearby = body;
    body = finder.in_place(Pose::Identity(), body.solution.converged && body.is_substantial() ? body.correlated : 0);
    // Ground that agrees by chance is not stable, and must calibrate nothing.
    const bool is_that_body =
        evidence.nearby->is_substantial() && evidence.nearby->misfit_under(Pose::Identity()) < body.deviation();
    if (!is_that_body && finder.keep_real_parts(body) == 0) body.correlated = 0;
  } else if (evidence.overlaps && body.is_substantial()) {
    evidence.contested_direction = contested_direction(body);
    evidence.rival = find_rival(finder, body);
    evidence.fits_as_given = finder.part_as_given(body);
    evidence.fits_better_elsewhere = fits_better_elsewhere(finder, body, reference);
  }
  if (evidence.overlaps && evidence.is_fitted()) evidence.warp = finder.warp_that_explains(body);
  if (const auto& second = evidence.rival ? evidence.rival : evidence.fits_as_given)
    mark(finder, *second, reference, keys::kSecondBody);
  mark(finder, body, reference, keys::kStable);
  if (evidence.is_fitted() && !body.is_substantial()) mark(finder, body, reference, keys::kMisfit, kDeformed);
  finder.forget();
  return evidence;
}

Alignment conclude_alignment(Survey& survey, std::vector<std::string> columns) {
  Alignment alignment = judge(gather_evidence(survey), survey.frame);
  alignment.conversion = survey.conversion;
  alignment.warp = survey.current.warp();
  columns.insert(columns.end(), {keys::kSecondBody, keys::kStable, keys::kHeldOut});
  alignment.ground = std::make_shared<const Scan>(ground_of(survey.reference, columns));
  alignment.reference_points =
      std::llround(static_cast<double>(survey.reference.scan().points.size()) / survey.shares[0]);
  return alignment;
}

void adopt_for_aligned_clouds(Survey& survey, const AlignmentPtr& alignment) {
  survey.require_current();
  Columns& columns = survey.reference.columns;
  // A point type has its fields whether or not a stage has filled them. Ground that the caller calls stable is an
  // anchor.
  for (const ColumnKey<std::uint8_t> key : {keys::kHeldOut, keys::kAnchor, keys::kStable}) {
    if (!columns.contains(key)) continue;
    Column given = columns.take(key);
    if (key.name != keys::kHeldOut.name && !given.is_all_zero()) columns.set({keys::kAnchor, std::move(given.values)});
  }
  if (alignment) {
    if (!alignment->verdict.trusted())
      throw InputError("the alignment is {}. {}", alignment->verdict.word(), alignment->verdict.reasons.front());
    const auto in_place = std::make_shared<Alignment>(*alignment);
    in_place->pose = Pose::Identity();
    in_place->warp = {};
    return survey.adopt(in_place);
  }
  survey.solution = Solution{.converged = true};
  Alignment found = conclude_alignment(survey);
  const double misfit = std::get<double>(found.verdict.figures.at("misfit_on_stable_ground"));
  if (!found.verdict.trusted() || misfit > std::hypot(found.errors.noise, found.errors.correlated) / 2) {
    survey.solution.reset();
    found = conclude_alignment(survey);
  }
  survey.adopt(std::make_shared<const Alignment>(std::move(found)));
}

}  // namespace stillpoint
