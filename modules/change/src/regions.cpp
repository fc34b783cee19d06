#include "stillpoint/change/regions.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include <fmt/format.h>

#include "connected.hpp"
#include "footprints.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"
#include "swept_volume.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::decision;

/// Of point_areas, on the samplings that its test covers.
constexpr double kAreaUncertainty = 0.04;

struct Region {
  /// In a tile, with the halo's points that they touch. Those are not in the sums.
  std::vector<Index> points;
  RegionSums sums;
  bool may_go_on = false;
};

/// An outline is known to about one spacing, all around. This is that share of an area with so many points.
double outline_share(double points) { return 2 * std::sqrt(std::numbers::pi / points); }

/// A region too narrow for any point to be borne out has only its mean.
double peak_of(const RegionSums& region) {
  const double mean = region.displacement / region.area;
  return std::abs(mean) > std::abs(region.peak) ? mean : region.peak;
}

RegionKind kind_of(const RegionSums& region) {
  if (region.has_slid()) return RegionKind::kMoved;
  const bool is_positive = region.displacement > 0;
  if (!region.is_object && std::abs(peak_of(region)) < kMostBending * std::sqrt(region.area)) return RegionKind::kMoved;
  if (!region.has_side) return RegionKind::kNotTold;
  if (region.is_object) return is_positive ? RegionKind::kAppeared : RegionKind::kRemoved;
  return is_positive ? RegionKind::kGained : RegionKind::kLost;
}

double volume_uncertainty(const RegionSums& region) {
  // Faint shoulders add points, but no certainty about the outline of what holds the volume.
  const double bearing = std::pow(region.displacement, 2) / (region.area * region.squared_displacement);
  // Fits blur a sharp edge over about two spacings. Lines of sight do not.
  const double from_fits = std::fmax(0, std::fmin(1 - region.enclosed / region.volume, 1));
  const double spacings = kind_of(region) == RegionKind::kMoved ? 1 : 1 + from_fits;
  const double of_area = std::hypot(
      kAreaUncertainty, spacings * outline_share(static_cast<double>(region.points) * std::fmin(bearing, 1)));
  return std::hypot(std::hypot(region.bias, region.correlated * region.correlogram.left_in_mean(region.area)),
                    std::min(std::sqrt(region.scatter), region.lod95), of_area * region.volume);
}

/// Takes each changed point's values from the epoch's columns.
class Contributions {
 public:
  Contributions(Epoch& epoch, std::span<const Index> changed)
      : epoch_(epoch),
        graph_(epoch.neighbours(kDefaultNeighbours)),
        changed_(changed),
        displacement_(epoch.columns.get(keys::kDisplacement)),
        lod95_(epoch.columns.get(keys::kLod95)),
        systematic_(epoch.columns.get_or_empty(keys::kSystematic)),
        unexplained_(epoch.columns.get_or_empty(keys::kUnexplained)),
        enclosed_(epoch.columns.get_or_empty(keys::kEnclosedVolume)),
        doubt_(epoch.columns.get_or_empty(keys::kVolumeDoubt)),
        status_(epoch.columns.get(keys::kStatus)),
        object_(epoch.columns.get_or_empty(keys::kObject)),
        score_(epoch.columns.find(keys::kScore)),
        support_(epoch.columns.find(keys::kSupport)),
        vectors_(epoch.columns),
        members_(epoch.size(), [&](Index i) { return status_[i] == kChanged; }),
        unchanged_(epoch.size(), [&](Index i) { return status_[i] == kUnchanged; }),
        sweep_(sweep_of(epoch, changed, displacement_)) {}

  /// An object is no part of the ground beside it, even if that has moved the same way. Relief that slides rises
  /// and falls along the normals, so there the sign says nothing.
  [[nodiscard]] bool are_alike(Index i, Index j) const {
    if (vectors_.is_moving(i) || vectors_.is_moving(j)) return vectors_.is_moving(i) && vectors_.is_moving(j);
    return (displacement_[i] < 0) == (displacement_[j] < 0) && is_object(i) == is_object(j);
  }
  [[nodiscard]] bool is_object(Index i) const { return !object_.empty() && object_[i] != 0 && !vectors_.is_moving(i); }

  /// The points must be ascending.
  [[nodiscard]] RegionSums sum(std::span<const Index> points, const Roles& roles) const {
    RegionSums sums;
    auto at = changed_.begin();
    for (const Index i : points) {
      if (*at != i) at = std::ranges::lower_bound(at, changed_.end(), i);
      const auto k = static_cast<std::size_t>(at++ - changed_.begin());
      if (roles[i] == kHalo) continue;
      const double area = sweep_.areas[k];
      const double displacement = displacement_[i];
      const double one_way = systematic_.empty() ? lod95_[i] : std::fmin(kSigmasAt95 * systematic_[i], lod95_[i]);
      const double local = unexplained_.empty() ? 0 : std::fmin(kSigmasAt95 * unexplained_[i], one_way);
      const Eigen::Vector3d& place = epoch_.scan().points[epoch_.rows()[i]];
      sums += {.points = 1,
               .area = area,
               .volume = is_enclosed(i) ? enclosed_[i] : area * (sweep_.depths[k] + shoulder(i)),
               .enclosed = is_enclosed(i) ? enclosed_[i] : 0,
               .place = area * place,
               .displacement = area * displacement,
               .squared_displacement = area * displacement * displacement,
               .lod95 = area * lod95_[i],
               .score = score_ != nullptr ? area * score_->number(i) : 0,
               .support = support_ != nullptr ? area * support_->number(i) : 0,
               .bias = area * std::sqrt(one_way * one_way - local * local) + (doubt_.empty() ? 0 : doubt_[i]),
               .correlated = area * local,
               .scatter = kPointsPerValue * area * area * (std::pow(lod95_[i], 2) - one_way * one_way),
               .bounds = Eigen::AlignedBox3d(place),
               .peak = std::abs(displacement) > std::abs(sums.peak) ? borne_out(i) : 0,
               .is_object = is_object(i),
               .is_sure = status_[i] == kChanged,
               .moving = vectors_.is_moving(i) ? area : 0};
    }
    if (sums.points > 0 && kind_of(sums) != RegionKind::kMoved) add_gaps(points, roles, sums);
    return sums;
  }

 private:
  /// A change goes on beyond its outline, under the level of detection, and fits blur a sharp edge outwards. This is
  /// the
  /// point's share of the displacements of the unchanged points beside it. Their noise cancels along the outline.
  [[nodiscard]] float shoulder(Index i) const {
    if (systematic_.empty() || is_object(i) || unchanged_.count_around(graph_.batch_with(i), i % kLeafSize) == 0)
      return 0;
    const float most = std::abs(displacement_[i]);
    float sum = 0;
    graph_.for_each(i, [&](Index j) {
      if (status_[j] != kUnchanged) return;
      const int sharers = std::max(1, members_.count_around(graph_.batch_with(j), j % kLeafSize));
      sum += std::clamp(displacement_[j], -most, most) / static_cast<float>(sharers);
    });
    return sum;
  }

  /// Much of a small scar may lie in a shadow of the reference. That part is taken to be as deep as the points beside
  /// it, and is doubted by as much. An enclosed space has its gaps counted already.
  void add_gaps(std::span<const Index> points, const Roles& roles, RegionSums& sums) const {
    constexpr std::size_t kSmall = 1000;
    // In spacings. Chance leaves a place this far from all points three times in a thousand.
    constexpr float kClear = 1.35F;
    if (points.size() < kDefaultNeighbours || points.size() > kSmall || epoch_.normals.empty()) return;
    Point normals = Point::Zero();
    for (const Index i : points) normals += epoch_.normals[i].hasNaN() ? Point::Zero() : epoch_.normals[i];
    const auto spacing = static_cast<float>(std::sqrt(sums.area / static_cast<double>(sums.points)));
    if (!(spacing * normals.norm() > 0)) return;
    const std::vector<Footprint> prints =
        footprints(epoch_, points, normals.normalized(), kClear * spacing, large::kWidestShadow * spacing);
    for (std::size_t k = 0; k < points.size(); ++k) {
      const Index i = points[k];
      if (roles[i] == kHalo || is_enclosed(i)) continue;
      sums.volume += prints[k].in_gap * displacement_[i];
      sums.bias += prints[k].in_gap * std::abs(displacement_[i]);
    }
  }

  [[nodiscard]] bool is_enclosed(Index i) const { return !enclosed_.empty() && !std::isnan(enclosed_[i]); }

  /// As much of the point's displacement as half of its neighbours have too. One fit may have met the wrong surface.
  [[nodiscard]] float borne_out(Index i) const {
    FewValues<kDefaultNeighbours> around;
    graph_.for_each(i, [&](Index j) {
      const bool counts = !std::isnan(displacement_[j]) && are_alike(i, j);
      if (around.size() < kDefaultNeighbours) around.add(counts ? std::abs(displacement_[j]) : 0);
    });
    return std::copysign(std::min(std::abs(displacement_[i]), around.median()), displacement_[i]);
  }

  const Epoch& epoch_;
  const NeighbourGraph& graph_;
  std::span<const Index> changed_;
  std::span<const float> displacement_, lod95_, systematic_, unexplained_, enclosed_, doubt_;
  std::span<const std::uint8_t> status_, object_;
  const Column* score_;
  const Column* support_;
  Vectors vectors_;
  FlaggedPoints members_, unchanged_;
  Sweep sweep_;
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

void Untold::Surface::operator+=(const Surface& other) {
  area += other.area;
  if (other.largest > largest) std::tie(largest, place) = std::tie(other.largest, other.place);
}

void Untold::tell(const Frame& frame, Findings& findings) const {
  constexpr PerScan<std::array<const char*, 3>> kWords{
      {{"only_in_reference", "the reference", "is hidden now or has gone"},
       {"only_in_current", "the current scan", "was hidden before or is new"}}};
  const auto readable = [&](double area) { return readable_number(area * std::pow(frame.metres_per_unit, 2)); };
  for (std::size_t scan = 0; scan < only.size(); ++scan) {
    const auto& [area, largest, place] = only[scan];
    const auto& [key, owner, question] = kWords[scan];
    if (area == 0) continue;
    findings.record(fmt::format("{}/area", key), area);
    findings.record(fmt::format("{}/place", key), std::vector<double>(place.begin(), place.end()));
    findings.notes.push_back(fmt::format(
        "Only {} has {} m² of surface{} around ({}). It cannot be told whether that {}.", owner, readable(area),
        largest < area ? fmt::format(", with {} m²", readable(largest)) : "", readable_place(frame, place), question));
  }
}

void RegionSums::operator+=(const RegionSums& other) {
  points += other.points;
  area += other.area;
  volume += other.volume;
  enclosed += other.enclosed;
  place += other.place;
  displacement += other.displacement;
  squared_displacement += other.squared_displacement;
  lod95 += other.lod95;
  score += other.score;
  support += other.support;
  bias += other.bias;
  correlated += other.correlated;
  if (other.correlated > 0) correlogram = other.correlogram;
  scatter += other.scatter;
  bounds.extend(other.bounds);
  if (std::abs(other.peak) > std::abs(peak)) peak = other.peak;
  is_object = is_object || other.is_object;
  has_side = has_side && other.has_side;
  is_sure = is_sure || other.is_sure;
  moving += other.moving;
  motion += other.motion;
  area_along += other.area_along;
  displacement_along += other.displacement_along;
  if (std::abs(other.peak_along) > std::abs(peak_along)) peak_along = other.peak_along;
}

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
    return region.area * std::hypot(kAreaUncertainty, outline_share(static_cast<double>(region.points)));
  });
  const auto is_along = [](Sums region) { return 2 * region.area_along > region.area; };
  add("mean_displacement", [&](Sums region) {
    return is_along(region) ? region.displacement_along / region.area_along : region.displacement / region.area;
  });
  add("peak_displacement", [&](Sums region) { return is_along(region) ? region.peak_along : peak_of(region); });
  if (measured.contains(keys::kNormalDisplacement)) add("along", is_along, std::uint8_t{});
  add("volume", [](Sums region) { return region.volume; });
  add("volume_uncertainty", volume_uncertainty);
  std::vector<std::uint8_t> kinds;
  for (Sums region : regions) kinds.push_back(static_cast<std::uint8_t>(kind_of(region)));
  table.set({kKindColumn, std::move(kinds), {kKindWords.begin(), kKindWords.end()}});
  if (Vectors(measured).exist()) add(kSlidColumn, [](Sums region) { return region.has_slid(); }, std::uint8_t{});
  if (measured.contains(keys::kScore)) add("mean_score", [](Sums region) { return region.score / region.area; });
  if (measured.contains(keys::kSupport)) add("mean_support", [](Sums region) { return region.support / region.area; });
  if (std::ranges::any_of(regions, [](Sums region) { return !std::isnan(region.motion.min_explained); }))
    tabulate_motion(regions, table);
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
