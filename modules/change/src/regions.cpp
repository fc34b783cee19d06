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
  std::vector<Index> points;
  /// Of each point.
  std::vector<float> areas;
  double area = 0;
  double volume = 0;

  /// The sum over the region of area times value(point).
  template <class Value>
  [[nodiscard]] double integral(const Value& value) const {
    double sum = 0;
    for (std::size_t k = 0; k < points.size(); ++k) sum += double{areas[k]} * value(points[k]);
    return sum;
  }
};

DisjointSets connect(Epoch& epoch, std::span<const Index> changed) {
  const std::span<const float> displacement = epoch.columns.get<float>("displacement");
  std::vector<std::int8_t> sign(epoch.size(), 0);
  for (const Index i : changed) sign[i] = displacement[i] < 0 ? -1 : 1;
  DisjointSets sets(epoch.size());
  const auto join_to = [&](Index i) {
    return [&, i](Index j) {
      if (sign[i] == sign[j]) sets.join(i, j);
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
    const Neighbourhood wider{2 * counts[probe]};
    search.find({&places[probe], 1}, wider);
    NeighbourBatch{0, 1, search.links(wider)}.for_each(0, join_to(probes[probe]));
  }
  return sets;
}

/// Largest first.
std::vector<Region> find_regions(Epoch& epoch, std::span<const Index> changed) {
  DisjointSets sets = connect(epoch, changed);
  const auto [areas, depths] = sweep_of(epoch, changed, epoch.columns.get<float>("displacement"));
  std::vector<Region> regions;
  std::vector<Index> region_of_root(epoch.size());
  for (std::size_t k = 0; k < changed.size(); ++k) {
    const Index root = sets.root(changed[k]);
    if (root == changed[k]) {  // A root is its set's first point.
      region_of_root[root] = static_cast<Index>(regions.size());
      regions.emplace_back();
    }
    Region& region = regions[region_of_root[root]];
    region.points.push_back(changed[k]);
    region.areas.push_back(areas[k]);
    region.area += areas[k];
    region.volume += double{areas[k]} * depths[k];
  }
  std::ranges::stable_sort(regions, std::greater(), &Region::area);
  return regions;
}

Columns tabulate(std::span<const Region> regions, const Epoch& epoch) {
  Columns table;
  const auto add = [&]<class Measure>(const std::string& name, const Measure& measure) {
    using Value = std::invoke_result_t<Measure, const Region&>;
    std::ranges::transform(regions, table.add<Value>(name, regions.size()).begin(), measure);
  };
  const auto integral_of = [&](const char* name) {
    return [values = epoch.columns.get<float>(name)](const Region& region) {
      return region.integral([&](Index i) { return values[i]; });
    };
  };
  const auto in_file = [&](int axis) {
    return [&epoch, axis](Index i) { return epoch.scan().points[epoch.rows()[i]][axis]; };
  };

  add("region", [&](const Region& region) { return static_cast<Index>(&region - regions.data() + 1); });
  for (int axis = 0; axis < 3; ++axis) {
    add(std::string(1, "xyz"[axis]), [&](const Region& region) {
      return region.area > 0 ? region.integral(in_file(axis)) / region.area : in_file(axis)(region.points[0]);
    });
  }
  for (int axis = 0; axis < 3; ++axis) {
    add(std::string("extent_") + "xyz"[axis], [&](const Region& region) {
      const auto [low, high] = std::ranges::minmax(region.points, {}, in_file(axis));
      return static_cast<float>(in_file(axis)(high) - in_file(axis)(low));
    });
  }
  add("points", [](const Region& region) { return static_cast<Index>(region.points.size()); });
  add("area", [](const Region& region) { return static_cast<float>(region.area); });
  add("area_uncertainty", [](const Region& region) {
    // The outline is known to about one spacing, all around.
    const double outline = 2 * std::sqrt(std::numbers::pi / static_cast<double>(region.points.size()));
    return static_cast<float>(region.area * std::hypot(kAreaUncertainty, outline));
  });
  const auto add_mean = [&](const char* name) {
    add(std::string("mean_") + name,
        [&](const Region& region) { return static_cast<float>(integral_of(name)(region) / region.area); });
  };
  add_mean("displacement");
  const std::span<const float> displacement = epoch.columns.get<float>("displacement");
  add("peak_displacement", [&](const Region& region) {
    return displacement[std::ranges::max(region.points, {}, [&](Index i) { return std::abs(displacement[i]); })];
  });
  add("volume", [](const Region& region) { return static_cast<float>(region.volume); });
  add("volume_uncertainty", [&](const Region& region) {
    // As if all the displacements' errors went one way, which the pose's do.
    return static_cast<float>(std::hypot(integral_of("lod95")(region), kAreaUncertainty * region.volume));
  });
  for (const char* name : {"score", "support"}) {
    if (epoch.columns.contains(name)) add_mean(name);
  }
  return table;
}

}  // namespace

Contract RegionStage::contract() const { return {{"displacement", "lod95", "status"}, {"region"}}; }

void RegionStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const std::span<std::uint8_t> status = reference.columns.edit<std::uint8_t>("status");
  std::vector<Region> regions =
      find_regions(reference, indices_where(reference.size(), [&](Index i) { return status[i] == kChanged; }));

  const auto too_small = std::ranges::stable_partition(regions, [&](const Region& region) {
    return region.points.size() >= static_cast<std::size_t>(options.min_points) && region.area >= options.min_area;
  });
  for (const Region& region : too_small) {
    for (const Index i : region.points) status[i] = options.clear_small ? kUnchanged : kChanged;
  }
  findings.record("too_small", static_cast<double>(too_small.size()));
  regions.erase(too_small.begin(), too_small.end());

  const std::span<Index> number = reference.columns.add<Index>("region", reference.size(), 0);
  for (Index r = 0; r < regions.size(); ++r) {
    for (const Index i : regions[r].points) number[i] = r + 1;
  }
  survey.regions = tabulate(regions, reference);
  findings.record("regions", static_cast<double>(regions.size()));
}

}  // namespace stillpoint
