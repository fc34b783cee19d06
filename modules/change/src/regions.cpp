#include "stillpoint/change/regions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/status.hpp"
#include "swept_volume.hpp"

namespace stillpoint {
namespace {

/// Of point_areas, on the samplings that its test covers.
constexpr double kAreaUncertainty = 0.04;

struct Region {
  /// In a tile, with the halo's points that they touch. Those are not in the sums.
  std::vector<Index> points;
  RegionSums sums;
  bool may_go_on = false;
};

DisjointSets connect(Epoch& epoch, std::span<const Index> changed) {
  const std::span<const float> displacement = epoch.columns.get(keys::kDisplacement);
  std::vector<std::int8_t> sign(epoch.size(), 0);
  for (const Index i : changed) sign[i] = displacement[i] < 0 ? -1 : 1;
  DisjointSets sets(epoch.size());
  const Roles roles(epoch);
  const auto join_to = [&](Index i) {
    return [&, i](Index j) {
      if (sign[i] == sign[j] && roles[i] != kHalo) sets.join(i, j);
    };
  };
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  parallel_for(changed.size(), [&](std::size_t k) { graph.for_each(changed[k], join_to(changed[k])); });

  // Those neighbours may all lie along one scan line. One point per leaf looks for the next line.
  const std::vector<Index> probes = LeafProbes(changed).points;
  const std::vector<Point> places = gather(epoch.points(), probes);
  std::vector<Index> counts(probes.size());
  for_each_planar_shape(epoch.tree(), places, kDefaultNeighbours, kMostNeighbours,
                        [&](Index probe, const Shape& shape) { counts[probe] = shape.count; });
  BatchSearch search(epoch.tree());
  for (std::size_t probe = 0; probe < probes.size(); ++probe) {
    if (counts[probe] <= kDefaultNeighbours) continue;
    search.for_each_near(places[probe], {2 * counts[probe]}, join_to(probes[probe]));
  }
  return sets;
}

/// Largest first.
std::vector<Region> find_regions(Epoch& epoch, std::span<const Index> changed) {
  DisjointSets sets = connect(epoch, changed);
  const std::span<const float> displacement = epoch.columns.get(keys::kDisplacement);
  const auto [areas, depths] = sweep_of(epoch, changed, displacement);
  const std::span<const std::uint8_t> status = epoch.columns.get(keys::kStatus);
  const std::span<const float> lod95 = epoch.columns.get(keys::kLod95);
  const Column* score = epoch.columns.find(keys::kScore);
  const Column* support = epoch.columns.find(keys::kSupport);
  const Roles roles(epoch);
  std::vector<Region> regions;
  std::vector<Index> region_of_root(epoch.size());
  for (std::size_t k = 0; k < changed.size(); ++k) {
    const Index i = changed[k];
    const Index root = sets.root(i);
    if (root == i) {  // A root is its set's first point.
      region_of_root[root] = static_cast<Index>(regions.size());
      regions.emplace_back();
    }
    Region& region = regions[region_of_root[root]];
    region.points.push_back(i);
    region.may_go_on = region.may_go_on || roles[i] != kInner;
    if (roles[i] == kHalo) continue;
    const double area = areas[k];
    const Eigen::Vector3d& place = epoch.scan().points[epoch.rows()[i]];
    region.sums += {.points = 1,
                    .area = area,
                    .volume = area * depths[k],
                    .place = area * place,
                    .displacement = area * displacement[i],
                    .lod95 = area * lod95[i],
                    .score = score != nullptr ? area * score->number(i) : 0,
                    .support = support != nullptr ? area * support->number(i) : 0,
                    .bounds = Eigen::AlignedBox3d(place),
                    .peak = displacement[i],
                    .is_sure = status[i] == kChanged};
  }
  std::erase_if(regions, [](const Region& region) { return region.sums.points == 0; });
  std::ranges::stable_sort(regions, std::greater(), [](const Region& region) { return region.sums.area; });
  return regions;
}

}  // namespace

void RegionSums::operator+=(const RegionSums& other) {
  points += other.points;
  area += other.area;
  volume += other.volume;
  place += other.place;
  displacement += other.displacement;
  lod95 += other.lod95;
  score += other.score;
  support += other.support;
  bounds.extend(other.bounds);
  if (std::abs(other.peak) > std::abs(peak)) peak = other.peak;
  is_sure = is_sure || other.is_sure;
}

Columns tabulate_regions(std::span<const RegionSums> regions, const Columns& measured) {
  using Sums = const RegionSums&;
  Columns table;
  const auto add = [&]<class Value = float>(const std::string& name, const auto& measure, Value /*type*/ = {}) {
    std::ranges::transform(regions, table.add<Value>(name, regions.size()).begin(),
                           [&](Sums region) { return static_cast<Value>(measure(region)); });
  };
  add("region", [&](Sums region) { return &region - regions.data() + 1; }, Index{});
  for (int axis = 0; axis < 3; ++axis) {
    const auto centroid = [&](Sums region) {
      return region.area > 0 ? region.place[axis] / region.area : region.bounds.center()[axis];
    };
    add(std::string(1, "xyz"[axis]), centroid, double{});
  }
  for (int axis = 0; axis < 3; ++axis)
    add(std::string("extent_") + "xyz"[axis], [&](Sums region) { return region.bounds.sizes()[axis]; });
  add("points", [](Sums region) { return region.points; }, Index{});
  add("area", [](Sums region) { return region.area; });
  add("area_uncertainty", [](Sums region) {
    // The outline is known to about one spacing, all around.
    const double outline = 2 * std::sqrt(std::numbers::pi / static_cast<double>(region.points));
    return region.area * std::hypot(kAreaUncertainty, outline);
  });
  add("mean_displacement", [](Sums region) { return region.displacement / region.area; });
  add("peak_displacement", [](Sums region) { return region.peak; });
  add("volume", [](Sums region) { return region.volume; });
  // As if all the displacements' errors went one way, which the pose's do.
  add("volume_uncertainty", [](Sums region) { return std::hypot(region.lod95, kAreaUncertainty * region.volume); });
  if (measured.contains(keys::kScore)) add("mean_score", [](Sums region) { return region.score / region.area; });
  if (measured.contains(keys::kSupport)) add("mean_support", [](Sums region) { return region.support / region.area; });
  return table;
}

Contract RegionStage::contract() const {
  return {{keys::kDisplacement, keys::kLod95, keys::kStatus}, {keys::kRegion}, Reads{}};
}

void RegionStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const std::span<std::uint8_t> status = reference.columns.edit(keys::kStatus);
  const Column* unseeded = reference.columns.find(keys::kUnseeded);
  const auto is_member = [&](Index i) {
    return status[i] == kChanged || (unseeded != nullptr && unseeded->number(i) != 0);
  };
  std::vector<Region> regions = find_regions(reference, indices_where(reference.size(), is_member));

  const auto too_small = std::ranges::stable_partition(
      regions, [&](const Region& region) { return region.may_go_on || options.admit(region.sums); });
  for (const Region& region : too_small) {
    for (const Index i : region.points) status[i] = options.clear_small ? std::uint8_t{kUnchanged} : status[i];
  }
  findings.record("too_small", static_cast<double>(too_small.size()));
  regions.erase(too_small.begin(), too_small.end());

  const std::span<Index> number = reference.columns.add(keys::kRegion, reference.size(), 0);
  std::vector<RegionSums> sums;
  for (const Region& region : regions) {
    sums.push_back(region.sums);
    for (const Index i : region.points) number[i] = static_cast<Index>(sums.size());
  }
  survey.products.edit<Regions>() = {tabulate_regions(sums, reference.columns), sums, options};
  findings.record("regions", static_cast<double>(regions.size()));
}

}  // namespace stillpoint
