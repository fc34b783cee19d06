#pragma once

#include "stillpoint/change/regions.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "swept_volume.hpp"

namespace stillpoint {

RegionKind kind_of(const RegionSums& region);

/// What each changed point adds to the sums of its region.
class Contributions {
 public:
  Contributions(Epoch& epoch, std::span<const Index> changed);

  /// An object is no part of the ground beside it, even if that has moved the same way. Relief that slides rises
  /// and falls along the normals, so there the sign says nothing.
  [[nodiscard]] bool are_alike(Index i, Index j) const {
    if (vectors_.is_moving(i) || vectors_.is_moving(j)) return vectors_.is_moving(i) && vectors_.is_moving(j);
    return (displacement_[i] < 0) == (displacement_[j] < 0) && is_object(i) == is_object(j);
  }
  [[nodiscard]] bool is_object(Index i) const { return !object_.empty() && object_[i] != 0 && !vectors_.is_moving(i); }

  /// The points must be ascending.
  [[nodiscard]] RegionSums sum(std::span<const Index> points, const Roles& roles) const;

 private:
  /// A change goes on beyond its outline, under the level of detection, and fits blur a sharp edge outwards. This is
  /// the point's share of the displacements of the unchanged points beside it. Their noise cancels along the outline.
  [[nodiscard]] float shoulder(Index i) const;
  /// Much of a small scar may lie in a shadow of the reference. That part is taken to be as deep as the points beside
  /// it, and is doubted by as much. An enclosed space has its gaps counted already.
  void add_gaps(std::span<const Index> points, const Roles& roles, RegionSums& sums) const;
  [[nodiscard]] bool is_enclosed(Index i) const { return !enclosed_.empty() && !std::isnan(enclosed_[i]); }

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

}  // namespace stillpoint
