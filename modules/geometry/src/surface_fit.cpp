#include "stillpoint/geometry/surface_fit.hpp"

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/stage/constants.hpp"
#include "surface_fit_kernel.hpp"

namespace stillpoint {
namespace {

/// Hands the neighbours of each batch of queries to a visitor.
using Batches = std::function<void(const BatchVisitor&)>;

std::vector<SurfaceFit> fit_and_grow(const KdTree& tree, std::span<const Point> queries,
                                     std::span<const Point> directions, int count, const Batches& batches) {
  std::vector<SurfaceFit> fits(queries.size());
  std::vector<std::uint8_t> wants_more(queries.size(), 0);
  batches([&](const NeighbourBatch& batch) {
    std::array<FitAttempt, kLeafSize> attempts;
    fit_batch(tree, batch, &queries[batch.first_query], &directions[batch.first_query], attempts.data());
    for (Index lane = 0; lane < batch.queries; ++lane) {
      const Index i = batch.first_query + lane;
      if (directions[i].hasNaN()) continue;
      fits[i] = attempts[lane].fit;
      wants_more[i] = attempts[lane].wants_more_points ? 1 : 0;
    }
  });
  if (3 * count > kMostNeighbours || static_cast<Index>(count) >= tree.size()) return fits;

  const std::vector<Index> open = indices_where(queries.size(), [&](Index i) { return wants_more[i] != 0; });
  if (open.empty()) return fits;
  const std::vector<SurfaceFit> wider = fit_surfaces(tree, gather(queries, open), gather(directions, open), 3 * count);
  for (std::size_t k = 0; k < open.size(); ++k) fits[open[k]] = wider[k];
  return fits;
}

}  // namespace

std::vector<SurfaceFit> fit_surfaces(const KdTree& tree, std::span<const Point> queries,
                                     std::span<const Point> directions, int count) {
  return fit_and_grow(tree, queries, directions, count, [&](const BatchVisitor& visit) {
    search_batches(tree, queries, Neighbourhood::nearest(count), visit);
  });
}

std::vector<SurfaceFit> fit_free_surfaces(const KdTree& tree, std::span<const Point> queries, int count) {
  // One search serves the normal and the fit, except on scan lines.
  std::vector<Point> normals(queries.size());
  const auto set_normal = [&](Index i, const Shape& shape) {
    normals[i] = shape.spans_plane() ? shape.normal : Point::Constant(kUnknown);
  };
  std::vector<std::uint8_t> narrow(queries.size());
  std::vector<SurfaceFit> fits = fit_and_grow(tree, queries, normals, count, [&](const BatchVisitor& fit) {
    search_batches(tree, queries, Neighbourhood::nearest(count), [&](const NeighbourBatch& batch) {
      for_each_shape(tree, queries, batch, [&](Index i, const Shape& shape) {
        narrow[i] = shape.is_narrow() ? 1 : 0;
        set_normal(i, shape.is_narrow() ? Shape{.variances = Point::Zero()} : shape);
      });
      fit(batch);
    });
  });
  const std::vector<Index> on_lines = indices_where(queries.size(), [&](Index i) { return narrow[i] != 0; });
  const std::vector<Point> places = gather(queries, on_lines);
  for_each_planar_shape(tree, places, 2 * count, kMostNeighbours,
                        [&](Index k, const Shape& shape) { set_normal(on_lines[k], shape); });
  const std::vector<SurfaceFit> refits = fit_surfaces(tree, places, gather<Point>(normals, on_lines), count);
  for (std::size_t k = 0; k < on_lines.size(); ++k) fits[on_lines[k]] = refits[k];
  return fits;
}

int suitable_fit_count(Epoch& epoch) {
  constexpr int kFewer = 12;
  const std::vector<Index> sample = even_sample(epoch.size(), 512);
  const std::vector<Point> queries = gather(epoch.points(), sample);
  const std::vector<Point> directions = gather(ensure_normals(epoch), sample);
  const auto deviation = [&](int count) {
    std::vector<float> sigmas;
    for (const SurfaceFit& fit : fit_surfaces(epoch.tree(), queries, directions, count)) sigmas.push_back(fit.sigma);
    return quantile(std::move(sigmas), 0.75) + 0.02 * epoch.scale().spacing;
  };
  return deviation(kDefaultNeighbours) > method::distance::kShapeLimitsFit * deviation(kFewer) ? kFewer
                                                                                               : kDefaultNeighbours;
}

void for_each_own_fit(Epoch& epoch, int count, const std::function<void(Index, const SurfaceFit&)>& visit) {
  const std::span<const Point> normals = ensure_normals(epoch);
  const NeighbourGraph& graph = epoch.neighbours(count);
  parallel_blocks(epoch.size(), 4 * kBatchesPerTask * kLeafSize, [&](Index begin, Index end) {
    const auto batches = [&](const BatchVisitor& fit) {
      for (Index first = begin; first < end; first += kLeafSize) {
        NeighbourBatch batch = graph.batch_with(first);
        batch.first_query -= begin;
        fit(batch);
      }
    };
    const std::vector<SurfaceFit> fits =
        fit_and_grow(epoch.tree(), epoch.points().subspan(begin, end - begin), normals.subspan(begin), count, batches);
    for (Index i = begin; i < end; ++i) visit(i, fits[i - begin]);
  });
}

}  // namespace stillpoint
