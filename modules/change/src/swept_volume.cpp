#include "swept_volume.hpp"

#include <algorithm>

#include "stillpoint/geometry/local_shape.hpp"

namespace stillpoint {
namespace {

/// How the normal turns per unit of length across the surface: its eigenvalues are the principal curvatures.
Eigen::Matrix2f shape_operator(const Epoch& epoch, Index centre, const NeighbourBatch& batch, Index lane) {
  Eigen::Matrix<float, 2, 3> across;
  across.row(0) = epoch.normals[centre].unitOrthogonal();
  across.row(1) = epoch.normals[centre].cross(across.row(0).transpose());
  Eigen::Matrix3f moments = Eigen::Matrix3f::Zero();
  Eigen::Matrix<float, 2, 3> tilts = Eigen::Matrix<float, 2, 3>::Zero();
  batch.for_each(lane, [&](Index j) {
    if (!(epoch.normals[j].dot(epoch.normals[centre]) > 0.5F)) return;  // Around an edge, or no normal.
    const Eigen::Vector3f place = (across * (epoch.points()[j] - epoch.points()[centre])).homogeneous();
    moments += place * place.transpose();
    tilts += across * epoch.normals[j] * place.transpose();
  });
  const Eigen::Matrix2f turn = (tilts * moments.inverse()).leftCols<2>();
  return turn.allFinite() ? turn : Eigen::Matrix2f::Zero();
}

}  // namespace

Sweep sweep_of(const Epoch& reference, std::span<const Index> chosen, std::span<const float> displacement) {
  const LeafProbes probes(chosen);
  std::vector<Eigen::Matrix2f> turns(probes.points.size(), Eigen::Matrix2f::Zero());
  std::vector<float> areas = point_areas(reference.tree(), probes, [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries && !reference.normals.empty(); ++lane) {
      turns[batch.first_query + lane] = shape_operator(reference, probes.points[batch.first_query + lane], batch, lane);
    }
  });
  std::vector<float> depths = gather(displacement, chosen);
  parallel_for(depths.size(), [&](std::size_t k) {
    // Steiner's formula. Where the normals would cross on the way, as on rough rock, it no longer holds.
    const Eigen::Matrix2f spread = turns[probes.probe_of[k]] * depths[k];
    depths[k] *= std::clamp(1 + spread.trace() / 2 + spread.determinant() / 3, 0.25F, 1.75F);
  });
  return {std::move(areas), std::move(depths)};
}

}  // namespace stillpoint
