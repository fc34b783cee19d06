// A mesh as a scan: its vertices, and then points on those faces that are too large for their corners to stand for
// them.

#include <cmath>

#include <Eigen/Geometry>

#include "mesh/faces.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::io {
namespace {

using Corners = std::array<Eigen::Vector3d, 3>;

/// Where nothing else gives a spacing, a mesh with fewer vertices is a design, and gets as many points as a small scan
/// has. One with more may be a scan itself, whose flat faces would pass for ground without noise. A series rests on
/// both.
constexpr double kMostVerticesOfDesign = 1000;
constexpr double kPointsOfDesign = 200'000;
/// The edges of an even mesh are 1.1 to 1.4 times the spacing of its vertices, and stay well below this many.
constexpr double kLongestBareEdge = 3;
/// Of a step, either way. Matches would lock on to a strict lattice.
constexpr double kJitter = 0.3;

/// In their order, starting with the longest edge.
Corners corners_of(const Mesh& mesh, std::size_t triangle) {
  Corners at;
  for (int k = 0; k < 3; ++k) at[k] = mesh.vertices[mesh.triangles[triangle][k]];
  const auto edge = [&](int k) { return (at[(k + 1) % 3] - at[k]).squaredNorm(); };
  std::ranges::rotate(at, at.begin() + std::ranges::max({0, 1, 2}, {}, edge));
  return at;
}

double area_of(const Corners& at) { return (at[1] - at[0]).cross(at[2] - at[0]).norm() / 2; }

/// The triangles that get points.
std::vector<Index> large_faces(const Mesh& mesh, double spacing) {
  return indices_where(mesh.triangles.size(), [&](Index triangle) {
    const Corners at = corners_of(mesh, triangle);
    return (at[1] - at[0]).norm() > kLongestBareEdge * spacing && area_of(at) > 0;
  });
}

/// Calls visit(triangle, point). Each face has a grid of its own, shifted at random, so that slivers get their share.
void for_each_point(const Mesh& mesh, std::span<const Index> triangles, double spacing, const auto& visit) {
  for (const Index triangle : triangles) {
    const Corners at = corners_of(mesh, triangle);
    const double length = (at[1] - at[0]).norm();
    const Eigen::Vector3d along = (at[1] - at[0]) / length;
    const double foot = along.dot(at[2] - at[0]);
    const Eigen::Vector3d rise = at[2] - at[0] - foot * along;
    const double height = rise.norm();

    Random random(0, triangle);
    const Eigen::Vector2d shift{random.uniform(), random.uniform()};
    for (std::int64_t row = -1; spacing * (static_cast<double>(row) - kJitter) < height; ++row) {
      for (std::int64_t column = -1; spacing * (static_cast<double>(column) - kJitter) < length; ++column) {
        const double u = spacing * (static_cast<double>(column) + shift.x() + random.uniform(-kJitter, kJitter));
        const double share =
            spacing * (static_cast<double>(row) + shift.y() + random.uniform(-kJitter, kJitter)) / height;
        if (share > 0 && u > share * foot && u < length - share * (length - foot))
          visit(triangle, at[0] + u * along + share * rise);
      }
    }
  }
}

}  // namespace

FaceFacts read_surface(const InputFile& file, const ReadOptions& reading, const TakeRows& take) {
  const std::size_t piece_rows = file.piece_rows();
  std::vector<Column> attributes;
  Faces faces = read_faces(file, &attributes);
  if (reading.mesh == ReadOptions::Faces::kVertices) faces.ends.clear();
  const Mesh mesh = mesh_of(std::move(faces));
  const Eigen::Vector2d sums =
      parallel_sum(mesh.triangles.size(), Eigen::Vector2d(0, 0), [&](Eigen::Vector2d& sum, std::size_t triangle) {
        const Corners at = corners_of(mesh, triangle);
        sum += Eigen::Vector2d(area_of(at), (at[1] - at[0]).norm());
      });
  const double area = sums[0];
  const double edges = sums[1];
  // A closed mesh has a vertex for every two triangles. STL repeats them, so their own number does not tell.
  const double distinct_vertices = static_cast<double>(mesh.triangles.size()) / 2;
  const double wanted = distinct_vertices < kMostVerticesOfDesign ? kPointsOfDesign : distinct_vertices;
  const double spacing = area > 0 ? reading.mesh_spacing.value_or(std::sqrt(area / wanted)) : HUGE_VAL;
  if (!(area / (spacing * spacing) + edges / spacing < kNoIndex))
    throw InputError("at a spacing of {:.3g}, its faces have more points than a scan can have", spacing);

  const std::vector<Index> large = large_faces(mesh, spacing);
  std::size_t added = 0;
  for_each_point(mesh, large, spacing, [&](std::size_t /*triangle*/, const Eigen::Vector3d& /*point*/) { ++added; });
  ScanRows rows{.rows_in_file = mesh.vertices.size() + added, .has_real_origins = true};
  if (added > 0) {
    rows.remarks.push_back(
        fmt::format("It is a mesh, and stands for its surface: {} on its faces, {} apart, follow the vertices (--mesh "
                    "vertices leaves them out).",
                    counted(added, "point"), readable_number(spacing)));
  }

  // A point on a face has the attributes of its first corner.
  std::vector<Index> sources;
  const auto hand_over = [&] {
    ScanRows piece = rows;
    piece.points = std::exchange(rows.points, {});
    for (const Column& column : attributes) piece.columns.push_back(column.gather(sources));
    rows.first_row += std::exchange(sources, {}).size();
    take(std::move(piece));
  };
  const auto add = [&](Index source, const Eigen::Vector3d& point) {
    if (sources.size() == piece_rows) hand_over();
    sources.push_back(source);
    rows.points.push_back(point);
  };
  if (piece_rows > 0) {
    for (Index vertex = 0; vertex < mesh.vertices.size(); ++vertex) add(vertex, mesh.vertices[vertex]);
    for_each_point(mesh, large, spacing, [&](std::size_t triangle, const Eigen::Vector3d& point) {
      add(mesh.triangles[triangle][0], point);
    });
  }
  hand_over();
  return {area, added};
}

}  // namespace stillpoint::io
