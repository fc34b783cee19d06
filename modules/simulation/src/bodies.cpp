#include "stillpoint/simulation/bodies.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector3d;
using Triangles = std::vector<std::array<Index, 3>>;

void add_quadrangle(Triangles& triangles, Index a, Index b, Index c, Index d) {
  triangles.push_back({a, b, c});
  triangles.push_back({a, c, d});
}

}  // namespace

MeshSurface sheet_body(const std::function<Vector3d(double, double)>& place, int columns, int rows) {
  std::vector<Vector3d> vertices;
  Triangles triangles;
  for (int row = 0; row <= rows; ++row) {
    for (int column = 0; column <= columns; ++column) {
      const auto here = static_cast<Index>(vertices.size());
      vertices.push_back(place(static_cast<double>(column) / columns, static_cast<double>(row) / rows));
      if (row > 0 && column > 0) add_quadrangle(triangles, here - columns - 2, here - columns - 1, here, here - 1);
    }
  }
  return {vertices, triangles};
}

MeshSurface box_body(const Eigen::AlignedBox3d& box) {
  // Each bit of a corner's number says whether it is at the high end of that axis.
  std::array<Vector3d, 8> vertices;
  for (int k = 0; k < 8; ++k) vertices[k] = box.corner(static_cast<Eigen::AlignedBox3d::CornerType>(k));
  Triangles triangles;
  for (Index axis = 0; axis < 3; ++axis) {
    const Index high = 1U << axis;
    const Index u = 1U << ((axis + 1) % 3);
    const Index v = 1U << ((axis + 2) % 3);
    add_quadrangle(triangles, 0, v, u + v, u);
    add_quadrangle(triangles, high, high + u, high + u + v, high + v);
  }
  return {vertices, triangles};
}

MeshSurface bush_body(const Vector3d& centre, double radius, Random& random) {
  // With these, a beam through the middle meets 1.4 leaves on average.
  constexpr Index kLeaves = 1200;
  const double leaf_size = 0.07 * radius;
  std::vector<Vector3d> vertices;
  Triangles triangles;
  for (Index leaf = 0; leaf < kLeaves; ++leaf) {
    const double from_centre = radius * std::cbrt(random.uniform());
    const Vector3d middle = centre + from_centre * random.direction();
    const Vector3d along = leaf_size * random.direction();
    const Vector3d across = leaf_size * along.cross(random.direction()).normalized();
    vertices.insert(vertices.end(), {middle + along, middle + across, middle - across});
    triangles.push_back({3 * leaf, 3 * leaf + 1, 3 * leaf + 2});
  }
  return {vertices, triangles};
}

}  // namespace stillpoint
