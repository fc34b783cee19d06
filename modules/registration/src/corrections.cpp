// Fitting a warp that was asked for, and noticing one that was not.

#include <algorithm>

#include <fmt/ranges.h>

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/registration/scale_error.hpp"
#include "stillpoint/stage/constants.hpp"
#include "warp_fit.hpp"

namespace stillpoint {
namespace {

using namespace method::warp;
using method::ground::kAgrees;

/// A scale of a few per cent takes about six steps.
constexpr int kMostRobustSteps = 12;
constexpr int kMostRefits = 4;

/// A part of a warp is named if it does this share of what the largest part does.
constexpr double kWorthNaming = 0.25;

void approach_warp(WarpFit& fit) {
  for (int step = 0; step < kMostRobustSteps && !fit.step_robustly(); ++step) {
  }
}

/// Says how large the parts of a warp are, as the faults of the current scan that they undo.
class Wording {
 public:
  Wording(const WarpSizes& sizes, const Survey& survey, const Warp& warp, bool with_errors)
      : sizes_(sizes), metres_(survey.frame.metres_per_unit), warp_(warp), with_errors_(with_errors) {}

  [[nodiscard]] std::string scale() const {
    const auto parts_per_million = [&](const std::optional<Estimate>& factor) {
      if (!factor) return std::string("what the surface cannot show");
      return fmt::format("{:+.0f}{} ppm", 1e6 * excess(*factor).value,
                         with_errors_ ? fmt::format(" ± {:.0f}", 1e6 * kSigmasAt95 * factor->deviation) : "");
    };
    return fmt::format("a scale that is off by {} in plan and by {} in height", parts_per_million(sizes_.plan_scale),
                       parts_per_million(sizes_.height_scale));
  }
  [[nodiscard]] std::string dome() const {
    return fmt::format("a {} of {} from the middle to the edge", sizes_.dome->value > 0 ? "dome" : "bowl",
                       length(*sizes_.dome));
  }
  [[nodiscard]] std::string strips() const {
    const WarpSizes::Strip& worst = worst_strip();
    return fmt::format("offsets between its {} {}, of up to {} ({})", warp_.strips.names.size(),
                       warp_.strips.are_stations ? "stations" : "strips", length(worst.offset),
                       warp_.strips.are_stations ? fmt::format("at {:.10g}", fmt::join(worst.name, ", "))
                                                 : fmt::format("number {}", worst.name.x()));
  }
  [[nodiscard]] const WarpSizes::Strip& worst_strip() const {
    return *std::ranges::max_element(sizes_.strips, {}, [](const WarpSizes::Strip& one) { return one.offset.value; });
  }
  /// By how much the scan is too large, if that is the factor less 1 that corrects it.
  static Estimate excess(const Estimate& factor) { return {1 / (1 + factor.value) - 1, factor.deviation}; }

 private:
  [[nodiscard]] std::string length(const Estimate& size) const {
    const std::string value = readable_length(metres_ * std::abs(size.value));
    return with_errors_ ? fmt::format("{} ± {}", value, readable_length(metres_ * kSigmasAt95 * size.deviation))
                        : value;
  }

  const WarpSizes& sizes_;
  double metres_;
  const Warp& warp_;
  bool with_errors_;
};

void report(const WarpFit& fit, const Survey& survey, const Corrections& wanted, Findings& findings) {
  const WarpSizes sizes = fit.sizes();
  const auto record = [&](const std::string& name, const Estimate& size) {
    findings.record(fmt::format("corrected/{}/value", name), size.value);
    findings.record(fmt::format("corrected/{}/error95", name), kSigmasAt95 * size.deviation);
  };
  if (sizes.plan_scale) record("plan_scale", Wording::excess(*sizes.plan_scale));
  if (sizes.height_scale) record("height_scale", Wording::excess(*sizes.height_scale));
  if (sizes.dome) record("dome", *sizes.dome);
  for (const WarpSizes::Strip& strip : sizes.strips) {
    const std::string name = fit.warp().strips.are_stations ? fmt::format("station {}", fmt::join(strip.name, " "))
                                                            : fmt::format("strip {}", strip.name.x());
    record(name, strip.offset);
    const Eigen::Vector3d shift = survey.frame.turn_to_file() * strip.shift;
    findings.record(fmt::format("corrected/{}/shift", name), std::vector<double>(shift.begin(), shift.end()));
  }

  const Wording wording(sizes, survey, fit.warp(), true);
  const bool has_scale = sizes.plan_scale || sizes.height_scale;
  std::vector<std::string> parts;
  if (has_scale) parts.push_back(wording.scale());
  if (sizes.dome) parts.push_back(wording.dome());
  if (!sizes.strips.empty()) parts.push_back(wording.strips());
  if (!parts.empty()) {
    findings.notes.push_back(
        fmt::format("The current scan was corrected for {}. A real movement of that shape is not measured.{}",
                    fmt::join(parts, ", and for "),
                    sizes.dome || !sizes.strips.empty()
                        ? " The aligned scan has all of this; transform.txt has only the pose and any scale."
                        : ""));
  }
  if (wanted.scale && !has_scale)
    findings.notes.emplace_back("No scale was corrected: the stable ground cannot show one.");
  if (wanted.dome && !sizes.dome)
    findings.notes.emplace_back("No dome was corrected: the stable ground cannot show one.");
  if (wanted.strips && sizes.strips.empty()) {
    findings.notes.push_back(fmt::format(
        "No strips were corrected: the current scan has no two stations, and no two values of {}, with enough stable "
        "ground.",
        Strips::kAttribute));
  }
}

/// Each reference point takes the largest value in the patch of its nearest probe, since strips overlap.
void add_warp_variance(const WarpFit& fit, Epoch& reference) {
  const Probes& probes = *fit.probes();
  const std::vector<float> added = fit.added_variances();
  const std::vector<Index> matched = indices_where(added.size(), [&](Index i) { return !std::isnan(added[i]); });
  const std::span<float> column = reference.columns.add(kWarpVariance, reference.size());
  if (matched.empty()) return;
  std::vector<Point> places(matched.size());
  std::vector<float> largest(matched.size(), 0);
  parallel_for(matched.size(), [&](std::size_t k) {
    places[k] = (fit.motion() * probes.points()[matched[k]].cast<double>()).cast<float>();
    probes.patches.for_each(matched[k], [&](Index j) { largest[k] = std::fmax(largest[k], added[j]); });
  });
  const KdTree tree(places);
  parallel_blocks(column.size(), 1 << 15, [&](Index begin, Index end) {
    for (Index i = begin; const Nearest& nearest : find_nearest(tree, reference.points().subspan(begin, end - begin)))
      column[i++] = largest[tree.input_index()[nearest.index]];
  });
}

/// Whether most of the stable ground of the first is stable in the second too.
bool lies_in(const RigidBody& part, const RigidBody& whole) {
  const auto in_both = [&](Index i) { return part.classes[i] == kStable && whole.classes[i] == kStable; };
  return 2 * std::ssize(indices_where(part.classes.size(), in_both)) > std::ranges::count(part.classes, kStable);
}

/// What a warp does for the surface that a rigid body leaves over.
struct Explanation {
  /// Shares of the common surface: what agrees only with the warp, and the part of that whose whole area does.
  double explained = 0;
  double vanished = 0;
  /// The share that is off without it.
  double misfit = 0;
  /// The factor by which it changes the squared scores of the body's own ground.
  double on_stable_ground = 1;

  /// With `agrees`, it is not enough that the misfit is halved.
  Explanation(const WarpFit& fit, const RigidBody& body, float agrees) {
    const std::vector<float> before = fit.first_scores(body.correlated);
    const std::vector<float> after = fit.scores(body.correlated);
    const auto is_off = [&](Index i) { return body.classes[i] == kDeformed && std::abs(before[i]) > kAgrees; };
    const std::vector<Index> off = indices_where(before.size(), is_off);
    DisjointSets areas(before.size());
    for (const Index i : off) {
      fit.probes()->patches.for_each(i, [&](Index j) {
        if (is_off(j)) areas.join(i, j);
      });
    }
    std::vector<double> sizes(before.size());
    std::vector<double> mended(before.size());
    for (const Index i : off) {
      sizes[areas.root(i)] += std::isnan(after[i]) ? 0 : 1;
      mended[areas.root(i)] += std::abs(after[i]) < std::min(agrees, std::abs(before[i]) / 2) ? 1 : 0;
    }
    const double judged = body.judged_share() * static_cast<double>(before.size());
    misfit = static_cast<double>(off.size()) / judged;
    double squares_before = 0;
    double squares_after = 0;
    for (Index i = 0; i < before.size(); ++i) {
      explained += mended[i] / judged;
      if (mended[i] > kVanishes * sizes[i]) vanished += mended[i] / judged;
      if (body.classes[i] != kStable || std::isnan(before[i] + after[i])) continue;
      squares_before += before[i] * before[i];
      squares_after += after[i] * after[i];
    }
    // Ground that agrees by chance may have next to no residuals, or be none at all.
    const auto stable = static_cast<double>(std::ranges::count(body.classes, kStable));
    on_stable_ground = squares_after / std::max({squares_before, stable, 1.0});
  }

  [[nodiscard]] bool matters() const { return vanished > kLeastVanished || explained > kPlainlyExplained; }
};

}  // namespace

Corrections Corrections::parse(std::string_view text) {
  const std::vector<std::string> known{"scale", "dome", "strips"};
  const std::vector<std::string> named = text == "none" ? std::vector<std::string>() : split_list(text);
  for (const std::string& name : named) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("there is no correction '{}'. {}", name, suggest(name, known));
  }
  const auto has = [&](int k) { return std::ranges::count(named, known[k]) > 0; };
  return {has(0), has(1), has(2)};
}

RigidBody RigidBodyFinder::correct(const Corrections& wanted, const RigidBody& rigid, bool stood_still,
                                   std::optional<RigidBody>& fits_as_given, Findings& findings) {
  const auto on_probes_of = [&](const WarpFit& fit) {
    RigidBodyFinder finder = *this;
    finder.probes_ = fit.probes();
    return finder;
  };
  // Alternates between the stable ground of the corrected scan and the warp that fits that ground.
  const auto settle = [&](WarpFit& fit) {
    RigidBodyFinder corrected = on_probes_of(fit);
    RigidBody body = corrected.near(fit.motion());
    bool is_calm = false;
    for (int refit = 0; refit < kMostRefits && !is_calm; ++refit) {
      is_calm = fit.step_on(body);
      body = corrected.near(fit.motion());
    }
    return body;
  };
  // A large warp leaves no rigid body to start from, and a large change drags a fit to all of the scan.
  WarpFit from_all(survey_, *probes_, options_, wanted, rigid.solution.motion);
  approach_warp(from_all);
  RigidBody body = settle(from_all);
  WarpFit from_body(survey_, *probes_, options_, wanted, rigid.solution.motion);
  const WarpFit* chosen = &from_all;
  const bool keeps_ground =
      lies_in(rigid, body) && Explanation(from_all, rigid, kAgrees).on_stable_ground <= kStillFits;
  if (rigid.is_substantial() && !keeps_ground) {
    from_body.step_on(rigid);
    // The files' own frame says what stood still, and a search would go over to the larger part that moved.
    RigidBody kept =
        stood_still ? on_probes_of(from_body).in_place(from_body.motion(), rigid.correlated) : settle(from_body);
    if (stood_still || kept.merit() > body.merit()) {
      body = std::move(kept);
      chosen = &from_body;
    }
  }
  if (fits_as_given && lies_in(*fits_as_given, body)) fits_as_given.reset();
  report(*chosen, survey_, wanted, findings);
  add_warp_variance(*chosen, survey_.reference);
  survey_.current.correct(chosen->warp());
  *probes_ = *chosen->probes();
  return body;
}

std::optional<SuspectedWarp> RigidBodyFinder::warp_that_explains(const RigidBody& body) const {
  const auto deformed = static_cast<double>(std::ranges::count(body.classes, kDeformed));
  if (deformed < std::max(kLeastVanished * body.judged_share() * probes_->size(), method::verdict::kFewestStableProbes))
    return std::nullopt;
  WarpFit fit(survey_, *probes_, options_, {true, true, true}, body.solution.motion);
  // Most misfit is real change, which the first step shows.
  fit.step_robustly();
  if (!Explanation(fit, body, kUnbounded).matters()) return std::nullopt;
  approach_warp(fit);
  const Explanation explanation(fit, body, kAgrees);
  if (!explanation.matters() || explanation.on_stable_ground > kStillFits) return std::nullopt;
  if (explanation.explained < kLeastOfMisfit * explanation.misfit) return std::nullopt;
  // Within ground that the user or the epoch before has named as stable, a patch that fits better is not enough.
  if (survey_.reference.columns.contains(keys::kAnchor) && explanation.explained <= kPlainlyExplained)
    return std::nullopt;

  const WarpSizes sizes = fit.sizes();
  const Wording wording(sizes, survey_, fit.warp(), false);
  const double of_strips = sizes.strips.empty() ? 0 : wording.worst_strip().offset.value;
  const double largest = std::max({sizes.effect_of_scale, sizes.effect_of_dome, of_strips});
  // Any scanner is off by as much, and lod95 allows for it.
  if (largest < method::verdict::kSamePose * error_of_scale(body.basis.radius, body.noise)) return std::nullopt;
  const double least = kWorthNaming * largest;
  std::vector<std::string> names;
  std::vector<std::string> parts;
  if (sizes.effect_of_scale > least) names.emplace_back("scale"), parts.push_back(wording.scale());
  if (sizes.effect_of_dome > least) names.emplace_back("dome"), parts.push_back(wording.dome());
  if (of_strips > least) names.emplace_back("strips"), parts.push_back(wording.strips());
  const Warp& done = probes_->warp;
  const bool is_new = (sizes.effect_of_scale > least && done.stretch.isZero(0)) ||
                      (sizes.effect_of_dome > least && done.dome.isZero(0)) ||
                      (of_strips > least && done.strip_motions.empty());
  if (!is_new) return std::nullopt;
  return SuspectedWarp{fmt::to_string(fmt::join(names, ",")), fmt::to_string(fmt::join(parts, ", and ")),
                       explanation.explained};
}

}  // namespace stillpoint
