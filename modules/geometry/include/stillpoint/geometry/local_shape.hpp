#pragma once

#include <functional>
#include <span>

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// The neighbourhood that stages share unless the user asks for another.
inline constexpr int kDefaultNeighbours = 20;
/// How far a neighbourhood may grow to reach the next scan line.
inline constexpr int kMostNeighbours = 320;

/// The covariance analysis of one neighbourhood: Equations 2 and 3 of the multiscale paper.
struct Shape {
  Point centroid;
  /// The direction of least variance, with either sign.
  Point normal;
  /// The eigenvalues, largest first, with the divisor count - 1.
  Point variances;
  /// The distance from the query to its farthest neighbour.
  float reach;
  Index count;

  /// False for fewer than three points and for points along a line, whose normal would be decided by noise.
  [[nodiscard]] bool spans_plane() const { return count >= 3 && variances[1] > 0.02F * variances[0]; }

  /// A scan line's noise can spread it into a ribbon that passes for a plane, with a normal across the beam.
  [[nodiscard]] bool is_narrow() const { return count < 3 || !(variances[1] > 0.1F * variances[0]); }

  // Equation 6 of the three-class paper. Planarity is also Equation 4 of the multiscale paper.
  [[nodiscard]] float linearity() const { return share(variances[0] - variances[1], variances[0]); }
  [[nodiscard]] float planarity() const { return share(variances[1] - variances[2], variances[0]); }
  [[nodiscard]] float scattering() const { return share(variances[2], variances[0]); }
  [[nodiscard]] float curvature() const { return share(variances[2], variances.sum()); }
  /// Points per volume of the enclosing ball: Equation 5 of the multiscale paper.
  [[nodiscard]] float density() const { return share(static_cast<float>(count), 4.18879F * reach * reach * reach); }

 private:
  static float share(float part, float whole) { return whole > 0 ? part / whole : 0; }
};

/// Is called on all threads, with the index of a query and the shape around it.
using ShapeVisitor = std::function<void(Index, const Shape&)>;

/// Around each of the epoch's own points. A neighbourhood by count alone is shared with other stages.
void for_each_shape(Epoch& epoch, const Neighbourhood& neighbourhood, const ShapeVisitor& visit);

/// Around any queries.
void for_each_shape(const KdTree& tree, std::span<const Point> queries, const Neighbourhood& neighbourhood,
                    const ShapeVisitor& visit);

/// Around the queries of one batch, whose neighbours have been found.
void for_each_shape(const KdTree& tree, std::span<const Point> queries, const NeighbourBatch& batch,
                    const ShapeVisitor& visit);

/// On scan lines the nearest points all lie along one line, and it takes more to reach the next. This doubles the count
/// for each query until its neighbours are no longer narrow or are `max_count`, and visits that last shape.
void for_each_planar_shape(const KdTree& tree, std::span<const Point> queries, int count, int max_count,
                           const ShapeVisitor& visit);

/// One of the chosen points per leaf, for what varies too slowly to be worth finding at each. They must be ascending.
struct LeafProbes {
  /// Enough to span several scan lines.
  static constexpr int kNeighbours = 128;

  explicit LeafProbes(std::span<const Index> chosen);

  std::vector<Index> points;
  /// For each chosen point, its place among those.
  std::vector<Index> probe_of;
};

/// The surface area that each of the chosen points stands for. `also_visit` gets the probes' neighbours, which are
/// costly to find.
std::vector<float> point_areas(const KdTree& tree, const LeafProbes& probes, const BatchVisitor& also_visit = {});

}  // namespace stillpoint
