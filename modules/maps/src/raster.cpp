#include "stillpoint/maps/raster.hpp"

#include <bit>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// A point stands for the surface within this many spacings, which closes nearly all gaps of a random
/// sampling.
constexpr float kReach = 1.8F;
/// Each point is drawn as a dome that falls by this many reaches to its rim. So the nearest wins on one surface, and
/// the foremost among several.
constexpr float kDomeFall = 4;

/// One point, as it is drawn. Lengths are in cells.
struct Splat {
  Eigen::Vector3f place;
  float reach;
  /// From 1 to 3. It outweighs the height.
  std::uint64_t rank;
  Index point;
};

/// The claims of points on some rows of a grid. The highest wins, in whatever order they are made.
class Band {
 public:
  Band(int width, int top, int bottom)
      : width_(width), top_(top), bottom_(bottom), best_(std::size_t{1} * width * (bottom - top), 0) {}

  void draw(const Splat& splat) {
    const float half = std::max(splat.reach - 0.5F, 0.0F);
    // As many cells for all points of one reach, so that the loops' ends can be predicted.
    const int cells = static_cast<int>(2 * half) + 2;
    const auto first = [&](float place) { return static_cast<int>(std::floor(std::clamp(place - half, -1e9F, 1e9F))); };
    const int left = first(splat.place.x());
    const int right = std::min(left + cells, width_);
    const int top = first(splat.place.y());
    const float squared_reach = std::max(splat.reach * splat.reach, 0.501F);  // At least its own cell
    const float fall = kDomeFall / std::max(splat.reach, 0.71F);
    const std::uint64_t who = splat.rank << 62 | splat.point;
    for (int row = std::max(top, top_); row < std::min(top + cells, bottom_); ++row) {
      const float down = static_cast<float>(row) + 0.5F - splat.place.y();
      std::uint64_t* best = &best_[std::size_t{1} * (row - top_) * width_];
      for (int column = std::max(left, 0); column < right; ++column) {
        const float across = static_cast<float>(column) + 0.5F - splat.place.x();
        const float squared = across * across + down * down;
        const auto bits = std::bit_cast<std::int32_t>(splat.place.z() - fall * squared);
        const std::uint64_t ordered = static_cast<std::uint32_t>(bits ^ (bits >> 31 | INT32_MIN));
        best[column] =
            std::max(best[column], (who | ordered >> 2 << 32) & -static_cast<std::uint64_t>(squared <= squared_reach));
      }
    }
  }

  [[nodiscard]] std::size_t size() const { return best_.size(); }
  [[nodiscard]] Index winner(std::size_t cell) const {
    return best_[cell] == 0 ? kNoIndex : static_cast<Index>(best_[cell]);
  }

 private:
  int width_;
  int top_;
  int bottom_;
  std::vector<std::uint64_t> best_;
};

}  // namespace

Eigen::AlignedBox2d map_bounds(std::span<const Point> points, const Projection& projection, double fence) {
  const auto bulk = bulk_of<2>(points.size(), [&](std::size_t i) { return projection(points[i]); });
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
        float squared_radii = 0;
        for (const Index lane : {3U, 12U}) {
          const Index i = std::min(static_cast<Index>(leaf * kLeafSize + lane), epoch.size() - 1);
          float farthest = 0;
          graph.for_each(i, [&](Index j) { farthest = std::max(farthest, (points[j] - points[i]).squaredNorm()); });
          squared_radii += farthest;
        }
        spacings[leaf] = std::min(widest, std::sqrt(squared_radii / 2 * 3.1416F / kDefaultNeighbours));
      },
      512);
  return spacings;
}

std::vector<Index> rasterise(const Epoch& epoch, std::span<const float> spacings, const Projection& projection,
                             const Grid& grid, std::span<const Index> chosen) {
  const std::span<const Point> points = epoch.points();
  const auto status =
      epoch.columns.contains(keys::kStatus) ? epoch.columns.get(keys::kStatus) : std::span<const std::uint8_t>();
  const auto has = [&](Index i, Status code) { return !status.empty() && status[i] == code; };
  const auto splat_of = [&](std::size_t k) {
    const Index i = chosen.empty() ? static_cast<Index>(k) : chosen[k];
    const Eigen::Vector3d on_map = projection(points[i]);
    const Eigen::Vector2d place = grid.place(on_map.head<2>());
    const bool stray = has(i, kSparse) || (!epoch.normals.empty() && std::isnan(epoch.normals[i].x()));
    const bool faces_away = !projection.shows_backs() && !epoch.normals.empty() &&
                            projection.turned(epoch.normals[i], points[i]).z() < -0.2F;
    return Splat{Eigen::Vector3d(place.x(), place.y(), on_map.z() / grid.cell).cast<float>(),
                 (stray ? 0.5F : kReach) * spacings[i / kLeafSize] / static_cast<float>(grid.cell),
                 stray ? 1U : (faces_away ? 2U : 3U), i};
  };

  // Each task draws a band of rows, and passes over the runs of points that do not reach it.
  const std::size_t count = chosen.empty() ? points.size() : chosen.size();
  std::vector<Eigen::AlignedBox1f> rows_of_run(batch_count(count));
  parallel_for(
      count,
      [&](std::size_t k) {
        const Index i = chosen.empty() ? static_cast<Index>(k) : chosen[k];
        const auto row = static_cast<float>(grid.place(projection(points[i]).head<2>()).y());
        const auto reach = static_cast<float>(kReach * spacings[i / kLeafSize] / grid.cell) + 1;
        rows_of_run[k / kLeafSize].extend(
            Eigen::AlignedBox1f(Eigen::Vector<float, 1>(row - reach), Eigen::Vector<float, 1>(row + reach)));
      },
      256 * kLeafSize);

  std::vector<Index> shown(grid.size());
  parallel_blocks(grid.height, std::max(64, grid.height / 64), [&](int top, int bottom) {
    Band all(grid.width, top, bottom);
    Band of_changed = all;
    for (std::size_t run = 0; run < rows_of_run.size(); ++run) {
      if (rows_of_run[run].max()[0] < static_cast<float>(top) || rows_of_run[run].min()[0] > static_cast<float>(bottom))
        continue;
      for (std::size_t k = run * kLeafSize; k < std::min(count, (run + 1) * kLeafSize); ++k) {
        const Splat splat = splat_of(k);
        all.draw(splat);
        if (has(splat.point, kChanged)) of_changed.draw(splat);
      }
    }
    for (std::size_t cell = 0; cell < all.size(); ++cell) {
      const Index foremost = all.winner(cell);
      const Index changed = of_changed.winner(cell);
      const bool hidden = changed != kNoIndex && !has(foremost, kChanged) &&
                          (points[foremost] - points[changed]).norm() >
                              4 * std::max<double>(kReach * spacings[changed / kLeafSize], grid.cell);
      shown[static_cast<std::size_t>(top) * grid.width + cell] = hidden ? changed : foremost;
    }
  });
  return shown;
}

std::vector<std::uint8_t> cells_near(std::span<const Point> points, double radius, const Projection& projection,
                                     const Grid& grid) {
  std::vector<std::uint8_t> near(grid.size(), 0);
  const Eigen::Array2d cells(grid.width, grid.height);
  for (const Point& point : points) {
    const Eigen::Array2d place = grid.place(projection(point).head<2>());
    const Eigen::Array2i first = (place - radius / grid.cell).max(0).min(cells).cast<int>();
    const Eigen::Array2i end = (place + radius / grid.cell + 1).max(0).min(cells).cast<int>();
    for (int row = first.y(); row < end.y(); ++row) {
      std::fill_n(near.begin() + std::ptrdiff_t{row} * grid.width + first.x(), end.x() - first.x(), 1);
    }
  }
  return near;
}

}  // namespace stillpoint
