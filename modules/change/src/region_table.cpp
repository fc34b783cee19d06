// What follows from a region's sums.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "contributions.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

/// Of point_areas, on the samplings that its test covers.
constexpr double kAreaUncertainty = 0.04;

/// An outline is known to about one spacing, all around. This is that share of an area with so many points.
double outline_share(double points) { return 2 * std::sqrt(std::numbers::pi / points); }

double peak_of(const RegionSums& region) { return region.peak.or_mean(region.displacement / region.area); }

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

}  // namespace

RegionKind kind_of(const RegionSums& region) {
  if (region.has_slid()) return RegionKind::kMoved;
  const bool is_positive = region.displacement > 0;
  if (!region.is_object && std::abs(peak_of(region)) < method::decision::kMostBending * std::sqrt(region.area))
    return RegionKind::kMoved;
  if (!region.has_side) return RegionKind::kNotTold;
  if (region.is_object) return is_positive ? RegionKind::kAppeared : RegionKind::kRemoved;
  return is_positive ? RegionKind::kGained : RegionKind::kLost;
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
  peak += other.peak;
  is_object = is_object || other.is_object;
  has_side = has_side && other.has_side;
  is_sure = is_sure || other.is_sure;
  moving += other.moving;
  motion += other.motion;
  area_along += other.area_along;
  displacement_along += other.displacement_along;
  peak_along += other.peak_along;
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
  add("peak_displacement", [&](Sums region) {
    return is_along(region) ? region.peak_along.or_mean(region.displacement_along / region.area_along)
                            : peak_of(region);
  });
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

}  // namespace stillpoint
