#include "stillpoint/search/kd_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>

#include "stillpoint/core/parallel.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kd_tree.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "selection-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// Points on their way into tree order, as one array per coordinate. Whole vectors may be read past the end.
struct Entries {
  std::array<float*, 3> xyz;
  Index* input_index;

  [[nodiscard]] Entries from(std::size_t first) const {
    return {{xyz[0] + first, xyz[1] + first, xyz[2] + first}, input_index + first};
  }
  /// Decides among equal coordinates, so that the input's order does not.
  [[nodiscard]] auto key(std::size_t i) const { return std::tuple(xyz[0][i], xyz[1][i], xyz[2][i], input_index[i]); }
};

struct Extent {
  int axis;
  float low;
  float high;
};

Extent longest_extent(const Entries& entries, std::size_t count) {
  Extent longest{};
  for (int axis = 0; axis < 3; ++axis) {
    // A node that is split has more than a leaf of points, so its last vector can overlap the one before.
    Floats low = hn::LoadU(kFloats, entries.xyz[axis] + count - kWidth);
    Floats high = low;
    for (std::size_t i = 0; i + kWidth < count; i += kWidth) {
      low = hn::Min(low, hn::LoadU(kFloats, entries.xyz[axis] + i));
      high = hn::Max(high, hn::LoadU(kFloats, entries.xyz[axis] + i));
    }
    const Extent extent{axis, hn::ReduceMin(kFloats, low), hn::ReduceMax(kFloats, high)};
    if (axis == 0 || extent.high - extent.low > longest.high - longest.low) longest = extent;
  }
  return longest;
}

/// Copies the entries so that the `left` lowest along the longest axis come first.
void split(const Entries from, const Entries to, std::size_t count, std::size_t left) {
  const auto [axis, low, high] = longest_extent(from, count);
  const float* const values = from.xyz[axis];
  const Floats pivot = all(value_of_rank({values, count}, left, 0, low, high));

  thread_local std::vector<decltype(from.key(0))> room;
  auto& on_plane = room;
  on_plane.clear();
  std::size_t below = 0;
  std::size_t above = left;
  for (std::size_t i = 0; i < count; i += kWidth) {
    const Vector points{hn::LoadU(kFloats, from.xyz[0] + i), hn::LoadU(kFloats, from.xyz[1] + i),
                        hn::LoadU(kFloats, from.xyz[2] + i)};
    const auto indices = hn::LoadU(kWords, from.input_index + i);
    const auto append = [&](Mask chosen, std::size_t& place, std::size_t end) HWY_ATTR {
      const std::size_t size = hn::CountTrue(kFloats, chosen);
      const auto store = [&](auto tag, auto all_lanes, auto* array) HWY_ATTR {
        const auto packed = hn::Compress(all_lanes, hn::RebindMask(tag, chosen));
        // A whole vector is stored much faster, but what follows the end may belong to another thread.
        if (place + kWidth <= end) return hn::StoreU(packed, tag, array + place);
        hn::StoreN(packed, tag, array + place, size);
      };
      for (int k = 0; k < 3; ++k) store(kFloats, points[k], to.xyz[k]);
      store(kWords, indices, to.input_index);
      place += size;
    };
    const Mask present = hn::FirstN(kFloats, std::min<std::size_t>(kWidth, count - i));
    const Floats value = hn::LoadU(kFloats, values + i);
    append(hn::And(present, value < pivot), below, left);
    append(hn::And(present, value > pivot), above, count);
    for (auto bits = hn::BitsFromMask(kFloats, hn::And(present, value == pivot)); bits != 0; bits &= bits - 1) {
      on_plane.push_back(from.key(i + std::countr_zero(bits)));
    }
  }
  std::ranges::nth_element(on_plane, on_plane.begin() + static_cast<std::ptrdiff_t>(left - below));
  for (const auto& key : on_plane) {
    const std::size_t place = below < left ? below++ : above++;
    std::tie(to.xyz[0][place], to.xyz[1][place], to.xyz[2][place], to.input_index[place]) = key;
  }
}

/// Places each entry by its rank, which is counted without branches.
void sort_leaf(const Entries& entries, Index count, Point* points, Index* input_index) {
  for (Index part = 0; part < count; part += kWidth) {
    auto rank = hn::Zero(kWords);
    for (Index j = 0; j < count; ++j) {
      const auto index = hn::LoadU(kWords, entries.input_index + part);
      Mask after = hn::RebindMask(kFloats, index > hn::Set(kWords, entries.input_index[j]));
      for (int k = 2; k >= 0; --k) {
        const Floats mine = hn::LoadU(kFloats, entries.xyz[k] + part);
        const Floats other = hn::Set(kFloats, entries.xyz[k][j]);
        after = hn::Or(mine > other, hn::And(mine == other, after));
      }
      rank = hn::MaskedAddOr(rank, hn::RebindMask(kWords, after), rank, hn::Set(kWords, 1));
    }
    std::array<Index, kWidth> ranks;
    hn::StoreU(rank, kWords, ranks.data());
    for (Index i = part; i < std::min(count, part + kWidth); ++i) {
      points[ranks[i - part]] = {entries.xyz[0][i], entries.xyz[1][i], entries.xyz[2][i]};
      input_index[ranks[i - part]] = entries.input_index[i];
    }
  }
}

/// Sorts through two buffers that swap roles at each level.
void sort_node(const KdTree::Node& node, const Entries& from, const Entries& to, std::size_t count, Point* points,
               Index* input_index) {
  if (node.leaves == 1) return sort_leaf(from, static_cast<Index>(count), points, input_index);
  const std::size_t left = std::size_t{node.left().leaves} * kLeafSize;
  split(from, to, count, left);
  node.on_both_children([&] { sort_node(node.left(), to, from, left, points, input_index); },
                        [&] {
                          sort_node(node.right(), to.from(left), from.from(left), count - left, points + left,
                                    input_index + left);
                        });
}

void sort_into_tree(const KdTree::Node& root, std::span<const Point> input, Point* points, Index* input_index) {
  const std::size_t room = input.size() + 2 * std::size_t{kLeafSize};
  const auto coordinates = std::make_unique_for_overwrite<float[]>(6 * room);
  const auto indices = std::make_unique_for_overwrite<Index[]>(2 * room);
  const Entries first{{&coordinates[0], &coordinates[2 * room], &coordinates[4 * room]}, indices.get()};
  parallel_for(input.size(), [&](std::size_t i) {
    for (int axis = 0; axis < 3; ++axis) first.xyz[axis][i] = input[i][axis];
    first.input_index[i] = static_cast<Index>(i);
  });
  sort_node(root, first, first.from(room), input.size(), points, input_index);
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(sort_into_tree);

constexpr int kLevelsPerFan = std::countr_zero(kLeafSize);

/// Visits the nodes that many levels down, or the leaves above them.
template <class Visit>
void for_each_descendant(const KdTree::Node& node, int levels, const Visit& visit) {
  if (levels == 0 || node.leaves == 1) return visit(node);
  for_each_descendant(node.left(), levels - 1, visit);
  for_each_descendant(node.right(), levels - 1, visit);
}

}  // namespace

KdTree::KdTree(std::span<const Point> points) : size_(static_cast<Index>(points.size())), input_index_(size_) {
  if (points.empty()) return;
  const std::size_t leaves = batch_count(points.size());
  points_.resize(leaves * kLeafSize + 1);
  std::fill(points_.end() - kLeafSize - 1, points_.end(), Point::Constant(std::numeric_limits<float>::infinity()));
  boxes_.resize(2 * leaves - 1);
  HWY_DYNAMIC_DISPATCH(sort_into_tree)(root(), points, points_.data(), input_index_.data());
  fit_boxes(root());
  fit_fans();
}

void KdTree::refit(std::span<const Point> moved) {
  if (moved.empty()) return;
  parallel_for(moved.size(), [&](std::size_t i) { points_[i] = moved[i]; }, 1 << 16);
  fit_boxes(root());
  fit_fans();
}

void KdTree::fit_fans() {
  const int levels = std::bit_width(root().leaves - 1);
  const std::size_t fans_of_leaves = std::size_t{1} << std::max(0, levels - kLevelsPerFan);
  fans_.reserve(fans_of_leaves + fans_of_leaves / (kLeafSize - 1) + 1);
  fans_.resize(1);
  fit_fan(0, root(), levels);
}

void KdTree::fit_fan(Index number, const Node& node, int levels_above_leaves) {
  Fan fan{.has_leaves = levels_above_leaves <= kLevelsPerFan, .children = 0};
  fan.first_child = fan.has_leaves ? node.first_leaf : static_cast<Index>(fans_.size());
  for (int axis = 0; axis < 3; ++axis) std::ranges::fill(fan.low[axis].lane, kUnbounded);
  fan.high = fan.low;
  // The root takes the levels that are left over.
  const int levels = (levels_above_leaves - 1) % kLevelsPerFan + 1;
  if (!fan.has_leaves) fans_.resize(fans_.size() + (std::size_t{1} << levels));
  for_each_descendant(node, levels, [&](const Node& child) {
    for (int axis = 0; axis < 3; ++axis) {
      fan.low[axis].lane[fan.children] = box(child).low[axis];
      fan.high[axis].lane[fan.children] = box(child).high[axis];
    }
    if (!fan.has_leaves) fit_fan(fan.first_child + fan.children, child, levels_above_leaves - levels);
    ++fan.children;
  });
  fans_[number] = fan;
}

void KdTree::fit_boxes(const Node& node) {
  Box& fitted = boxes_[node.id];
  if (node.leaves == 1) {
    const Index first = node.first_leaf * kLeafSize;
    Box bounds{points_[first], points_[first]};
    for (const Point& point : points().subspan(first, std::min(kLeafSize, size() - first))) {
      bounds = {bounds.low.cwiseMin(point), bounds.high.cwiseMax(point)};
    }
    fitted = bounds;
    return;
  }
  node.on_both_children([&] { fit_boxes(node.left()); }, [&] { fit_boxes(node.right()); });
  const Box& left = box(node.left());
  const Box& right = box(node.right());
  fitted = {left.low.cwiseMin(right.low), left.high.cwiseMax(right.high)};
}

}  // namespace stillpoint
#endif
