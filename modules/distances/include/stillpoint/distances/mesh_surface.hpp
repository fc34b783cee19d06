#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include <Eigen/Geometry>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// A triangle mesh, made ready for exact signed distances and rays in double precision.
class MeshSurface {
 public:
  /// Where the surface comes nearest to a place.
  struct Foot {
    Eigen::Vector3d point;
    /// The unit normal of the face. On an edge or a corner, the mean of the faces' there, weighted by their angles:
    /// the side that it points to is the front even where the faces disagree about that.
    Eigen::Vector3d normal;
    /// Positive in front, from where the corners of a face run anticlockwise.
    double distance;
    /// On the open rim of the mesh.
    bool on_border;
  };

  /// Where a ray meets a face, from either side.
  struct Hit {
    double range;
    /// The face's, towards its front.
    Eigen::Vector3d normal;
  };

  /// Vertices at the same place are one, and triangles without area are left out. Throws InputError if none is left.
  MeshSurface(std::span<const Eigen::Vector3d> vertices, std::span<const std::array<Index, 3>> triangles);

  /// The place must be finite. Safe on several threads.
  [[nodiscard]] Foot nearest(const Eigen::Vector3d& place) const;
  /// The first face nearer than `reach` along a unit direction. Safe on several threads.
  [[nodiscard]] std::optional<Hit> first_hit(const Eigen::Vector3d& from, const Eigen::Vector3d& direction,
                                             double reach = HUGE_VAL) const;

  [[nodiscard]] std::size_t size() const { return faces_.size(); }
  [[nodiscard]] const Eigen::AlignedBox3d& bounds() const { return boxes_.front(); }
  /// Edges whose faces disagree about which side is the front, or are more than two.
  [[nodiscard]] std::size_t inconsistent_edges() const { return inconsistent_edges_; }

 private:
  /// An edge or a corner.
  struct Joint {
    Eigen::Vector3d normal = Eigen::Vector3d::Zero();
    bool on_border = false;
  };

  struct Face {
    std::array<Index, 3> corners;
    /// Edge k runs from corner k to the next.
    std::array<Index, 3> edges;
    Eigen::Vector3d normal;
  };

  /// The search for one place's foot.
  struct Search;
  /// The search for one ray's hit.
  struct Ray;

  void join_faces();
  void build_tree(std::size_t node, std::span<Face> faces);

  std::vector<Eigen::Vector3d> vertices_;
  std::vector<Joint> corners_;
  std::vector<Joint> edges_;
  /// In tree order: a node with many faces gives the first half to its first child.
  std::vector<Face> faces_;
  /// The children of node i are 2 i + 1 and 2 i + 2.
  std::vector<Eigen::AlignedBox3d> boxes_;
  std::size_t inconsistent_edges_ = 0;
};

}  // namespace stillpoint
