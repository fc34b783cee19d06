#pragma once

#include <span>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

/// Coordinates relative to a local origin.
using Point = Eigen::Vector3f;

/// Points per leaf, and queries per batch: one AVX-512 register of floats.
inline constexpr Index kLeafSize = 16;

/// One value for each of the queries of a batch, or of the children of a fan.
struct alignas(64) Lanes {
  float lane[kLeafSize];
};

/// A k-d tree that keeps its points in tree order, so that neighbours in space are neighbours in memory.
///
/// Leaf i is the points from 16 i, and only the last leaf is short. A leaf is therefore also a batch of queries that
/// lie close together. The order depends on the coordinates alone, not on the order of the input.
class KdTree {
 public:
  struct Box {
    Point low;
    Point high;
  };

  /// A subtree: its place among the boxes, which are stored parent first, and its leaves.
  struct Node {
    Index id;
    Index first_leaf;
    Index leaves;

    [[nodiscard]] Node left() const { return {id + 1, first_leaf, (leaves + 1) / 2}; }
    [[nodiscard]] Node right() const { return {id + 2 * left().leaves, first_leaf + left().leaves, leaves / 2}; }

    /// Runs the work on the two children, at the same time if they are large enough to be worth a task.
    template <class Left, class Right>
    void on_both_children(const Left& on_left, const Right& on_right) const {
      if (leaves >= 256) return parallel_both(on_left, on_right);
      on_left();
      on_right();
    }
  };

  /// Four levels of the tree in one step: the boxes of up to 16 subtrees side by side, so that one vector instruction
  /// measures them all. Spare places lie at infinity. All leaves are as many fans below the root, which is fan 0.
  struct Fan {
    std::array<Lanes, 3> low;
    std::array<Lanes, 3> high;
    /// The children are consecutive leaves, or else consecutive fans. Fans of leaves are numbered in tree order.
    bool has_leaves;
    Index first_child;
    Index children;
  };

  KdTree() = default;
  /// The points must be finite.
  explicit KdTree(std::span<const Point> points);

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] std::span<const Point> points() const { return {points_.data(), size()}; }
  /// For each point in tree order, its place in the input.
  [[nodiscard]] std::span<const Index> input_index() const { return input_index_; }
  /// For an owner that needs it only once. It is then empty.
  std::vector<Index> take_input_index() { return std::exchange(input_index_, {}); }

  /// Takes new coordinates for the same points, in tree order. Searches stay exact, and fast if the motion is small.
  void refit(std::span<const Point> moved);

  [[nodiscard]] Node root() const { return {0, 0, static_cast<Index>(points_.size() / kLeafSize)}; }
  [[nodiscard]] const Box& box(const Node& node) const { return boxes_[node.id]; }
  [[nodiscard]] const Fan& fan(Index number) const { return fans_[number]; }
  /// Always 16 points: the last leaf is filled up with points at infinity.
  [[nodiscard]] const Point* leaf(Index leaf) const { return &points_[std::size_t{leaf} * kLeafSize]; }

 private:
  void fit_boxes(const Node& node);
  void fit_fans();
  void fit_fan(Index number, const Node& node, int levels_above_leaves);

  /// With one to spare, so that any point can be loaded as four floats.
  std::vector<Point> points_;
  Index size_ = 0;
  std::vector<Index> input_index_;
  std::vector<Box> boxes_;
  std::vector<Fan> fans_;
};

}  // namespace stillpoint
