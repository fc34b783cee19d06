#include "stillpoint/geometry/surface_fit.hpp"

#include "stand_ins.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/stage/constants.hpp"
#include "surface_fit_kernel.hpp"

namespace stillpoint {
namespace {

/// Hands the neighbours of each batch of queries to a visitor.
using Batches = std::function<void(const BatchVisitor&)>;

/// Queries that go through all steps together, while their part of the tree is in the cache.
constexpr std::size_t kBlock = kBatchesPerTask * kLeafSize;

/// The same quadric at a place nearby, along that place's own direction.
FitAttempt read_nearby(FitAttempt wide, const Point& its_direction, const Point& offset, const Point& direction) {
  SurfaceFit& fit = wide.fit;
  const Eigen::Vector2f step(offset.dot(wide.axes[0]), offset.dot(wide.axes[1]));
  const Eigen::Vector2f slope =
      -Eigen::Vector2f(fit.normal.dot(wide.axes[0]), fit.normal.dot(wide.axes[1])) / fit.normal.dot(its_direction);
  const Eigen::Vector2f turn = Eigen::Matrix2f{{wide.bend[0], wide.bend[1]}, {wide.bend[1], wide.bend[2]}} * step;
  const float rise = fit.height + (slope + turn / 2).dot(step) - offset.dot(its_direction);
  fit.normal = (its_direction - (slope + turn).x() * wide.axes[0] - (slope + turn).y() * wide.axes[1]).normalized();
  fit.height = rise * fit.normal.dot(its_direction) / fit.normal.dot(direction);
  return wide;
}

Batches searching(const KdTree& tree, std::span<const Point> queries, int count) {
  return [&tree, queries, count](const BatchVisitor& visit) {
    search_batches(tree, queries, Neighbourhood::nearest(count), visit);
  };
}

std::vector<FitAttempt> fit_and_grow(const KdTree& tree, std::span<const Point> queries,
                                     std::span<const Point> directions, int count, const Batches& batches) {
  std::vector<FitAttempt> attempts(batch_count(queries.size()) * kLeafSize);
  batches([&](const NeighbourBatch& batch) {
    const Index first = batch.first_query;
    fit_batch(tree, batch, &queries[first], &directions[first], &attempts[first]);
    for (Index i = first; i < first + batch.queries; ++i) {
      if (directions[i].hasNaN()) attempts[i] = {};
    }
  });
  if (3 * count > kMostNeighbours || static_cast<Index>(count) >= tree.size()) return attempts;

  const std::vector<Index> open =
      indices_where(queries.size(), [&](Index i) { return attempts[i].is_on_line || attempts[i].is_in_noise; });
  if (open.empty()) return attempts;
  // In heavy noise, a wider fit holds just as well within the narrow one's radius of its query. Where only few fits of
  // the usual size are too thick, the cause is more likely an edge or a step, at which each point needs its own.
  const bool is_noise =
      count > kDefaultNeighbours || static_cast<double>(open.size()) > method::distance::kLeastInNoise * kBlock;
  const auto is_amid_noise = [&](Index i) {
    return is_noise && !attempts[i].is_on_line && attempts[i].fit.leverage < 2;
  };
  const StandIns stand_ins(open, [&](Index stand_in, Index i) {
    return (queries[i] - queries[stand_in]).squaredNorm() < std::pow(attempts[stand_in].fit.radius, 2.0F) &&
           directions[i].dot(directions[stand_in]) > method::distance::kSharesFit && is_amid_noise(i) &&
           is_amid_noise(stand_in);
  });
  const std::vector<Point> places = gather(queries, stand_ins.searched);
  const std::vector<FitAttempt> wider =
      fit_and_grow(tree, places, gather(directions, stand_ins.searched), 3 * count, searching(tree, places, 3 * count));
  for (std::size_t k = 0; k < open.size(); ++k) {
    const Index i = open[k];
    const Index stand_in = stand_ins.searched[stand_ins.stand_in_of[k]];
    const float gap = attempts[i].fit.gap;
    attempts[i] = wider[stand_ins.stand_in_of[k]];
    if (stand_in == i) continue;
    attempts[i] = read_nearby(attempts[i], directions[stand_in], queries[i] - queries[stand_in], directions[i]);
    attempts[i].fit.gap = gap;
  }
  return attempts;
}

/// Calls fit_block(begin, size) for each block of the queries.
template <class FitBlock>
std::vector<SurfaceFit> fit_in_blocks(std::size_t queries, const FitBlock& fit_block) {
  std::vector<SurfaceFit> fits(queries);
  parallel_blocks(queries, kBlock, [&](std::size_t begin, std::size_t end) {
    const std::vector<FitAttempt> attempts = fit_block(begin, end - begin);
    for (std::size_t i = begin; i < end; ++i) fits[i] = attempts[i - begin].fit;
  });
  return fits;
}

std::vector<FitAttempt> fit_freely(const KdTree& tree, std::span<const Point> queries, int count) {
  // One search serves the normal and the fit, except on scan lines.
  std::vector<Point> normals(queries.size());
  const auto set_normal = [&](Index i, const Shape& shape) {
    normals[i] = shape.spans_plane() ? shape.normal : Point::Constant(kUnknown);
  };
  std::vector<std::uint8_t> narrow(queries.size());
  std::vector<FitAttempt> attempts = fit_and_grow(tree, queries, normals, count, [&](const BatchVisitor& fit) {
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
  for (std::size_t k = 0; k < on_lines.size(); ++k) attempts[on_lines[k]].fit = refits[k];
  return attempts;
}

}  // namespace

std::vector<SurfaceFit> fit_surfaces(const KdTree& tree, std::span<const Point> queries,
                                     std::span<const Point> directions, int count) {
  return fit_in_blocks(queries.size(), [&](std::size_t begin, std::size_t size) {
    const std::span<const Point> block = queries.subspan(begin, size);
    return fit_and_grow(tree, block, directions.subspan(begin), count, searching(tree, block, count));
  });
}

std::vector<SurfaceFit> fit_free_surfaces(const KdTree& tree, std::span<const Point> queries, int count) {
  return fit_in_blocks(queries.size(), [&](std::size_t begin, std::size_t size) {
    return fit_freely(tree, queries.subspan(begin, size), count);
  });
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
  parallel_blocks(epoch.size(), kBlock, [&](Index begin, Index end) {
    const auto batches = [&](const BatchVisitor& fit) {
      for (Index first = begin; first < end; first += kLeafSize) {
        NeighbourBatch batch = graph.batch_with(first);
        batch.first_query -= begin;
        fit(batch);
      }
    };
    const std::vector<FitAttempt> attempts =
        fit_and_grow(epoch.tree(), epoch.points().subspan(begin, end - begin), normals.subspan(begin), count, batches);
    for (Index i = begin; i < end; ++i) visit(i, attempts[i - begin].fit);
  });
}

}  // namespace stillpoint
