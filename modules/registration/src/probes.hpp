#pragma once

#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {

/// Per probe: the reference's surface there, and the probe's place when that was fitted.
struct SurfaceMatches {
  std::vector<SurfaceFit> fits;
  std::vector<Match> planes;
  /// How far the probe may move from there before the fit is made again.
  std::vector<float> slack;
};

/// The sample of the current scan on which stable ground is looked for.
struct Probes {
  /// Probes whose residuals are averaged. A deformation's shoulders lie within the noise point by point, yet all pull
  /// one way, which only their mean shows.
  static constexpr int kPerPatch = 24;

  /// Those that were kept, moved with the current scan, unless they are for other points or another number.
  static std::shared_ptr<Probes> of(Survey& survey, std::size_t most, std::shared_ptr<Probes> kept);
  Probes(Survey& survey, std::size_t most);

  [[nodiscard]] std::span<const Point> points() const { return tree.points(); }
  [[nodiscard]] Index size() const { return tree.size(); }
  /// Whether the points around the probe form no sheet, or a far thicker one than is usual in this scan.
  [[nodiscard]] bool is_rough(Index i) const {
    return !(own[i].sigma < std::max(0.15F * own[i].radius, 2.5F * usual_sigma));
  }

  KdTree tree;
  /// In the current scan's file, and what has been done to those before the pose.
  std::vector<Index> rows;
  Warp warp;
  /// As Epoch::station gives them.
  std::vector<Index> stations;
  /// The current scan's own surface at each probe.
  std::vector<SurfaceFit> own;
  float usual_sigma = 0;
  /// Those of the two files' coordinates, and the variance that the current one's leave in each probe's surface.
  PerScan<Eigen::Vector3d> steps;
  std::vector<float> rounding;
  /// Of the current scan: what lies near enough to the reference to be drawn from.
  double probed_share = 1;
  NeighbourGraph patches;
  /// The squared radius of each patch, and their median.
  std::vector<float> squared_reach;
  float usual_squared_reach = 0;
  /// Only the closest probes: over wider steps, a region would grow on through mere noise.
  NeighbourGraph adjacent;

  /// Points per fit of the reference.
  int fit_count = 0;
  /// The next matcher starts from these.
  SurfaceMatches last_matches;

 private:
  /// The sizes of the two scans, and the number asked for.
  std::array<std::size_t, 3> drawn_for_;
  Pose pose_;
};

}  // namespace stillpoint
