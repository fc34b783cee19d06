#include <algorithm>

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include "flagged_points.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// The multiple of lod95 that an error with Student's distribution exceeds with that chance.
double ratio_at(double chance, double freedom) {
  const boost::math::students_t errors(freedom);
  return quantile(complement(errors, chance / 2)) / quantile(errors, 0.975);
}

/// How many times its lod95 a point must be off to start a changed area. `ratios` has that figure for every point
/// that could, and NaN for the others. `correlated_share` is the part of a typical point's variance that does not
/// average out. Each point stands for `weight` of the map.
double seed_ratio(std::vector<float> ratios, double correlated_share, double chance, double weight) {
  // Bonferroni's bound. Neighbours are correlated, but far out in the tail hardly more than a few act as one.
  const double points =
      std::max(1.0, static_cast<double>(std::ranges::count_if(ratios, [](float ratio) { return ratio >= 0; })));
  const double tests = std::max(1.0, weight * points / 4);
  // The noise is estimated from about 60 degrees of freedom. A scanner's systematic errors, at edges and in corners,
  // have far heavier tails: about those of 8. Welch's rule combines the two.
  constexpr double kOfNoise = 60;
  constexpr double kOfCorrelated = 8;
  const double freedom =
      1 / (std::pow(1 - correlated_share, 2) / kOfNoise + std::pow(correlated_share, 2) / kOfCorrelated);
  const double for_noise = ratio_at(chance / tests, kOfNoise);

  // Those tails make a few points extreme, but not many. So, after Benjamini and Hochberg, the more points lie beyond a
  // level, the lower it may be; though never so low that noise would reach it.
  std::erase_if(ratios, [&](float ratio) { return !(ratio > for_noise); });
  double level = ratio_at(chance / tests, freedom);
  for (std::ptrdiff_t beyond = 8; beyond <= std::ssize(ratios); beyond *= 2) {
    const double lower = ratio_at(0.1 * chance * static_cast<double>(beyond) / points, freedom);
    if (std::ranges::count_if(ratios, [&](float ratio) { return ratio > lower; }) >= beyond)
      level = std::min(level, lower);
  }
  return std::max({1.0, for_noise, level});
}

/// Flags the measured points that lie at least about two spacings inside the measured surface. Scanners err most at the
/// edges of what they see, where a beam is split or grazes, so a changed area may reach the rim but not start there.
std::vector<std::uint8_t> find_interior(const NeighbourGraph& graph, std::span<const std::uint8_t> status) {
  const FlaggedPoints unmeasured_points(status.size(), [&](Index i) { return !is_measured(status[i]); });
  std::vector<std::uint8_t> unmeasured_around(status.size());
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    if (!unmeasured_points.may_be_around(batch)) return;
    for (Index lane = 0; lane < batch.queries; ++lane) {
      unmeasured_around[batch.first_query + lane] = unmeasured_points.count_around(batch, lane);
    }
  });
  const FlaggedPoints near_rim(status.size(), [&](Index i) { return unmeasured_around[i] != 0; });
  std::vector<std::uint8_t> interior(status.size());
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    const bool counts = near_rim.may_be_around(batch);
    for (Index lane = 0, i = batch.first_query; lane < batch.queries; ++lane, ++i) {
      int unmeasured = 0;
      if (counts && is_measured(status[i])) batch.for_each(lane, [&](Index j) { unmeasured += unmeasured_around[j]; });
      interior[i] = is_measured(status[i]) && unmeasured < kDefaultNeighbours * kDefaultNeighbours / 12 ? 1 : 0;
    }
  });
  return interior;
}

/// Across an edge or a corner, a fit rounds the shape off in a way that depends on where the points happen to lie, and
/// that differs between two stations by far more than their noise. So a seed there stands only if the current scan's
/// points have left it altogether.
void clear_seeds_on_creases(const Survey& survey, const NeighbourGraph& graph, bool all,
                            std::span<std::uint8_t> seeds) {
  const std::span<const Point> points = survey.reference.points();
  const std::span<const Point> normals = survey.reference.normals;
  if (normals.empty() || (survey.current.size() == 0 && !all)) return;
  // The squared sine of the largest angle to a neighbour's normal.
  const auto bend = [&](std::size_t i) {
    float least = 1;
    graph.for_each(static_cast<Index>(i),
                   [&](Index j) { least = std::min(least, std::abs(normals[i].dot(normals[j]))); });
    return 1 - least * least;
  };
  // 15 degrees, or more on a surface that is rough or noisy all over.
  const double crease = std::max(
      0.067, 6 * survey.reference.site_wide("bend", [&] { return median(sample_of(points.size(), bend, 2000)); }));
  std::vector<std::uint8_t> on_crease(points.size());
  parallel_for(points.size(), [&](std::size_t i) { on_crease[i] = seeds[i] != 0 && bend(i) > crease ? 1 : 0; });

  const std::vector<Index> doubtful = indices_where(points.size(), [&](Index i) { return on_crease[i] != 0; });
  for (const Index i : doubtful) seeds[i] = all ? 0 : 1;
  if (all) return;
  const std::vector<Nearest> nearest = find_nearest(survey.current.tree(), gather(points, doubtful));
  for (std::size_t k = 0; k < doubtful.size(); ++k) {
    const Index i = doubtful[k];
    graph.for_each(
        i, [&](Index j) { seeds[i] &= (points[j] - points[i]).squaredNorm() < nearest[k].squared_distance ? 1 : 0; });
  }
}

}  // namespace

void SignificanceStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<const float> lod95 = reference.columns.get(keys::kLod95);
  const std::span<std::uint8_t> status = reference.columns.edit(keys::kStatus);
  const auto exceeds = [&](Index i, double ratio) {
    return is_measured(status[i]) && std::abs(displacement[i]) > ratio * lod95[i];
  };

  const NeighbourGraph& graph = reference.neighbours(kDefaultNeighbours);
  const std::vector<std::uint8_t> interior = find_interior(graph, status);
  const double ratio = reference.site_wide("seed_ratio", [&] {
    std::vector<float> ratios(reference.size());
    parallel_for(ratios.size(), [&](std::size_t i) {
      ratios[i] = interior[i] != 0 ? std::abs(displacement[i]) / lod95[i] : kUnknown;
    });
    const std::span<const float> systematic = reference.columns.get_or_empty(keys::kSystematic);
    const double correlated_share =
        systematic.empty()
            ? 0
            : std::fmax(0, std::pow(kSigmasAt95 * median(sample_of(systematic)) / median(sample_of(lod95)), 2));
    return seed_ratio(std::move(ratios), std::min(1.0, correlated_share), options.false_alarm_chance,
                      reference.site.weight);
  });
  // One point alone may have been fitted to the wrong sheet. A change shows in its neighbours too.
  constexpr int kFewestTogether = 5;
  std::vector<std::uint8_t> seeds(reference.size());
  parallel_for(seeds.size(), [&](Index i) { seeds[i] = exceeds(i, ratio) ? 1 : 0; });
  clear_seeds_on_creases(survey, graph, !options.on_creases, seeds);
  const FlaggedPoints risen(reference.size(), [&](Index i) { return displacement[i] > 0 && seeds[i] != 0; });
  const FlaggedPoints sunk(reference.size(), [&](Index i) { return displacement[i] < 0 && seeds[i] != 0; });
  // Ground that moved by less than the tolerance vouches for nothing: it would turn a crease's errors into regions.
  const auto matters = [&](Index i) { return exceeds(i, 1) && std::abs(displacement[i]) >= survey.tolerance; };
  std::vector<std::uint8_t> significant(reference.size());
  parallel_for(significant.size(), [&](std::size_t point) {
    const auto i = static_cast<Index>(point);
    if (interior[i] == 0 || seeds[i] == 0 || !matters(i)) return;
    significant[i] =
        (displacement[i] > 0 ? risen : sunk).count_around(graph.batch_with(i), i % kLeafSize) >= kFewestTogether ? 1
                                                                                                                 : 0;
  });

  // Only the points between the two levels need a path to a seed, and most of a large change is seeds.
  const std::vector<Index> between =
      indices_where(reference.size(), [&](Index i) { return significant[i] == 0 && matters(i); });
  const auto same_way = [&](Index i, Index j) { return displacement[i] * displacement[j] > 0; };
  std::vector<std::uint8_t> beside_seed(between.size(), 0);
  parallel_for(between.size(), [&](std::size_t k) {
    graph.for_each(between[k],
                   [&](Index j) { beside_seed[k] |= significant[j] != 0 && same_way(between[k], j) ? 1 : 0; });
  });
  const auto flood = [&](const auto& starts_at) {
    std::vector<Index> reached = gather<Index>(between, indices_where(between.size(), starts_at));
    for (const Index i : reached) significant[i] = 1;
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const Index i = reached[next];
      graph.for_each(i, [&](Index j) {
        if (significant[j] != 0 || !matters(j) || !same_way(i, j)) return;
        significant[j] = 1;
        reached.push_back(j);
      });
    }
    return reached;
  };
  flood([&](Index k) { return beside_seed[k] != 0; });
  parallel_for(status.size(), [&](std::size_t i) {
    if (significant[i] != 0) status[i] = kChanged;
  });
  if (const Roles roles(reference); roles.has_halo()) {
    const std::span<std::uint8_t> unseeded = reference.columns.add(keys::kUnseeded, reference.size());
    const auto in_halo = [&](Index k) { return significant[between[k]] == 0 && roles[between[k]] == kHalo; };
    for (const Index i : flood(in_halo)) unseeded[i] = 1;
  }
  findings.record("seed_ratio", ratio);

  const std::vector<Index> held_out = measured_stable_ground(reference, true);
  findings.record("self_check/points", static_cast<double>(held_out.size()));
  if (held_out.empty()) return;
  const auto share = [&](const auto& test) {
    return static_cast<double>(std::ranges::count_if(held_out, test)) / static_cast<double>(held_out.size());
  };
  const double beyond_lod = share([&](Index i) { return exceeds(i, 1); });
  const double false_alarms = share([&](Index i) { return status[i] == kChanged; });
  findings.record("self_check/beyond_lod95", beyond_lod);
  findings.record("self_check/false_alarm_rate", false_alarms);
  findings.notes.push_back(
      fmt::format("Self-check on stable ground left out of the fit: {:.2f} % false alarms, {:.1f} % beyond lod95.",
                  100 * false_alarms, 100 * beyond_lod));
}

}  // namespace stillpoint
