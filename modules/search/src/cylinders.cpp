#include "stillpoint/search/cylinders.hpp"

#include <algorithm>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cylinders.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// How far a box with these half-edges reaches along the direction, times the direction's length.
HWY_INLINE Floats reach_along(const Vector& direction, const Vector& half_edges) {
  return dot(Vector{hn::Abs(direction[0]), hn::Abs(direction[1]), hn::Abs(direction[2])}, half_edges);
}

/// One cylinder per lane.
struct Cylinders {
  Vector centre;
  Vector axis;
  Cylinder size;

  /// An offset from the centre, in its parts along the axis and across it.
  struct Parts {
    Floats along;
    Vector across;
  };

  [[nodiscard]] HWY_INLINE Parts split(const Point& place) const {
    Parts parts;
    for (int k = 0; k < 3; ++k) parts.across[k] = hn::Set(kFloats, place[k]) - centre[k];
    parts.along = dot(parts.across, axis);
    for (int k = 0; k < 3; ++k) parts.across[k] = hn::NegMulAdd(parts.along, axis[k], parts.across[k]);
    return parts;
  }

  /// False if, in every lane, a plane separates box and cylinder: one across the axis, or one along it that faces the
  /// box's middle. Unlike a ball around the cylinder, this costs no more for a long one.
  [[nodiscard]] HWY_INLINE bool may_touch(const KdTree::Box& box) const {
    constexpr float kRounding = 1e-5F;
    const Point middle = (box.low + box.high) / 2;
    const Point half = (box.high - middle).cwiseMax(middle - box.low);
    const float margin = kRounding * (half.sum() + size.radius + size.half_length);
    Vector half_edges;
    for (int k = 0; k < 3; ++k) half_edges[k] = hn::Set(kFloats, half[k] + margin);

    const Parts parts = split(middle);
    const Mask between_ends =
        hn::Abs(parts.along) - reach_along(axis, half_edges) <= hn::Set(kFloats, size.half_length);
    const Floats squared_off_axis = dot(parts.across, parts.across);
    // The gap between box and axis, times the middle's distance from the axis. Comparing squares saves a root.
    const Floats gap = hn::ZeroIfNegative(squared_off_axis - reach_along(parts.across, half_edges));
    const Mask beside = gap * gap > squared_off_axis * hn::Set(kFloats, size.radius * size.radius);
    return !hn::AllFalse(kFloats, hn::AndNot(beside, between_ends));
  }
};

/// Sums are taken from each cylinder's first point. From its centre, a deep change would cancel their digits.
struct Sums {
  Floats count;
  Floats first;
  Floats sum;
  Floats squares;

  HWY_INLINE void add_leaf(const Point* leaf, const Cylinders& cylinders) {
    const Floats squared_radius = hn::Set(kFloats, cylinders.size.radius * cylinders.size.radius);
    const Floats half_length = hn::Set(kFloats, cylinders.size.half_length);
    HWY_UNROLL(4)
    for (Index j = 0; j < kLeafSize; ++j) {
      const auto [along, across] = cylinders.split(leaf[j]);
      const Mask inside = hn::And(dot(across, across) <= squared_radius, hn::Abs(along) <= half_length);
      first = hn::IfThenElse(count == hn::Zero(kFloats), along, first);
      const Floats step = hn::IfThenElseZero(inside, along - first);
      count = hn::MaskedAddOr(count, inside, count, hn::Set(kFloats, 1));
      sum += step;
      squares = hn::MulAdd(step, step, squares);
    }
  }
};

HWY_INLINE Sums sum_over_tree(const KdTree& tree, const Cylinders& cylinders) {
  const Floats zero = hn::Zero(kFloats);
  Sums sums{zero, zero, zero, zero};
  std::array<KdTree::Node, std::numeric_limits<Index>::digits> waiting;  // At most one node per level.
  waiting[0] = tree.root();
  for (std::size_t count = 1; count > 0;) {
    for (KdTree::Node node = waiting[--count]; cylinders.may_touch(tree.box(node)); node = node.left()) {
      if (node.leaves == 1) {
        sums.add_leaf(tree.leaf(node.first_leaf), cylinders);
        break;
      }
      waiting[count++] = node.right();
    }
  }
  return sums;
}

/// Fills 16 projections.
void project_batch(const KdTree& tree, const Queries& cores, const Queries& normals, const Cylinder& size,
                   CylinderContent* projections) {
  for (Index part = 0; part < kLeafSize; part += kWidth) {
    const Sums sums = sum_over_tree(tree, {{load(cores[0], part), load(cores[1], part), load(cores[2], part)},
                                           {load(normals[0], part), load(normals[1], part), load(normals[2], part)},
                                           size});
    const Mask any = sums.count > hn::Zero(kFloats);
    const Floats step = hn::IfThenElseZero(any, sums.sum / sums.count);
    CylinderContent* out = projections + part;
    scatter(sums.count, [&](Index i, float value) { out[i].count = static_cast<Index>(value); });
    scatter(hn::IfThenElseZero(any, sums.first + step), [&](Index i, float value) { out[i].mean = value; });
    scatter(hn::ZeroIfNegative(hn::NegMulAdd(sums.sum, step, sums.squares)),
            [&](Index i, float value) { out[i].squares = value; });
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(project_batch);

}  // namespace

std::vector<CylinderContent> project_cylinders(const KdTree& tree, std::span<const Point> cores,
                                               std::span<const Point> normals, const Cylinder& cylinder) {
  const std::size_t batches = batch_count(cores.size());
  std::vector<CylinderContent> projections(batches * kLeafSize);
  const auto project = [&](std::size_t batch) {
    HWY_DYNAMIC_DISPATCH(project_batch)(tree, to_lanes(batch_of(cores, batch)), to_lanes(batch_of(normals, batch)),
                                        cylinder, &projections[batch * kLeafSize]);
  };
  if (tree.size() > 0) parallel_for(batches, project, kBatchesPerTask);
  projections.resize(cores.size());
  return projections;
}

}  // namespace stillpoint
#endif
