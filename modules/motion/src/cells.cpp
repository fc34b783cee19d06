#include "cells.hpp"

namespace stillpoint {
namespace {

/// Halving leaves branches of 3 to 5 leaves.
constexpr Index kMostLeaves = 5;

void collect_branches(const KdTree::Node& node, Index size, std::vector<std::pair<Index, Index>>& ranges) {
  if (node.leaves <= kMostLeaves) {
    ranges.emplace_back(node.first_leaf * kLeafSize, std::min(size, (node.first_leaf + node.leaves) * kLeafSize));
    return;
  }
  collect_branches(node.left(), size, ranges);
  collect_branches(node.right(), size, ranges);
}

}  // namespace

Cells::Cells(const Epoch& reference) {
  collect_branches(reference.tree().root(), reference.size(), ranges_);
  std::vector<Point> centres(ranges_.size());
  const auto find_centre = [&](Index cell) {
    Eigen::Vector3d sum = Eigen::Vector3d::Zero();
    for (const Index i : points(cell)) sum += reference.points()[i].cast<double>();
    centres[cell] = (sum / static_cast<double>(points(cell).size())).cast<float>();
  };
  parallel_for(centres.size(), find_centre, 512);
  centres_ = KdTree(centres);
  ranges_ = gather<std::pair<Index, Index>>(ranges_, centres_.input_index());
  windows_ = NeighbourGraph::build(centres_, kWindowCells);
}

}  // namespace stillpoint
