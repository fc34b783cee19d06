#include "stillpoint/search/line_search.hpp"

#include <cmath>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "line_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "walk-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

class LineSearch {
 public:
  LineSearch(const KdTree& tree, const LineStretch& line, const std::function<bool(Index, float)>& counts)
      : tree_(tree), line_(line), counts_(counts), least_(line.radius) {
    // Finite, since infinity times no distance would be NaN.
    constexpr float kSteepest = 1e20F;
    per_step_ = line.direction.cwiseInverse().cwiseMax(-kSteepest).cwiseMin(kSteepest);
  }

  Index search(Index number) {
    const KdTree::Fan& fan = tree_.fan(number);
    for_each_bit(children_near(fan), [&](Index child) HWY_ATTR {
      fan.has_leaves ? try_leaf(fan.first_child + child) : static_cast<void>(search(fan.first_child + child));
    });
    return best_;
  }

 private:
  /// A box is near the line if the line passes through it once it has been widened.
  [[nodiscard]] HWY_INLINE Bits children_near(const KdTree::Fan& fan) const {
    Bits near = 0;
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Floats enters = all(line_.from);
      Floats leaves = all(line_.to);
      for (int axis = 0; axis < 3; ++axis) {
        const Floats origin = all(line_.origin[axis]);
        const Floats low = (load(fan.low[axis], part) - origin - all(least_)) * all(per_step_[axis]);
        const Floats high = (load(fan.high[axis], part) - origin + all(least_)) * all(per_step_[axis]);
        enters = hn::Max(enters, hn::Min(low, high));
        leaves = hn::Min(leaves, hn::Max(low, high));
      }
      near |= bits_of(enters <= leaves, part);
    }
    return near & ((1U << fan.children) - 1);
  }

  HWY_INLINE void try_leaf(Index leaf) {
    const SpreadLeaf points(tree_.leaf(leaf));
    const Vector direction = everywhere(line_.direction);
    Lanes squared;
    Bits near = 0;
    for (Index part = 0; part < kLeafSize; part += kWidth) {
      Vector offset = points.offsets(part, everywhere(line_.origin));
      const Floats along = dot(offset, direction);
      for (int axis = 0; axis < 3; ++axis) offset[axis] = hn::NegMulAdd(along, direction[axis], offset[axis]);
      hn::Store(dot(offset, offset), kFloats, squared.lane + part);
      const Mask is_between = hn::And(along >= all(line_.from), along <= all(line_.to));
      near |= bits_of(hn::And(is_between, load(squared, part) < all(least_ * least_)), part);
    }
    for_each_bit(near, [&](Index j) HWY_ATTR {
      if (squared.lane[j] >= least_ * least_ || !counts_(leaf * kLeafSize + j, squared.lane[j])) return;
      best_ = leaf * kLeafSize + j;
      least_ = std::sqrt(squared.lane[j]);
    });
  }

  const KdTree& tree_;
  const LineStretch& line_;
  const std::function<bool(Index, float)>& counts_;
  Point per_step_;
  Index best_ = kNoIndex;
  float least_;
};

Index search_along(const KdTree& tree, const LineStretch& line, const std::function<bool(Index, float)>& counts) {
  return LineSearch(tree, line, counts).search(0);
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(search_along);

}  // namespace

Index nearest_to_line(const KdTree& tree, const LineStretch& line, const std::function<bool(Index, float)>& counts) {
  if (tree.size() == 0 || line.direction.hasNaN()) return kNoIndex;
  return HWY_DYNAMIC_DISPATCH(search_along)(tree, line, counts);
}

}  // namespace stillpoint
#endif
