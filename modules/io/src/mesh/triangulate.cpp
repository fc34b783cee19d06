#include <algorithm>

#include <Eigen/Geometry>

#include "mesh/faces.hpp"

namespace stillpoint::io {

void triangulate(std::vector<Index>& face, Mesh& mesh) {
  if (face.size() == 3) return mesh.triangles.push_back({face[0], face[1], face[2]});
  const std::vector<Eigen::Vector3d>& at = mesh.vertices;
  const auto twice_area = [&](Index a, Index b, Index c) -> Eigen::Vector3d {
    return (at[b] - at[a]).cross(at[c] - at[a]);
  };
  Eigen::Vector3d normal = Eigen::Vector3d::Zero();
  for (std::size_t k = 2; k < face.size(); ++k) normal += twice_area(face[0], face[k - 1], face[k]);
  const auto turn = [&](Index a, Index b, Index c) { return twice_area(a, b, c).dot(normal); };

  // An ear is a convex corner whose triangle holds no other corner. Cutting it off leaves a smaller polygon.
  const auto is_ear = [&](Index a, Index b, Index c) {
    return turn(a, b, c) > 0 && std::ranges::none_of(face, [&](Index other) {
             if (at[other] == at[a] || at[other] == at[b] || at[other] == at[c]) return false;
             return turn(a, b, other) >= 0 && turn(b, c, other) >= 0 && turn(c, a, other) >= 0;
           });
  };
  // A face that crosses itself or has no area may have no ear. What is left of it then becomes a fan.
  for (std::size_t k = 0, tried = 0; face.size() > 3 && tried < face.size();) {
    ++tried;
    k = (k + 1) % face.size();
    const std::array corner{face[(k + face.size() - 1) % face.size()], face[k], face[(k + 1) % face.size()]};
    if (!is_ear(corner[0], corner[1], corner[2])) continue;
    mesh.triangles.push_back(corner);
    face.erase(face.begin() + static_cast<std::ptrdiff_t>(k));
    tried = 0;
  }
  for (std::size_t k = 2; k < face.size(); ++k) mesh.triangles.push_back({face[0], face[k - 1], face[k]});
}

}  // namespace stillpoint::io
