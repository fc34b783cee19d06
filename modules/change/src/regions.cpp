#include "stillpoint/change/regions.hpp"

#include <algorithm>

#include "connected.hpp"
#include "contributions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

struct Region {
  /// In a tile, with the halo's points that they touch. Those are not in the sums.
  std::vector<Index> points;
  RegionSums sums;
  bool may_go_on = false;
};

/// Shadows and the ragged rim cut scraps off a body that slid. One that lies within a cell of the field from it is part
/// of it. Larger neighbours stay apart, or a slide would join a rise to a fall, and their means would cancel.
void join_scraps(const Epoch& epoch, const Contributions& contributions, std::vector<Group>& groups) {
  constexpr std::size_t kLargestScrap = 1000;
  constexpr int kWithinCell = 200;
  const Vectors vectors(epoch.columns);
  if (std::ranges::count(epoch.columns.get_or_empty(keys::kMoving), 1) == 0) return;
  std::vector<Index> group_of(epoch.size(), kNoIndex);
  for (Index g = 0; g < groups.size(); ++g) {
    for (const Index i : groups[g]) group_of[i] = g;
  }
  const Roles roles(epoch);
  DisjointSets sets(groups.size());
  parallel_for(
      groups.size(),
      [&](Index g) {
        if (groups[g].size() > kLargestScrap) return;
        BatchSearch search(epoch.tree());
        for (const Index i : LeafProbes(groups[g]).points) {
          if (roles[i] == kHalo) continue;
          search.for_each_near(epoch.points()[i], Neighbourhood::nearest(kWithinCell), [&](Index j) {
            if (vectors.is_moving(j) && group_of[j] != kNoIndex && !contributions.is_object(i))
              sets.join(g, group_of[j]);
          });
        }
      },
      1);
  for (Index g = 0; g < groups.size(); ++g) {
    if (sets.root(g) != g) std::ranges::copy(std::exchange(groups[g], {}), std::back_inserter(groups[sets.root(g)]));
  }
  std::erase(groups, Group());
  for (Group& group : groups) std::ranges::sort(group);
}

/// Largest first.
std::vector<Region> find_regions(Epoch& epoch, std::span<const Index> changed) {
  const Contributions contributions(epoch, changed);
  const Roles roles(epoch);
  std::vector<Group> groups = connected_groups(
      epoch, changed, [&](Index i, Index j) { return contributions.are_alike(i, j) && roles[i] != kHalo; });
  join_scraps(epoch, contributions, groups);
  std::vector<Region> regions(groups.size());
  const auto measure = [&](std::size_t g) {
    regions[g].sums = contributions.sum(groups[g], roles);
    regions[g].may_go_on = std::ranges::any_of(groups[g], [&](Index i) { return roles[i] != kInner; });
    regions[g].points = std::move(groups[g]);
  };
  parallel_for(groups.size(), measure, 1);
  std::erase_if(regions, [](const Region& region) { return region.sums.points == 0; });
  std::ranges::stable_sort(regions, std::greater(), [](const Region& region) { return region.sums.area; });
  return regions;
}

Correlogram correlogram_of(const Epoch& reference) {
  const std::span<const float> unexplained = reference.columns.get_or_empty(keys::kUnexplained);
  if (unexplained.empty()) return {};
  return Correlogram::from_numbers(reference.site_wide_list("correlogram", [&] {
    return Correlogram::of(reference.points(), measured_stable_ground(reference, false),
                           reference.columns.get(keys::kDisplacement), reference.columns.get(keys::kLod95),
                           [&](Index i) { return unexplained[i]; })
        .numbers();
  }));
}

/// Normals that no alignment vouches for are the caller's own.
bool side_is_known(const Survey& survey) {
  const auto is_arbitrary = [](const auto& finding) {
    const std::string* rule = std::get_if<std::string>(&finding.second);
    return (finding.first == "orientation" || finding.first == "reference_orientation") && rule != nullptr &&
           *rule == "arbitrary";
  };
  try {
    return std::ranges::none_of(survey.alignment().steps, [&](const StepRecord& step) {
      return std::ranges::any_of(step.findings.values, is_arbitrary);
    });
  } catch (const InputError&) {
    return true;
  }
}

}  // namespace

std::vector<RegionSums> sums_of_numbered_regions(Epoch& epoch) {
  const std::span<const Index> number = epoch.columns.get(keys::kRegion);
  const std::vector<Index> changed = indices_where(number.size(), [&](Index i) { return number[i] != 0; });
  std::vector<Group> groups(std::ranges::max(number));
  for (const Index i : changed) groups[number[i] - 1].push_back(i);
  const Contributions contributions(epoch, changed);
  std::vector<RegionSums> sums(groups.size());
  parallel_for(groups.size(), [&](std::size_t g) { sums[g] = contributions.sum(groups[g], Roles(epoch)); }, 1);
  return sums;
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
  const bool has_side = side_is_known(survey);
  const Correlogram correlogram =
      regions.empty() && reference.site.is_whole ? Correlogram() : correlogram_of(reference);
  for (const Region& region : regions) {
    sums.emplace_back(region.sums).has_side = has_side;
    sums.back().correlogram = correlogram;
    for (const Index i : region.points) number[i] = static_cast<Index>(sums.size());
  }
  survey.products.edit<Regions>() = {tabulate_regions(sums, reference.columns), sums, options,
                                     survey.products.get<Untold>()};
  survey.products.get<Untold>().tell(survey.frame, findings);
  findings.record("regions", static_cast<double>(regions.size()));
}

}  // namespace stillpoint
