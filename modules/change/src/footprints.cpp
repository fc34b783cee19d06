#include "footprints.hpp"

#include <algorithm>

#include "stillpoint/geometry/local_shape.hpp"

namespace stillpoint {
namespace {

/// The chosen points, and after them the others within that distance that show the same side.
std::vector<Index> with_surroundings(const Epoch& epoch, std::span<const Index> chosen, const Point& direction,
                                     float distance) {
  std::vector<Index> leaves;
  BatchSearch search(epoch.tree());
  const std::vector<Point> probes = gather(epoch.points(), LeafProbes(chosen).points);
  for (std::size_t batch = 0; batch < batch_count(probes.size()); ++batch) {
    search.find(batch_of(probes, batch), Neighbourhood::within(distance));
    for (const Link& link : search.links(Neighbourhood::within(distance))) leaves.push_back(link.leaf);
  }
  std::ranges::sort(leaves);
  leaves.erase(std::ranges::unique(leaves).begin(), leaves.end());
  std::vector<Index> all(chosen.begin(), chosen.end());
  for (const Index leaf : leaves) {
    for (Index i = leaf * kLeafSize; i < std::min(epoch.size(), (leaf + 1) * kLeafSize); ++i) {
      if (epoch.normals[i].dot(direction) > 0 && !std::ranges::binary_search(chosen, i)) all.push_back(i);
    }
  }
  return all;
}

}  // namespace

std::vector<Footprint> footprints(const Epoch& epoch, std::span<const Index> chosen, const Point& direction, float step,
                                  float widest_gap) {
  Eigen::Matrix3f flatten = Eigen::Matrix3f::Zero();
  flatten.row(0) = direction.unitOrthogonal();
  flatten.row(1) = direction.cross(direction.unitOrthogonal());
  // Askew, so that the grid does not beat with the rows of a raster.
  flatten = Eigen::AngleAxisf(1, Point::UnitZ()) * flatten;
  std::vector<Point> flat = gather(epoch.points(), with_surroundings(epoch, chosen, direction, widest_gap));
  for (const Point origin = flat.front(); Point& point : flat) point = flatten * (point - origin);
  const KdTree tree(flat);

  // The nodes of a grid, in the blocks of 4 x 4 around the chosen points.
  constexpr int kSide = 4;
  const float block = kSide * step;
  const auto rings = static_cast<int>(std::ceil(widest_gap / block));
  using Block = std::pair<int, int>;
  const auto distinct = [](std::vector<Block>& blocks) {
    std::ranges::sort(blocks);
    blocks.erase(std::ranges::unique(blocks).begin(), blocks.end());
  };
  std::vector<Block> blocks;
  for (const Point& point : std::span(flat).first(chosen.size()))
    blocks.emplace_back(std::floor(point.x() / block), std::floor(point.y() / block));
  for (const auto& [du, dv] : {Block{1, 0}, Block{0, 1}}) {
    distinct(blocks);
    for (const auto& [u, v] : std::exchange(blocks, {})) {
      for (int ring = -rings; ring <= rings; ++ring) blocks.emplace_back(u + ring * du, v + ring * dv);
    }
  }
  distinct(blocks);
  std::vector<Point> nodes;
  for (const auto& [u, v] : blocks) {
    for (int k = 0; k < kSide * kSide; ++k)
      nodes.emplace_back(step * Eigen::Vector3i(kSide * u + k / kSide, kSide * v + k % kSide, 0).cast<float>());
  }

  // A node lies outside the scan, and not in a gap, if an empty disc as wide as the widest gap holds it.
  const std::vector<Nearest> nearest = find_nearest(tree, nodes, widest_gap / 2);
  const KdTree outside(
      gather<Point>(nodes, indices_where(nodes.size(), [&](Index k) { return nearest[k].index == kNoIndex; })));
  const std::vector<Nearest> disc =
      outside.size() > 0 ? find_nearest(outside, nodes, widest_gap / 2) : std::vector<Nearest>();
  std::vector<Footprint> prints(chosen.size());
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    if (nearest[k].index == kNoIndex || (!disc.empty() && disc[k].index != kNoIndex)) continue;
    const Index owner = tree.input_index()[nearest[k].index];
    if (owner >= chosen.size()) continue;
    prints[owner].area += step * step;
    if (nearest[k].squared_distance > step * step) prints[owner].in_gap += step * step;
  }
  return prints;
}

}  // namespace stillpoint
