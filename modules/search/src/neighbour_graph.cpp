#include "stillpoint/search/neighbour_graph.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/statistics.hpp"

namespace stillpoint {

std::vector<NeighbourGraph> NeighbourGraph::build(const KdTree& tree, std::span<const int> counts) {
  const std::size_t batches = batch_count(tree.size());
  std::vector<NeighbourGraph> graphs(counts.size());
  for (NeighbourGraph& graph : graphs) {
    graph.size_ = tree.size();
    graph.blocks_.resize((batches + kBatchesPerTask - 1) / kBatchesPerTask);
  }
  if (counts.empty()) return graphs;

  const Neighbourhood widest = Neighbourhood::nearest(std::ranges::max(counts));
  parallel_blocks(batches, kBatchesPerTask, [&](std::size_t begin, std::size_t end) {
    BatchSearch search(tree);
    for (std::size_t batch = begin; batch < end; ++batch) {
      search.find(batch_of(tree.points(), batch), widest);
      for (std::size_t i = 0; i < counts.size(); ++i) {
        Block& block = graphs[i].blocks_[begin / kBatchesPerTask];
        const std::span<const Link> links = search.links(Neighbourhood::nearest(counts[i]));
        block.links.insert(block.links.end(), links.begin(), links.end());
        block.starts[batch - begin + 1] = static_cast<Index>(block.links.size());
        if (batch + 1 == end) block.links.shrink_to_fit();
      }
    }
  });
  return graphs;
}

void NeighbourGraph::for_each_batch(const BatchVisitor& visit) const {
  parallel_for(
      batch_count(size_), [&](std::size_t batch) { visit(batch_with(static_cast<Index>(batch * kLeafSize))); },
      kBatchesPerTask);
}

double point_spacing(const KdTree& tree) {
  constexpr Index kOthers = 16;
  constexpr std::size_t kMostBatches = 1024;
  if (tree.size() < 2) return 0;
  const Index others = std::min(kOthers, tree.size() - 1);
  const std::size_t batches = batch_count(tree.size());
  const std::size_t sampled = std::min(batches, kMostBatches);

  std::vector<float> squared_reach(sampled * kLeafSize, kUnknown);
  parallel_blocks(sampled, kBatchesPerTask, [&](std::size_t begin, std::size_t end) {
    BatchSearch search(tree);
    for (std::size_t i = begin; i < end; ++i) {
      const std::span<const Point> queries = batch_of(tree.points(), i * batches / sampled);
      search.find(queries, {others + 1});
      for (Index lane = 0; lane < queries.size(); ++lane) {
        squared_reach[i * kLeafSize + lane] = search.squared_reach(lane);
      }
    }
  });
  return std::sqrt(std::numbers::pi * median(std::move(squared_reach)) / others);
}

}  // namespace stillpoint
