#include "stillpoint/maps/raster.hpp"

#include <atomic>
#include <bit>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// A point stands for the surface within this many spacings, which closes nearly all gaps of a random
/// sampling.
constexpr float kReach = 1.8F;
/// Each point is drawn as a cone of this slope, so that the nearest wins on one surface, and the foremost among
/// several.
constexpr float kConeSlope = 4;

/// The claims of points on cells. The highest wins, whatever the order in which threads make them.
class Claims {
 public:
  explicit Claims(std::size_t cells) : best_(cells, 0) {}

  /// `rank` is from 1 to 3, and outweighs the height.
  void make(std::size_t cell, std::uint64_t rank, float height, Index point) {
    const auto bits = std::bit_cast<std::uint32_t>(height);
    const std::uint64_t ordered = height < 0 ? ~bits : bits | 0x80000000U;
    const std::uint64_t claim = rank << 62 | ordered >> 2 << 32 | point;
    const std::atomic_ref best(best_[cell]);
    std::uint64_t seen = best.load(std::memory_order_relaxed);
    while (seen < claim && !best.compare_exchange_weak(seen, claim, std::memory_order_relaxed)) continue;
  }
  [[nodiscard]] Index winner(std::size_t cell) const {
    return best_[cell] == 0 ? kNoIndex : static_cast<Index>(best_[cell]);
  }

 private:
  std::vector<std::uint64_t> best_;
};

/// Calls visit(cell, distance) for the cell of the place, and those whose centres are within reach. Both are in cells.
template <class Visit>
void for_cells_around(const Grid& grid, const Eigen::Vector2d& place, double reach, const Visit& visit) {
  const auto span = [&](double centre, int size) {
    const double half = std::max(reach - 0.5, 0.0);
    return std::pair(static_cast<int>(std::clamp<double>(std::floor(centre - half), 0, size)),
                     static_cast<int>(std::clamp<double>(std::floor(centre + half) + 1, 0, size)));
  };
  const auto [left, right] = span(place.x(), grid.width);
  const auto [top, bottom] = span(place.y(), grid.height);
  const auto squared_reach = static_cast<float>(std::max(reach * reach, 0.501));
  for (int row = top; row < bottom; ++row) {
    const auto down = static_cast<float>(row + 0.5 - place.y());
    auto across = static_cast<float>(left + 0.5 - place.x());
    for (int column = left; column < right; ++column, ++across) {
      const float squared = across * across + down * down;
      if (squared <= squared_reach) visit(static_cast<std::size_t>(row) * grid.width + column, std::sqrt(squared));
    }
  }
}

}  // namespace

Eigen::AlignedBox2d map_bounds(std::span<const Point> points, const Projection& projection, double fence) {
  const Eigen::Vector2d first = projection(points.front()).head<2>();  // Floats cannot hold survey coordinates.
  Eigen::AlignedBox2d bulk;
  for (int axis = 0; axis < 2; ++axis) {
    const std::vector<float> values =
        sample_of(points.size(), [&](std::size_t i) { return projection(points[i])[axis] - first[axis]; });
    bulk.min()[axis] = first[axis] + quantile(values, 0.002);
    bulk.max()[axis] = first[axis] + quantile(values, 0.998);
  }
  const Eigen::Vector2d room = Eigen::Vector2d::Constant(fence * bulk.sizes().maxCoeff());
  const Eigen::AlignedBox2d fenced(bulk.min() - room, bulk.max() + room);
  struct Bounds : Eigen::AlignedBox2d {
    void operator+=(const Bounds& other) { extend(other); }
  };
  return parallel_sum(points.size(), Bounds{bulk}, [&](Bounds& bounds, std::size_t i) {
    if (const Eigen::Vector2d place = projection(points[i]).head<2>(); fenced.contains(place)) bounds.extend(place);
  });
}

std::vector<float> leaf_spacings(Epoch& epoch) {
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  const std::span<const Point> points = epoch.points();
  // A stray's neighbours are far away, and it stands for no surface in between.
  const auto widest = static_cast<float>(12 * epoch.scale().spacing);
  std::vector<float> spacings(batch_count(points.size()));
  parallel_for(
      spacings.size(),
      [&](std::size_t leaf) {
        FewValues<3> radii;
        for (const Index lane : {0U, 7U, 15U}) {
          const Index i = std::min(static_cast<Index>(leaf * kLeafSize + lane), epoch.size() - 1);
          float farthest = 0;
          graph.for_each(i, [&](Index j) { farthest = std::max(farthest, (points[j] - points[i]).squaredNorm()); });
          radii.add(farthest);
        }
        spacings[leaf] = std::min(widest, std::sqrt(radii.median() * 3.1416F / kDefaultNeighbours));
      },
      512);
  return spacings;
}

std::vector<Index> rasterise(const Epoch& epoch, std::span<const float> spacings, const Projection& projection,
                             const Grid& grid, std::span<const Index> chosen) {
  const std::span<const Point> points = epoch.points();
  const auto status =
      epoch.columns.contains("status") ? epoch.columns.get<std::uint8_t>("status") : std::span<const std::uint8_t>();
  const auto has = [&](Index i, Status code) { return !status.empty() && status[i] == code; };
  Claims all(grid.size());
  Claims of_changed(status.empty() ? 0 : grid.size());
  parallel_for(chosen.empty() ? points.size() : chosen.size(), [&](std::size_t k) {
    const Index i = chosen.empty() ? static_cast<Index>(k) : chosen[k];
    const Eigen::Vector3d on_map = projection(points[i]);
    const float facing = epoch.normals.empty() ? 1 : projection.axes_at(points[i]).row(2).dot(epoch.normals[i]);
    const bool stray = has(i, kSparse) || std::isnan(facing);
    const int rank = stray ? 1 : (facing < -0.2F ? 2 : 3);
    const double reach = (stray ? 0.5F : kReach) * spacings[i / kLeafSize] / grid.cell;
    const bool changed = has(i, kChanged);
    const auto fall = static_cast<float>(kConeSlope * grid.cell);
    for_cells_around(grid, grid.place(on_map.head<2>()), reach, [&](std::size_t cell, float distance) {
      const float height = static_cast<float>(on_map.z()) - fall * distance;
      all.make(cell, rank, height, i);
      if (changed) of_changed.make(cell, rank, height, i);
    });
  });

  std::vector<Index> shown(grid.size());
  parallel_for(shown.size(), [&](std::size_t cell) {
    const Index foremost = shown[cell] = all.winner(cell);
    const Index changed = status.empty() ? kNoIndex : of_changed.winner(cell);
    if (changed == kNoIndex || has(foremost, kChanged)) return;
    const double beside = 4 * std::max<double>(kReach * spacings[changed / kLeafSize], grid.cell);
    if ((points[foremost] - points[changed]).norm() > beside) shown[cell] = changed;
  });
  return shown;
}

}  // namespace stillpoint
