#include "surface_pairs.hpp"

#include <algorithm>
#include <numeric>

#include "far_areas.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/search/cylinders.hpp"

namespace stillpoint {
namespace {

/// A ray has met a surface where this many points are close by. One or two could be strays.
constexpr Index kSurfacePoints = 4;
/// Reference points that go through all steps together, while their part of both trees is in the cache.
constexpr std::size_t kBlock = 2048;

/// Finds the current surface for one block of reference points.
class CounterpartSearch {
 public:
  CounterpartSearch(const SurfacePairs& pairs, const Epoch& current, int count, float max_depth)
      : pairs_(pairs), reference_(pairs.reference), current_(current), count_(count), max_depth_(max_depth) {}

  /// Their heights are from the reference points, and NaN where there is none.
  std::vector<SurfaceFit> run(Index begin, Index end) {
    first_ = begin;
    found_.resize(end - begin);
    std::vector<Index> open;
    for (Index i = begin; i < end; ++i) {
      if (pairs_.own[i].exists()) open.push_back(i);
    }
    fit_below_nearest(open);
    // A fit that only bridges a gap in the points may be bridging a small pit, or the ground under a stone.
    std::erase_if(open, [&](Index i) { return !std::isnan(found(i).height) && !bridges(i, found(i)); });
    open = in_line_with_current(open, 1, kSurfacePoints);
    for (const float way : {1.0F, -1.0F}) search_along(open, way);
    return std::move(found_);
  }

 private:
  SurfaceFit& found(Index i) { return found_[i - first_]; }
  [[nodiscard]] bool bridges(Index i, const SurfaceFit& fit) const { return fit.gap > 0.6F * pairs_.reach(i); }

  [[nodiscard]] float widest_reach(std::span<const Index> points) const {
    float widest = 0;
    for (const Index i : points) widest = std::max(widest, pairs_.reach(i));
    return widest;
  }

  /// Fits around the given heights above the points. The results' heights are from the points.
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
      constexpr float kSteepest = 0.2F;
      // Scattered strays can pass for a sheet too, but for one that is both sparse and thick.
      const bool dense =
          fits[k].area_per_point() < 5 * pairs_.sparseness * pairs_.sparseness * pairs_.own[i].area_per_point ||
          (fits[k].count > 0.9F * static_cast<float>(count_) &&
           fits[k].sigma < std::max(0.03F * fits[k].radius, 3 * std::sqrt(pairs_.own[i].noise_variance)));
      const bool local = fits[k].radius < 4 * pairs_.reach(i);
      if (!fits[k].covers_query() || !dense || !local || fits[k].normal.dot(reference_.normals[i]) < kSteepest)
        fits[k] = {};
    });
  }

  /// The points along whose normal at least `fewest` current points lie, within that many of their reaches.
  /// Where the scans do not overlap, this spares the searches for what is nearest, which are slow from afar.
  [[nodiscard]] std::vector<Index> in_line_with_current(std::span<const Index> points, float reaches,
                                                        Index fewest) const {
    const float widest = reaches * widest_reach(points);
    const std::vector<CylinderContent> contents =
        project_cylinders(current_.tree(), gather(reference_.points(), points),
                          gather<Point>(reference_.normals, points), {widest, max_depth_ + widest});
    return gather(points, indices_where(points.size(), [&](Index k) { return contents[k].count >= fewest; }));
  }

  /// Where to start each fit: at the point, or at the height of the nearest current point if that is far off and about
  /// on the normal. NaN if it is not. One point speaks for its whole leaf if the current scan lies right there.
  [[nodiscard]] std::vector<float> starting_heights(std::span<const Index> points) const {
    const LeafProbes probes(points);
    const std::vector<Nearest> by_leaf =
        find_nearest(current_.tree(), gather(reference_.points(), probes.points), widest_reach(probes.points));
    std::vector<float> heights(found_.size(), kUnknown);
    std::vector<Index> apart;
    for (std::size_t k = 0; k < points.size(); ++k) {
      const float near = 0.6F * pairs_.reach(points[k]);
      if (by_leaf[probes.probe_of[k]].squared_distance < near * near) {
        heights[points[k] - first_] = 0;
      } else {
        apart.push_back(points[k]);
      }
    }
    apart = in_line_with_current(apart, 4, 1);
    const std::vector<Nearest> nearest = find_nearest(current_.tree(), gather(reference_.points(), apart), max_depth_);
    for (std::size_t k = 0; k < apart.size(); ++k) {
      const Index i = apart[k];
      if (nearest[k].index == kNoIndex) continue;
      const Point offset = current_.points()[nearest[k].index] - reference_.points()[i];
      const float height = offset.dot(reference_.normals[i]);
      if (offset.cross(reference_.normals[i]).norm() < 4 * pairs_.reach(i))
        heights[i - first_] = std::abs(height) > pairs_.radius[i] ? height : 0;
    }
    return heights;
  }

  /// The usual case: the nearest current point lies about on the normal.
  void fit_below_nearest(std::vector<Index> points) {
    const std::vector<float> starts = starting_heights(points);
    std::erase_if(points, [&](Index i) { return std::isnan(starts[i - first_]); });
    std::vector<float> heights(points.size());
    std::ranges::transform(points, heights.begin(), [&](Index i) { return starts[i - first_]; });
    std::vector<SurfaceFit> fits = fit_at(points, heights);
    settle(points, heights, fits);
    for (std::size_t k = 0; k < points.size(); ++k) found(points[k]) = fits[k];

    const std::vector<Index> far =
        indices_where(points.size(), [&](Index k) { return pairs_.is_far(points[k], Sheet::of(fits[k], 0)); });
    const std::vector<std::uint8_t> known = is_known_surface(gather<Index>(points, far), gather<SurfaceFit>(fits, far));
    for (std::size_t k = 0; k < far.size(); ++k) {
      if (known[k] != 0) found(points[far[k]]) = {};
    }
  }

  /// Whether the reference has a surface of its own there, which the current scan then merely shows again.
  [[nodiscard]] std::vector<std::uint8_t> is_known_surface(std::span<const Index> points,
                                                           std::span<const SurfaceFit> fits) const {
    std::vector<Point> feet(points.size());
    for (std::size_t k = 0; k < points.size(); ++k) feet[k] = pairs_.along(points[k], fits[k].height);
    // From afar, a search without a bound would be slow, and nothing beyond this counts.
    const std::vector<Nearest> nearest = find_nearest(reference_.tree(), feet, 2 * widest_reach(points));
    std::vector<std::uint8_t> known(points.size());
    parallel_for(points.size(), [&](std::size_t k) {
      const Index j = nearest[k].index;
      if (j == kNoIndex) return;
      const Point offset = feet[k] - reference_.points()[j];
      const Point& normal = reference_.normals[j];
      known[k] = offset.norm() < pairs_.radius[j] && std::abs(normal.dot(fits[k].normal)) > 0.7F &&
                 std::abs(offset.dot(normal)) <
                     std::min(0.3F * std::abs(fits[k].height), 0.3F * pairs_.radius[j] + 3 * fits[k].sigma);
    });
    return known;
  }

  /// Advances each ray to the next surface, in steps as long as the free space around it. NaN if there is none.
  void march(std::span<const Index> points, std::span<float> heights, float way) const {
    BatchSearch search(current_.tree());
    std::vector<Index> rays(points.size());
    std::iota(rays.begin(), rays.end(), 0);
    constexpr int kMostSteps = 64;
    for (int step = 0; step < kMostSteps && !rays.empty(); ++step) {
      for (std::size_t first = 0; first < rays.size(); first += kLeafSize) {
        const std::span<Index> batch =
            std::span(rays).subspan(first, std::min<std::size_t>(kLeafSize, rays.size() - first));
        std::array<Point, kLeafSize> queries;
        for (std::size_t lane = 0; lane < batch.size(); ++lane)
          queries[lane] = pairs_.along(points[batch[lane]], heights[batch[lane]]);
        search.find({queries.data(), batch.size()}, {kSurfacePoints, max_depth_});
        for (Index lane = 0; Index& ray : batch) {
          const float free = std::sqrt(search.squared_distance(lane++, kSurfacePoints - 1));
          const float near = pairs_.reach(points[ray]);
          if (free >= near) heights[ray] += way * (free - near / 2);
          if (std::abs(heights[ray]) > max_depth_) heights[ray] = kUnknown;
          if (free < near || std::isnan(heights[ray])) ray = kNoIndex;
        }
      }
      std::erase(rays, kNoIndex);
    }
    for (const Index ray : rays) heights[ray] = kUnknown;
  }

  void search_along(std::vector<Index> points, float way) {
    std::vector<float> heights(points.size());
    for (std::size_t k = 0; k < points.size(); ++k) heights[k] = way * pairs_.reach(points[k]);
    // A ray may graze a scar's wall, or meet a bush, before it gets to a surface.
    constexpr int kMostTries = 4;
    for (int attempt = 0; attempt < kMostTries && !points.empty(); ++attempt) {
      const auto keep = [&](const auto& passes) {
        const std::vector<Index> kept = indices_where(points.size(), passes);
        points = gather<Index>(points, kept);
        heights = gather<float>(heights, kept);
      };
      march(points, heights, way);
      keep([&](Index k) { return !std::isnan(heights[k]); });
      std::vector<SurfaceFit> fits = fit_at(points, heights);
      settle(points, heights, fits);

      const std::vector<Index> met = indices_where(points.size(), [&](Index k) { return !std::isnan(fits[k].height); });
      const std::vector<std::uint8_t> known =
          is_known_surface(gather<Index>(points, met), gather<SurfaceFit>(fits, met));
      for (std::size_t n = 0; n < met.size(); ++n) {
        SurfaceFit& best = found(points[met[n]]);
        const SurfaceFit& fit = fits[met[n]];
        const bool better =
            bridges(points[met[n]], best) ? fit.gap < 0.7F * best.gap : !(std::abs(best.height) < std::abs(fit.height));
        if (known[n] == 0 && better) best = fit;
      }
      for (std::size_t k = 0; k < points.size(); ++k) heights[k] += way * 2 * pairs_.reach(points[k]);
      keep([&](Index k) { return std::isnan(fits[k].height); });
    }
  }

  const SurfacePairs& pairs_;
  const Epoch& reference_;
  const Epoch& current_;
  int count_;
  float max_depth_;
  Index first_ = 0;
  std::vector<SurfaceFit> found_;
};

}  // namespace

SurfacePairs pair_surfaces(Survey& survey, int count, float max_depth) {
  Epoch& reference = survey.reference;
  const Index size = reference.size();
  SurfacePairs pairs{reference,
                     static_cast<float>(std::max(1.0, survey.current.scale().spacing / reference.scale().spacing)),
                     std::vector<Sheet>(size), std::vector<float>(size), std::vector<Sheet>(size)};
  const float floor = reference.resolution();
  for_each_own_fit(reference, count, [&](Index i, const SurfaceFit& fit) {
    pairs.radius[i] = fit.radius;
    if (fit.covers_query()) pairs.own[i] = Sheet::of(fit, floor);
  });

  std::vector<std::vector<FarPoint>> far(size / kBlock + 1);
  parallel_blocks(size, kBlock, [&](Index begin, Index end) {
    const std::vector<SurfaceFit> fits = CounterpartSearch(pairs, survey.current, count, max_depth).run(begin, end);
    for (Index i = begin; i < end; ++i) {
      const SurfaceFit& fit = fits[i - begin];
      if (!(std::abs(fit.height) <= max_depth)) continue;
      pairs.found[i] = Sheet::of(fit, floor);
      if (pairs.is_far(i, pairs.found[i])) far[begin / kBlock].push_back({i, fit.normal});
    }
  });
  drop_unrelated(pairs, concatenated(std::move(far)), survey.current, reference.neighbours(count));
  return pairs;
}

}  // namespace stillpoint
