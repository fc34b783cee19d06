#include <algorithm>
#include <cmath>

#include "stillpoint/change/multiscale.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

struct Limits {
  float threshold;
  float lod95;
};

/// Points that share their limits.
struct Zones {
  std::vector<Limits> limits;
  std::vector<Index> zone_of_point;
};

using LimitsOf = std::function<Limits(std::span<const float> scores, std::span<const float> displacements)>;

/// Overlapping balls, centred about half a radius apart. A point takes the limits of the nearest centre.
Zones regional_zones(const Epoch& epoch, double radius, std::span<const float> score,
                     std::span<const float> displacement, const LimitsOf& limits_of) {
  const KdTree centres(gather(epoch.points(), one_per_voxel(epoch.points(), radius / 2)));
  Zones zones{std::vector<Limits>(centres.size()), {}};
  search_batches(epoch.tree(), centres.points(), Neighbourhood::within(radius), [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries; ++lane) {
      std::vector<float> scores;
      std::vector<float> displacements;
      batch.for_each(lane, [&](Index i) {
        scores.push_back(score[i]);
        displacements.push_back(displacement[i]);
      });
      zones.limits[batch.first_query + lane] = limits_of(scores, displacements);
    }
  });
  for (const Nearest& centre : find_nearest(centres, epoch.points())) zones.zone_of_point.push_back(centre.index);
  return zones;
}

}  // namespace

Contract ThresholdStage::contract() const {
  return {{keys::kScore, keys::kDisplacement, keys::kStatus},
          {keys::kLod95, "threshold", keys::kCandidate},
          Reads{{options.zone_radius.value_or(0)}}};
}

void ThresholdStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const std::span<const float> score = reference.columns.get(keys::kScore);
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<std::uint8_t> status = reference.columns.edit(keys::kStatus);

  const bool by_score = options.rule == ThresholdOptions::Rule::kScore;
  const double floor = reference.resolution();
  const LimitsOf limits_of = [&](std::span<const float> scores, std::span<const float> displacements) -> Limits {
    const double sigma = std::max(robust_spread(displacements).sigma, floor);
    const RobustSpread spread = by_score ? robust_spread(scores) : RobustSpread{0, sigma};
    return {static_cast<float>(spread.median + options.sigmas * std::max(spread.sigma, floor)),  // Equation 11
            static_cast<float>(kSigmasAt95 * sigma)};
  };
  const auto global_zone = [&] {
    std::optional<Limits> own;
    const auto of_site = [&](const char* name, float Limits::* limit) {
      return static_cast<float>(
          reference.site_wide(name, [&] { return (own ? *own : own.emplace(limits_of(score, displacement))).*limit; }));
    };
    return Zones{{{of_site("threshold", &Limits::threshold), of_site("lod95", &Limits::lod95)}},
                 std::vector<Index>(score.size(), 0)};
  };
  const Zones zones = options.zone_radius ? regional_zones(reference, options.zone_radius->in(reference.scale()), score,
                                                           displacement, limits_of)
                                          : global_zone();

  const std::span<float> lod95 = reference.columns.add(keys::kLod95, score.size(), kUnknown);
  const std::span<float> threshold = reference.columns.add<float>("threshold", score.size(), kUnknown);
  const std::span<std::uint8_t> candidate = reference.columns.add(keys::kCandidate, score.size());
  parallel_for(score.size(), [&](std::size_t i) {
    if (!is_measured(status[i])) return;
    const Limits& limits = zones.limits[zones.zone_of_point[i]];
    threshold[i] = limits.threshold;
    lod95[i] = limits.lod95;
    candidate[i] = (by_score ? score[i] : std::abs(displacement[i])) > limits.threshold ? 1 : 0;
    status[i] = candidate[i] != 0 && std::abs(displacement[i]) >= survey.tolerance ? kChanged : kUnchanged;
  });
  findings.record("threshold", median({threshold.begin(), threshold.end()}));
  findings.record("zones", static_cast<double>(zones.limits.size()));
  findings.record("candidates", static_cast<double>(std::ranges::count(candidate, 1)));
}

}  // namespace stillpoint
