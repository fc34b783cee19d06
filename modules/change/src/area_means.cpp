#include "area_means.hpp"

#include <algorithm>

#include <boost/math/distributions/students_t.hpp>
#include <fmt/format.h>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::decision;

/// The areas, in cells of some 80 points.
constexpr std::array kCellsPerArea{4, 32};
constexpr std::size_t kFewestStableAreas = 30;

struct Sums {
  float points = 0;
  float scores = 0;
  float systematic_shares = 0;
  float unexplained_shares = 0;
  float stable = 0;
  float displacements = 0;

  void operator+=(const Sums& other) {
    points += other.points;
    scores += other.scores;
    systematic_shares += other.systematic_shares;
    unexplained_shares += other.unexplained_shares;
    stable += other.stable;
    displacements += other.displacements;
  }
  [[nodiscard]] float mean() const { return scores / points; }
  /// Of the mean, if the systematic errors all go one way.
  [[nodiscard]] float variance() const { return (systematic_shares + kPointsPerValue) / points; }
  [[nodiscard]] float unexplained_share() const { return unexplained_shares / (systematic_shares + kPointsPerValue); }
};

/// The points whose score is the lowest around. Noise scatters those evenly, and they depend on neither the axes, nor
/// the unit, nor the part of the site that is at hand.
std::vector<Index> cell_centres(Epoch& reference, std::span<const float> scores) {
  const NeighbourGraph& graph = reference.neighbours(kDefaultNeighbours);
  return indices_where(reference.size(), [&](Index i) {
    // Most points fail on the next one in their leaf, which is nearly always a neighbour.
    const NeighbourBatch batch = graph.batch_with(i);
    bool is_lowest = !std::isnan(scores[i]);
    for (auto link = batch.links.begin(); is_lowest && link != batch.links.end(); ++link) {
      for (unsigned bits = link->members[i % kLeafSize]; is_lowest && bits != 0; bits &= bits - 1)
        is_lowest = !(scores[link->leaf * kLeafSize + std::countr_zero(bits)] < scores[i]);
    }
    return is_lowest;
  });
}

}  // namespace

ChanceLimits::ChanceLimits(double chance, double tries) {
  for (std::size_t k = 0; k < by_share_.size(); ++k) {
    // Welch's rule combines the two kinds of error, and Bonferroni's bound the tries.
    const double share = static_cast<double>(k) / (by_share_.size() - 1);
    const boost::math::students_t errors(
        1 / (std::pow(1 - share, 2) / kFreedomOfNoise + std::pow(share, 2) / kFreedomOfSystematic));
    const double limit = quantile(complement(errors, chance / std::max(1.0, tries) / 2)) / quantile(errors, 0.975);
    by_share_[k] = static_cast<float>(kSigmasAt95 * std::max({1.0, limit}));
    if (k > 0) by_share_[k] = std::max(by_share_[k], by_share_[k - 1]);
  }
}

float ChanceLimits::sigmas(float unexplained_share) const {
  const float place = std::fmin(std::fmax(unexplained_share, 0.0F), 0.999F) * (by_share_.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(by_share_[below], by_share_[below + 1], place - static_cast<float>(below));
}

AreaMeans::AreaMeans(Epoch& reference, std::span<const float> scores, std::span<const ErrorShares> shares,
                     double chance, double tolerance)
    : cell_of_(reference.size(), kNoIndex) {
  const KdTree centres(gather(reference.points(), cell_centres(reference, scores)));
  const std::vector<Index> members =
      indices_where(centres.size() > 0 ? scores.size() : 0, [&](Index i) { return !std::isnan(scores[i]); });
  const std::vector<Nearest> nearest = find_nearest(centres, gather(reference.points(), members));
  const std::span<const std::uint8_t> stable = reference.columns.get_or_empty(keys::kStable);
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  std::vector<Sums> cells(centres.size());
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Index i = members[k];
    cell_of_[i] = nearest[k].index;
    cells[cell_of_[i]] += {1,
                           std::clamp(scores[i], -kMostScore, kMostScore),
                           shares[i].systematic,
                           shares[i].unexplained,
                           stable.empty() ? 0.0F : static_cast<float>(stable[i]),
                           displacement[i]};
  }

  const std::vector<NeighbourGraph> graphs = NeighbourGraph::build(centres, kCellsPerArea);
  std::array<std::vector<Sums>, kCellsPerArea.size()> areas;
  verdicts_.assign(cells.size(), 0);
  margins_.assign(areas.size(), std::vector<Margin>(cells.size()));
  for (std::size_t size = 0; size < areas.size(); ++size) {
    areas[size].resize(cells.size());
    parallel_for(cells.size(),
                 [&](Index c) { graphs[size].for_each(c, [&](Index other) { areas[size][c] += cells[other]; }); });
    const std::vector<double> figures = reference.site_wide_list(fmt::format("areas_{}", size), [&] {
      std::vector<float> ratios;
      for (const Sums& area : areas[size]) {
        if (area.stable > 0.8F * area.points) ratios.push_back(std::abs(area.mean()) / std::sqrt(area.variance()));
      }
      // By the median, since a faint change passes for stable ground.
      const bool is_known = ratios.size() >= kFewestStableAreas * kCellsPerArea[size] / 4;
      return std::vector{is_known ? std::max(kLeastCoherence, kSigmaPerMad * median(ratios)) : 1,
                         reference.site.weight * static_cast<double>(cells.size()) / kCellsPerArea[size]};
    });
    const auto coherence = static_cast<float>(coherence_.emplace_back(figures[0]));
    const ChanceLimits limits(chance,
                              4 * figures[1]);  // The areas overlap, so there are more tries than fit side by side.
    parallel_for(cells.size(), [&](Index c) {
      const Sums& area = areas[size][c];
      // An instrument's error may be smooth, and largest on ground that did not count as stable because of it. As far
      // as the error may be of that kind, a mean proves no more than a neighbourhood does.
      const float if_smooth = kFarBeyond * static_cast<float>(kSigmasAt95) * area.unexplained_shares / area.points;
      const float limit = std::max(
          {kLeastMean, if_smooth, coherence * std::sqrt(area.variance()) * limits.sigmas(area.unexplained_share())});
      margins_[size][c] = {area.points, limit + std::abs(area.mean())};
      // A wide area reaches beyond the edge of a change. The cell itself must have moved too.
      const int way = area.mean() > 0 ? 1 : -1;
      const bool has_moved =
          way * cells[c].mean() > limit / 2 && way * cells[c].displacements >= tolerance * cells[c].points;
      if (way * area.mean() > limit && has_moved) verdicts_[c] = static_cast<std::int8_t>(way);
    });
  }
}

float AreaMeans::least_detectable(Index point, int spot) const {
  float least = kUnbounded;
  if (cell_of_[point] == kNoIndex) return least;
  for (const std::vector<Margin>& of_size : margins_) {
    // The area is not centred on the spot, and the fits blur the spot's edge, so only half of it counts.
    const Margin& margin = of_size[cell_of_[point]];
    least = std::min(least, margin.scores * std::max(1.0F, 2 * margin.points / static_cast<float>(spot)));
  }
  return least;
}

}  // namespace stillpoint
