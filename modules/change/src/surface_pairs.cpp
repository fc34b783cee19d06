#include "surface_pairs.hpp"

#include <algorithm>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::distance;

/// Reference points that go through all steps together, while their part of both trees is in the cache.
constexpr std::size_t kBlock = 2048;

float widest_reach(const SurfacePairs& pairs, std::span<const Index> points) {
  float widest = 0;
  for (const Index i : points) widest = std::max(widest, pairs.reach(i));
  return widest;
}

/// Finds the current surface near the points of one block.
class CounterpartSearch {
 public:
  CounterpartSearch(const SurfacePairs& pairs, const Epoch& current, int count)
      : pairs_(pairs), reference_(pairs.reference), current_(current), count_(count) {}

  /// Fits around the given heights above the points. What does not cover its place gets no height.
  [[nodiscard]] std::vector<SurfaceFit> fit_around(std::span<const Index> points,
                                                   std::span<const float> heights) const {
    std::vector<SurfaceFit> fits = fit_at(points, heights);
    settle(points, heights, fits);
    return fits;
  }

  /// Gives `found` the surface that the nearest current point lies on, for each of the points that has one near.
  void find_near(std::span<const Index> all, float max_depth, std::span<Sheet> found) const {
    const std::vector<float> starts = starting_heights(all);
    const std::vector<Index> started = indices_where(all.size(), [&](Index k) { return !std::isnan(starts[k]); });
    const std::vector<Index> points = gather(all, started);
    std::vector<SurfaceFit> fits = fit_around(points, gather<float>(starts, started));

    const std::vector<Index> far =
        indices_where(points.size(), [&](Index k) { return pairs_.is_far(points[k], Sheet::of(fits[k], 0)); });
    const std::vector<std::uint8_t> known = is_known_surface(gather<Index>(points, far), gather<SurfaceFit>(fits, far));
    for (std::size_t n = 0; n < far.size(); ++n) {
      SurfaceFit& fit = fits[far[n]];
      if (known[n] != 0 || std::abs(fit.height) > kNear * pairs_.reach(points[far[n]])) fit = {};
    }
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (std::abs(fits[k].height) <= max_depth) found[points[k]] = Sheet::of(fits[k], reference_.resolution());
    }
  }

 private:
  /// The results' heights are from the points.
  [[nodiscard]] std::vector<SurfaceFit> fit_at(std::span<const Index> points, std::span<const float> heights) const {
    std::vector<Point> queries(points.size());
    parallel_for(points.size(), [&](std::size_t k) { queries[k] = pairs_.along(points[k], heights[k]); });
    std::vector<SurfaceFit> fits =
        fit_surfaces(current_.tree(), queries, gather<Point>(reference_.normals, points), count_);
    for (std::size_t k = 0; k < fits.size(); ++k) fits[k].height += heights[k];
    return fits;
  }

  /// The points nearest to a query off a sloping surface lie beside the normal's foot. So a fit that lands far from its
  /// query is made again where it landed. What then does not cover its place gets no height.
  void settle(std::span<const Index> points, std::span<const float> heights, std::span<SurfaceFit> fits) const {
    const std::vector<Index> again = indices_where(fits.size(), [&](Index k) {
      const float step = std::abs(fits[k].height - heights[k]);
      return step > 0.5F * fits[k].radius && fits[k].leverage < 100 && step < 50 * fits[k].radius;
    });
    std::vector<float> landed(again.size());
    for (std::size_t n = 0; n < again.size(); ++n) landed[n] = fits[again[n]].height;
    const std::vector<SurfaceFit> refits = fit_at(gather(points, again), landed);
    for (std::size_t n = 0; n < again.size(); ++n) {
      fits[again[n]] = std::abs(refits[n].height - landed[n]) < refits[n].radius ? refits[n] : SurfaceFit{};
    }
    parallel_for(fits.size(), [&](std::size_t k) {
      const Index i = points[k];
      // Scattered strays can pass for a sheet too, but for one that is both sparse and thick.
      const bool dense =
          fits[k].area_per_point() <
              kSparsestSheet * pairs_.sparseness * pairs_.sparseness * pairs_.own[i].area_per_point ||
          (fits[k].count > 0.9F * static_cast<float>(count_) &&
           fits[k].sigma < std::max(0.03F * fits[k].radius, 3 * std::sqrt(pairs_.own[i].noise_variance)));
      const bool local = fits[k].radius < 4 * pairs_.reach(i);
      if (!fits[k].covers_query() || !dense || !local || fits[k].normal.dot(reference_.normals[i]) < kGrazing)
        fits[k] = {};
    });
  }

  /// Where to start each fit: at the point, or at the height of the nearest current point if that is off the surface.
  /// NaN if none is near. One point speaks for its whole leaf if the current scan lies right there.
  [[nodiscard]] std::vector<float> starting_heights(std::span<const Index> points) const {
    const LeafProbes probes(points);
    const std::vector<Nearest> by_leaf = pairs_.nearest_to(current_, probes.points, 1);
    std::vector<float> heights(points.size(), 0);
    const std::vector<Index> apart = indices_where(points.size(), [&](Index k) {
      return !(std::sqrt(by_leaf[probes.probe_of[k]].squared_distance) < pairs_.widest_gap(points[k]));
    });
    const std::vector<Nearest> nearest = pairs_.nearest_to(current_, gather(points, apart), 2 * kNear);
    for (std::size_t n = 0; n < apart.size(); ++n) {
      const Index i = points[apart[n]];
      heights[apart[n]] = kUnknown;
      if (nearest[n].index == kNoIndex) continue;
      const float height = (current_.points()[nearest[n].index] - reference_.points()[i]).dot(reference_.normals[i]);
      if (std::abs(height) < kNear * pairs_.reach(i))
        heights[apart[n]] = std::abs(height) > pairs_.radius[i] ? height : 0;
    }
    return heights;
  }

  /// Whether the reference has a surface of its own there, which the current scan then merely shows again.
  [[nodiscard]] std::vector<std::uint8_t> is_known_surface(std::span<const Index> points,
                                                           std::span<const SurfaceFit> fits) const {
    std::vector<Point> feet(points.size());
    for (std::size_t k = 0; k < points.size(); ++k) feet[k] = pairs_.along(points[k], fits[k].height);
    // From afar, a search without a bound would be slow, and nothing beyond this counts.
    const std::vector<Nearest> nearest = find_nearest(reference_.tree(), feet, 2 * widest_reach(pairs_, points));
    std::vector<std::uint8_t> known(points.size());
    parallel_for(points.size(), [&](std::size_t k) {
      const Index j = nearest[k].index;
      if (j == kNoIndex) return;
      const Point offset = feet[k] - reference_.points()[j];
      const Point& normal = reference_.normals[j];
      known[k] = offset.norm() < pairs_.radius[j] && std::abs(normal.dot(fits[k].normal)) > kSameFace &&
                 std::abs(offset.dot(normal)) <
                     std::min(0.3F * std::abs(fits[k].height), 0.3F * pairs_.radius[j] + 3 * fits[k].sigma);
    });
    return known;
  }

  const SurfacePairs& pairs_;
  const Epoch& reference_;
  const Epoch& current_;
  int count_;
};

/// A fit starts from the nearest current point. Just inside a step, that is on the ground beside it, which would shrink
/// every scar by a spacing all round. So a point at a step gets the level whose points lie nearest to its normal.
void settle_steps(SurfacePairs& pairs, const NeighbourGraph& graph, const Epoch& current, int count) {
  const auto rise = [&](Index i) { return pairs.found[i].height - pairs.own[i].height; };
  const FlaggedPoints stepped(pairs.own.size(), [&](Index i) { return pairs.is_step(i, rise(i)); });
  std::vector<float> other_level(pairs.own.size(), kUnknown);
  graph.for_each_batch([&](const NeighbourBatch& batch) {
    if (!stepped.may_be_around(batch)) return;
    for (Index lane = 0, i = batch.first_query; lane < batch.queries; ++lane, ++i) {
      if (!pairs.is_loosely_covered(i)) continue;
      FewValues<kDefaultNeighbours> beyond;
      batch.for_each(lane, [&](Index j) {
        if (beyond.size() < kDefaultNeighbours && pairs.is_step(i, rise(j) - rise(i))) beyond.add(rise(j));
      });
      if (beyond.size() >= kFewestBeyondStep) other_level[i] = pairs.own[i].height + beyond.median();
    }
  });
  const std::vector<Index> points =
      indices_where(other_level.size(), [&](Index i) { return !std::isnan(other_level[i]); });
  const std::vector<Sheet> others = pairs.fit_around(current, points, gather<float>(other_level, points), count);
  parallel_for(points.size(), [&](std::size_t k) {
    Sheet& found = pairs.found[points[k]];
    if (pairs.is_step(points[k], others[k].height - found.height) && others[k].gap < found.gap) found = others[k];
  });
}

}  // namespace

std::vector<Nearest> SurfacePairs::nearest_to(const Epoch& current, std::span<const Index> points,
                                              float reaches) const {
  std::vector<Nearest> nearest(points.size());
  parallel_blocks(points.size(), kBatchesPerTask * kLeafSize, [&](std::size_t begin, std::size_t end) {
    const std::span<const Index> block = points.subspan(begin, end - begin);
    const std::vector<Nearest> found_here =
        find_nearest(current.tree(), gather(reference.points(), block), reaches * widest_reach(*this, block));
    for (std::size_t k = 0; k < block.size(); ++k) {
      const bool within =
          found_here[k].index != kNoIndex && std::sqrt(found_here[k].squared_distance) < reaches * reach(block[k]);
      nearest[begin + k] = within ? found_here[k] : Nearest{kNoIndex, kUnbounded};
    }
  });
  return nearest;
}

std::vector<Sheet> SurfacePairs::fit_around(const Epoch& current, std::span<const Index> points,
                                            std::span<const float> heights, int count) const {
  std::vector<Sheet> sheets(points.size());
  parallel_blocks(points.size(), kBlock, [&](std::size_t begin, std::size_t end) {
    const std::vector<SurfaceFit> fits =
        CounterpartSearch(*this, current, count)
            .fit_around(points.subspan(begin, end - begin), heights.subspan(begin, end - begin));
    for (std::size_t k = begin; k < end; ++k) sheets[k] = Sheet::of(fits[k - begin], reference.resolution());
  });
  return sheets;
}

SurfacePairs pair_surfaces(Survey& survey, int count, float max_depth) {
  Epoch& reference = survey.reference;
  const Index size = reference.size();
  SurfacePairs pairs{reference,
                     static_cast<float>(std::max(1.0, survey.current.scale().spacing / reference.scale().spacing)),
                     std::vector<Sheet>(size), std::vector<float>(size), std::vector<Sheet>(size)};
  const float floor = reference.resolution();
  for_each_own_fit(reference, count, [&](Index i, const SurfaceFit& fit) {
    pairs.radius[i] = std::isnan(fit.radius) ? static_cast<float>(reference.scale().spacing) : fit.radius;
    if (fit.covers_query()) pairs.own[i] = Sheet::of(fit, floor);
  });

  parallel_blocks(size, kBlock, [&](Index begin, Index end) {
    std::vector<Index> fitted;
    for (Index i = begin; i < end; ++i) {
      if (pairs.own[i].exists()) fitted.push_back(i);
    }
    CounterpartSearch(pairs, survey.current, count).find_near(fitted, max_depth, pairs.found);
  });
  settle_steps(pairs, reference.neighbours(kDefaultNeighbours), survey.current, count);
  return pairs;
}

}  // namespace stillpoint
