#include <algorithm>

#include "stillpoint/search/line_search.hpp"
#include "stillpoint/search/neighbour_graph.hpp"
#include "support/clouds.hpp"
#include "support/instruction_sets.hpp"

namespace stillpoint::test {
namespace {

/// Whole-number coordinates: distances are exact, and many of them tie.
std::vector<Point> lattice_points(int count, int side, Random& random) {
  std::vector<Point> points(count);
  for (Point& point : points) {
    for (float& coordinate : point) coordinate = static_cast<float>(random.below(side));
  }
  return points;
}

std::vector<float> distances_by_brute_force(std::span<const Point> points, const Point& query,
                                            const Neighbourhood& wanted) {
  std::vector<float> distances;
  for (const Point& point : points) {
    const float distance = (point - query).squaredNorm();
    if (distance <= wanted.radius * wanted.radius) distances.push_back(distance);
  }
  std::ranges::sort(distances);
  if (wanted.count > 0 && distances.size() > wanted.count) distances.resize(wanted.count);
  return distances;
}

std::vector<float> distances_in(const NeighbourBatch& batch, Index lane, const KdTree& tree, const Point& query) {
  std::vector<float> distances;
  batch.for_each(lane, [&](Index i) { distances.push_back((tree.points()[i] - query).squaredNorm()); });
  std::ranges::sort(distances);
  return distances;
}

int wrong_results(const KdTree& tree, std::span<const Point> queries, const Neighbourhood& wanted) {
  std::vector<int> right(queries.size(), 0);
  search_batches(tree, queries, wanted, [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries; ++lane) {
      const Point& query = queries[batch.first_query + lane];
      right[batch.first_query + lane] =
          distances_in(batch, lane, tree, query) == distances_by_brute_force(tree.points(), query, wanted);
    }
  });
  return static_cast<int>(std::ranges::count(right, 0));
}

}  // namespace

TEST_CASE("searches are exact at any size, with ties and coincident points") {
  const int count = GENERATE(1, 15, 16, 17, 33, 257, 4500);
  const int side = GENERATE(1, 6, 200);
  CAPTURE(count, side);
  Random random(count, side);
  const std::vector<Point> points = lattice_points(count, side, random);
  // Queries that lie far apart take one way through the search, and those that lie together another.
  std::vector<Point> queries = lattice_points(48, 2 * side, random);
  std::ranges::copy(batch_of(KdTree(points).points(), 0), std::back_inserter(queries));
  const float radius = std::ceil(static_cast<float>(side) / 4);
  on_each_instruction_set([&] {
    const KdTree tree(points);
    CHECK(gather<Point>(points, tree.input_index()) == std::vector(tree.points().begin(), tree.points().end()));
    for (const Neighbourhood wanted : {Neighbourhood{1}, {20}, {25}, {60}, {100}, {0, radius}, {5, radius}}) {
      CHECK(wrong_results(tree, queries, wanted) == 0);
    }
    const std::vector<Nearest> nearest = find_nearest(tree, queries, radius);
    for (std::size_t i = 0; i < queries.size(); ++i) {
      std::vector<float> found;
      if (nearest[i].index != kNoIndex) found.push_back((tree.points()[nearest[i].index] - queries[i]).squaredNorm());
      REQUIRE(found == distances_by_brute_force(points, queries[i], {1, radius}));
    }
  });
}

TEST_CASE("the point nearest to a line is the one that a look at every point finds") {
  Random random(1, 2);
  const KdTree tree(lattice_points(4500, 200, random));
  const Point direction = GENERATE(Point(0, 0, 1), Point(0.6F, -0.8F, 0));
  const auto counts = [](Index i, float /*squared_distance*/) { return i % 3 != 0; };
  on_each_instruction_set([&] {
    for (const Point& origin : lattice_points(20, 200, random)) {
      const auto beside = [&](Index i) { return (tree.points()[i] - origin).cross(direction).norm(); };
      float least = 7.3F;
      for (Index i = 0; i < tree.size(); ++i) {
        const float along = (tree.points()[i] - origin).dot(direction);
        if (along >= -10.1F && along <= 50.1F && counts(i, 0)) least = std::min(least, beside(i));
      }
      const Index found = nearest_to_line(tree, {origin, direction, -10.1F, 50.1F, 7.3F}, counts);
      CHECK(std::abs((found == kNoIndex ? 7.3F : beside(found)) - least) < 1e-3F);
    }
  });
}

TEST_CASE("an empty tree finds nothing") {
  const std::vector<Point> queries{Point::Zero()};
  CHECK(find_nearest(KdTree(), queries)[0].index == kNoIndex);
  CHECK(wrong_results(KdTree(), queries, {5}) == 0);
}

TEST_CASE("tree order depends on neither the input's order nor the instruction set") {
  Random random(2);
  std::vector<Point> points = lattice_points(20000, 40, random);
  const KdTree first(points);
  on_each_instruction_set([&] {
    random.shuffle(points);
    CHECK(std::ranges::equal(KdTree(points).points(), first.points()));
  });
}

TEST_CASE("a refitted tree is still exact") {
  Random random(3);
  KdTree tree(lattice_points(2000, 100, random));
  std::vector<Point> turned;
  for (const Point& point : tree.points()) turned.emplace_back(point.x() + point.y(), point.x() - point.y(), point.z());
  tree.refit(turned);
  CHECK(wrong_results(tree, lattice_points(100, 100, random), {10}) == 0);
}

TEST_CASE("graphs for several counts from one walk are each exact") {
  Random random(4);
  const KdTree tree(lattice_points(1100, 30, random));
  const std::vector<int> counts{10, 40, 20};
  const std::vector<NeighbourGraph> graphs = NeighbourGraph::build(tree, counts);
  for (std::size_t g = 0; g < counts.size(); ++g) {
    for (Index i = 0; i < tree.size(); ++i) {
      REQUIRE(distances_in(graphs[g].batch_with(i), i % kLeafSize, tree, tree.points()[i]) ==
              distances_by_brute_force(tree.points(), tree.points()[i], Neighbourhood::nearest(counts[g])));
    }
  }
}

TEST_CASE("spacing is the root of the area per point") {
  Random random(5);
  CHECK_THAT(survey_of(random_sample(plane, 10000, 0, random)).reference.scale().spacing, WithinRel(0.01, 0.03));
  CHECK_THAT(survey_of(grid_sample(plane, 100, 100)).reference.scale().spacing, WithinRel(0.01, 0.03));
}

}  // namespace stillpoint::test
