#pragma once

#include <array>
#include <bit>
#include <compare>
#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

// Exact searches, 16 queries at a time: a batch walks the tree together, and has one vector lane for each query.
// That is fastest when consecutive queries lie close together, as the points of any KdTree do.

namespace stillpoint {

inline constexpr float kUnbounded = std::numeric_limits<float>::infinity();

/// The `count` nearest points that lie within `radius`, bound included. A count of 0 sets no limit.
/// A query that is itself in the tree is one of its own neighbours.
struct Neighbourhood {
  Index count = 0;
  float radius = kUnbounded;

  static Neighbourhood nearest(int count) { return {static_cast<Index>(count), kUnbounded}; }
  static Neighbourhood within(double radius) { return {0, static_cast<float>(radius)}; }
  auto operator<=>(const Neighbourhood&) const = default;
};

/// Which points of one leaf are neighbours of which queries of a batch: bit j of members[lane] is the leaf's point j.
struct Link {
  Index leaf;
  std::array<std::uint16_t, kLeafSize> members;
};

/// The neighbours of up to 16 consecutive queries. As bits, they take about a quarter of the room of index lists,
/// and vector code can sum over them without gathering.
struct NeighbourBatch {
  Index first_query;
  Index queries;
  /// In ascending order of leaves.
  std::span<const Link> links;

  /// Calls visit(index) for each neighbour of the query first_query + lane, in ascending order.
  template <class Visit>
  void for_each(Index lane, const Visit& visit) const {
    // Four links at a time, since the processor mispredicts the end of each loop.
    constexpr std::size_t kAtOnce = 4;
    for (std::size_t first = 0; first < links.size(); first += kAtOnce) {
      std::uint64_t bits = 0;
      for (std::size_t k = 0; k < kAtOnce; ++k) {
        const std::uint64_t members = links[std::min(first + k, links.size() - 1)].members[lane];
        bits |= (first + k < links.size() ? members : 0) << k * kLeafSize;
      }
      for (; bits != 0; bits &= bits - 1) {
        const auto bit = static_cast<Index>(std::countr_zero(bits));
        visit(links[first + bit / kLeafSize].leaf * kLeafSize + bit % kLeafSize);
      }
    }
  }

  [[nodiscard]] Index count(Index lane) const {
    Index total = 0;
    for (const Link& link : links) total += std::popcount(link.members[lane]);
    return total;
  }
};

/// The x, y and z of a batch.
using Queries = std::array<Lanes, 3>;

/// From 1 to 16 points. Spare lanes repeat the last one.
Queries to_lanes(std::span<const Point> queries);

/// A fan of leaves that may hold neighbours, with one bit for each query of a batch whose neighbours those may be.
struct ReachedFan {
  Index fan;
  unsigned lanes;
};

/// Searches for one batch at a time and keeps its buffers between them. One per thread.
class BatchSearch {
 public:
  explicit BatchSearch(const KdTree& tree) : tree_(&tree) {}

  /// Walks the tree for 1 to 16 finite queries.
  void find(std::span<const Point> queries, const Neighbourhood& widest);
  /// The result of the last `find`, for its neighbourhood or any inside it. Valid until the next call.
  std::span<const Link> links(const Neighbourhood& neighbourhood);
  /// A search for one query, which calls visit(index) for each of its neighbours.
  template <class Visit>
  void for_each_near(const Point& query, const Neighbourhood& neighbourhood, const Visit& visit) {
    find({&query, 1}, neighbourhood);
    NeighbourBatch{0, 1, links(neighbourhood)}.for_each(0, visit);
  }
  /// The squared distance from a query of the last `find` to its farthest neighbour, if it has as many as were asked
  /// for.
  [[nodiscard]] float squared_reach(Index lane) const { return reach_.lane[lane]; }

 private:
  const KdTree* tree_;
  Queries queries_{};
  unsigned used_ = 0;
  Index count_ = 0;
  Lanes reach_{};
  std::vector<ReachedFan> fans_;
  std::vector<Link> links_;
};

/// The queries of batch number `batch`.
inline std::span<const Point> batch_of(std::span<const Point> queries, std::size_t batch) {
  return queries.subspan(batch * kLeafSize, std::min<std::size_t>(kLeafSize, queries.size() - batch * kLeafSize));
}

inline std::size_t batch_count(std::size_t queries) { return (queries + kLeafSize - 1) / kLeafSize; }

/// Batches that one task takes on.
inline constexpr std::size_t kBatchesPerTask = 32;

using BatchVisitor = std::function<void(const NeighbourBatch&)>;

/// Finds the neighbours of all queries and hands each batch to `visit`, on all threads. Nothing is stored.
void search_batches(const KdTree& tree, std::span<const Point> queries, const Neighbourhood& neighbourhood,
                    const BatchVisitor& visit);

struct Nearest {
  /// kNoIndex if no point lies within the radius.
  Index index;
  float squared_distance;
};

/// The nearest point to each finite query, on all threads.
std::vector<Nearest> find_nearest(const KdTree& tree, std::span<const Point> queries, float radius = kUnbounded);

}  // namespace stillpoint
