#include "contributions.hpp"

#include <algorithm>
#include <cmath>

#include "footprints.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

using namespace method;

Contributions::Contributions(Epoch& epoch, std::span<const Index> changed)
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

RegionSums Contributions::sum(std::span<const Index> points, const Roles& roles) const {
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
             .is_object = is_object(i),
             .is_sure = status_[i] == kChanged,
             .moving = vectors_.is_moving(i) ? area : 0};
    sums.peak.offer(i, displacement_, lod95_[i], graph_, [&](Index j) { return are_alike(i, j); });
  }
  if (sums.points > 0 && kind_of(sums) != RegionKind::kMoved) add_gaps(points, roles, sums);
  return sums;
}

float Contributions::shoulder(Index i) const {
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

void Contributions::add_gaps(std::span<const Index> points, const Roles& roles, RegionSums& sums) const {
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

}  // namespace stillpoint
