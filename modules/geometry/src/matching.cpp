#include "stillpoint/geometry/matching.hpp"

#include <algorithm>

#include "stillpoint/geometry/normals.hpp"

namespace stillpoint {

void match_points(std::span<const Point> source, const Pose& pose, Epoch& target, Residual residual, float max_distance,
                  std::vector<Match>& matches) {
  const std::span<const Point> normals =
      residual == Residual::kPlane ? ensure_normals(target) : std::span<const Point>();
  matches.resize(source.size());
  parallel_blocks(source.size(), kBatchesPerTask * kLeafSize, [&](std::size_t begin, std::size_t end) {
    std::array<Point, kBatchesPerTask * kLeafSize> moved;
    for (std::size_t i = begin; i < end; ++i) moved[i - begin] = (pose * source[i].cast<double>()).cast<float>();
    const std::vector<Nearest> nearest = find_nearest(target.tree(), {moved.data(), end - begin}, max_distance);
    for (std::size_t i = 0; i < nearest.size(); ++i) {
      const Index j = nearest[i].index;
      if (j == kNoIndex || (!normals.empty() && normals[j].hasNaN())) {
        matches[begin + i] = Match::none(moved[i]);
      } else if (const Point& point = target.points()[j]; normals.empty()) {
        matches[begin + i] = {moved[i], point, Point::Zero(), j, std::sqrt(nearest[i].squared_distance)};
      } else {
        matches[begin + i] = Match::to_plane(moved[i], point, normals[j], j);
      }
    }
  });
}

}  // namespace stillpoint
