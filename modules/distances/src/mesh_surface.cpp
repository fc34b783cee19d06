#include "stillpoint/distances/mesh_surface.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector3d;

constexpr std::size_t kFacesPerLeaf = 4;

/// For each vertex, the one that stands for all at its place. STL repeats them for every face, and others at creases.
std::vector<Index> weld(std::span<const Vector3d> vertices) {
  std::vector<Index> order(vertices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](Index i) { return std::tuple(vertices[i].x(), vertices[i].y(), vertices[i].z(), i); });
  std::vector<Index> welded(vertices.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    welded[order[k]] = k > 0 && vertices[order[k]] == vertices[order[k - 1]] ? welded[order[k - 1]] : order[k];
  }
  return welded;
}

/// The faces of a node's first or second child.
template <class Face>
std::span<Face> half_of(std::span<Face> faces, std::size_t child) {
  return child == 0 ? faces.first(faces.size() / 2) : faces.subspan(faces.size() / 2);
}

}  // namespace

MeshSurface::MeshSurface(std::span<const Vector3d> vertices, std::span<const std::array<Index, 3>> triangles)
    : vertices_(vertices.begin(), vertices.end()), corners_(vertices.size()) {
  const std::vector<Index> welded = weld(vertices);
  for (const auto& [a, b, c] : triangles) {
    const Vector3d first = vertices[b] - vertices[a];
    const Vector3d second = vertices[c] - vertices[a];
    const Vector3d normal = first.cross(second);
    constexpr double kLeastSine = 1e-12;  // Below this, rounding decides the normal.
    if (!(normal.norm() > kLeastSine * first.norm() * second.norm())) continue;
    faces_.push_back({{welded[a], welded[b], welded[c]}, {}, normal.normalized()});
  }
  if (faces_.empty()) throw InputError("the mesh has no face with an area");
  boxes_.resize(2 * std::bit_ceil((faces_.size() + kFacesPerLeaf - 1) / kFacesPerLeaf));
  build_tree(0, faces_);
  join_faces();
}

void MeshSurface::build_tree(std::size_t node, std::span<Face> faces) {
  const auto corner_sum = [&](const Face& face) -> Vector3d {
    return vertices_[face.corners[0]] + vertices_[face.corners[1]] + vertices_[face.corners[2]];
  };
  Eigen::AlignedBox3d middles;
  for (const Face& face : faces) {
    for (const Index corner : face.corners) boxes_[node].extend(vertices_[corner]);
    middles.extend(corner_sum(face));
  }
  if (faces.size() <= kFacesPerLeaf) return;
  Eigen::Index axis = 0;
  middles.sizes().maxCoeff(&axis);
  const std::size_t half = faces.size() / 2;
  std::ranges::nth_element(faces, faces.begin() + half, {}, [&](const Face& face) { return corner_sum(face)[axis]; });
  build_tree(2 * node + 1, faces.first(half));
  build_tree(2 * node + 2, faces.subspan(half));
}

void MeshSurface::join_faces() {
  struct Side {
    std::pair<Index, Index> ends;  // The lower first.
    Index face;
    Index k;
    auto operator<=>(const Side&) const = default;
  };
  std::vector<Side> sides;
  for (Index f = 0; f < faces_.size(); ++f) {
    const std::array<Index, 3>& corners = faces_[f].corners;
    for (Index k = 0; k < 3; ++k) {
      const Vector3d out = vertices_[corners[(k + 1) % 3]] - vertices_[corners[k]];
      const Vector3d back = vertices_[corners[(k + 2) % 3]] - vertices_[corners[k]];
      corners_[corners[k]].normal += std::atan2(out.cross(back).norm(), out.dot(back)) * faces_[f].normal;
      sides.push_back({std::minmax(corners[k], corners[(k + 1) % 3]), f, k});
    }
  }
  std::ranges::sort(sides);
  for (auto side = sides.begin(); side != sides.end();) {
    const std::pair<Index, Index> ends = side->ends;
    Joint edge;
    std::array<int, 2> by_direction{};
    for (; side != sides.end() && side->ends == ends; ++side) {
      Face& face = faces_[side->face];
      face.edges[side->k] = static_cast<Index>(edges_.size());
      edge.normal += face.normal;
      ++by_direction[face.corners[side->k] == ends.first ? 0 : 1];
    }
    // Two faces that agree run along their edge in opposite directions.
    if (std::ranges::max(by_direction) > 1) ++inconsistent_edges_;
    edge.on_border = by_direction[0] + by_direction[1] == 1;
    if (edge.on_border) corners_[ends.first].on_border = corners_[ends.second].on_border = true;
    edges_.push_back(edge);
  }
}

struct MeshSurface::Search {
  const MeshSurface& mesh;
  const Vector3d& place;
  double least = HUGE_VAL;  // Squared.
  /// From the foot to the place.
  Vector3d offset = Vector3d::Zero();
  Joint found;

  void offer(const Vector3d& candidate, const Joint& joint) {
    if (candidate.squaredNorm() >= least) return;
    least = candidate.squaredNorm();
    offset = candidate;
    found = joint;
  }

  /// The foot lies within the face, or on an edge that has the place on its outer side.
  void try_face(const Face& face) {
    const double height = face.normal.dot(place - mesh.vertices_[face.corners[0]]);
    if (height * height >= least) return;
    bool within = true;
    for (Index k = 0; k < 3; ++k) {
      const Index from = face.corners[k];
      const Index to = face.corners[(k + 1) % 3];
      const Vector3d edge = mesh.vertices_[to] - mesh.vertices_[from];
      const Vector3d to_place = place - mesh.vertices_[from];
      if (edge.cross(to_place).dot(face.normal) >= 0) continue;
      within = false;
      const double share = std::clamp(edge.dot(to_place) / edge.squaredNorm(), 0.0, 1.0);
      const bool at_corner = share == 0 || share == 1;
      offer(to_place - share * edge, at_corner ? mesh.corners_[share == 0 ? from : to] : mesh.edges_[face.edges[k]]);
    }
    if (within) offer(height * face.normal, {face.normal});
  }

  void descend(std::size_t node, std::span<const Face> faces) {
    if (faces.size() <= kFacesPerLeaf) {
      for (const Face& face : faces) try_face(face);
      return;
    }
    const std::array gaps{mesh.boxes_[2 * node + 1].squaredExteriorDistance(place),
                          mesh.boxes_[2 * node + 2].squaredExteriorDistance(place)};
    const std::size_t nearer = gaps[1] < gaps[0] ? 1 : 0;
    for (const std::size_t child : {nearer, 1 - nearer}) {
      if (gaps[child] < least) descend(2 * node + 1 + child, half_of(faces, child));
    }
  }
};

MeshSurface::Foot MeshSurface::nearest(const Vector3d& place) const {
  Search search{*this, place};
  search.descend(0, faces_);
  const double side = search.offset.dot(search.found.normal) < 0 ? -1 : 1;
  return {place - search.offset, search.found.normal.normalized(), side * std::sqrt(search.least),
          search.found.on_border};
}

struct MeshSurface::Ray {
  const MeshSurface& mesh;
  const Vector3d& from;
  const Vector3d& direction;
  double reach;
  const Face* found = nullptr;
  /// Finite, because a ray in the plane of a box's side would otherwise give zero times infinity.
  Vector3d per_length = direction.cwiseInverse().cwiseMin(1e100).cwiseMax(-1e100);

  /// The range at which it enters the box, or infinity.
  [[nodiscard]] double entry(const Eigen::AlignedBox3d& box) const {
    constexpr double kRounding = 1e-12;  // Relative. Without it, rays slip between the boxes of neighbouring faces.
    const Eigen::Array3d low = box.min() - from;
    const Eigen::Array3d high = box.max() - from;
    const double margin = kRounding * (low.abs() + high.abs()).sum();
    const Eigen::Array3d to_low = (low - margin) * per_length.array();
    const Eigen::Array3d to_high = (high + margin) * per_length.array();
    const double enters = std::max(0.0, to_low.min(to_high).maxCoeff());
    return enters <= to_low.max(to_high).minCoeff() ? enters : HUGE_VAL;
  }

  /// It meets the face if it passes all three edges on the same hand. Two faces that share an edge compute the same
  /// figure for it, so no ray slips between them.
  void try_face(const Face& face) {
    const auto corner = [&](Index k) -> Vector3d { return mesh.vertices_[face.corners[k % 3]] - from; };
    const double range = face.normal.dot(corner(0)) / face.normal.dot(direction);
    if (std::isnan(range) || range <= 0 || range >= reach) return;
    Eigen::Array3d hands;
    for (Index k = 0; k < 3; ++k) hands[k] = corner(k).cross(corner(k + 1)).dot(direction);
    if (hands.minCoeff() < 0 && hands.maxCoeff() > 0) return;
    reach = range;
    found = &face;
  }

  void descend(std::size_t node, std::span<const Face> faces) {
    if (faces.size() <= kFacesPerLeaf) {
      for (const Face& face : faces) try_face(face);
      return;
    }
    const std::array entries{entry(mesh.boxes_[2 * node + 1]), entry(mesh.boxes_[2 * node + 2])};
    const std::size_t nearer = entries[1] < entries[0] ? 1 : 0;
    for (const std::size_t child : {nearer, 1 - nearer}) {
      if (entries[child] < reach) descend(2 * node + 1 + child, half_of(faces, child));
    }
  }
};

std::optional<MeshSurface::Hit> MeshSurface::first_hit(const Vector3d& from, const Vector3d& direction,
                                                       double reach) const {
  Ray ray{*this, from, direction, reach};
  if (ray.entry(bounds()) < reach) ray.descend(0, faces_);
  return ray.found ? std::optional(Hit{ray.reach, ray.found->normal}) : std::nullopt;
}

}  // namespace stillpoint
