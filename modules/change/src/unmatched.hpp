#pragma once

#include "connected.hpp"
#include "stillpoint/search/line_search.hpp"
#include "surface_pairs.hpp"

// The surface that only one of the two scans has.

namespace stillpoint {

/// Sums over some of a scan's points, each weighted by the area that it stands for.
struct Extent {
  double area = 0;
  Eigen::Vector3d places = Eigen::Vector3d::Zero();
  Eigen::Matrix3d products = Eigen::Matrix3d::Zero();
  Eigen::Vector3d normals = Eigen::Vector3d::Zero();

  void add(const Point& place, const Point& normal, double its_area);
  [[nodiscard]] Point centre() const { return (places / area).cast<float>(); }
  [[nodiscard]] Point normal() const { return normals.normalized().cast<float>(); }
  [[nodiscard]] double width() const { return area / long_axis().norm(); }
  /// The direction in which it is longest, times the length of a rectangle that is spread as far.
  [[nodiscard]] Point long_axis() const;
};

/// A connected piece of surface that only one scan has.
struct Area {
  Group points;
  Extent extent;
  /// The length of its outline along which it runs on into common ground without a sharp bend.
  double flush_outline = 0;
  /// An even sample of its normals, each as long as the area that it stands for.
  std::vector<Point> facets;

  /// The area that it shows to a view along that direction.
  [[nodiscard]] double seen_along(const Point& direction) const;
};

/// One scan's areas.
struct Areas : std::vector<Area> {
  /// Per point of the epoch, or kNoIndex.
  std::vector<Index> of_point;
};

/// The reference points that have no current surface right at them.
struct VacatedSurface {
  VacatedSurface(Survey& survey, const SurfacePairs& pairs);

  /// Per reference point, the distance to the nearest current point, which is infinite beyond a reach. NaN on common
  /// ground.
  std::vector<float> clearance;
  Areas areas;
};

/// The current points that have no reference point near, with a collar of common ground around them.
class NewSurface {
 public:
  NewSurface(const Survey& survey, const SurfacePairs& pairs, int count);

  /// The point of an area that lies nearest to the line, and not on a surface's back. kNoIndex if the line meets none.
  /// Its direction is towards the open side.
  [[nodiscard]] Index met_by(const LineStretch& sight) const;
  /// Whether that direction points into the solid. False where nothing tells which side is the open one.
  [[nodiscard]] bool is_back(Index point, const Point& direction) const;

  Epoch epoch;
  std::vector<Sheet> sheets;
  Areas areas;

 private:
  void turn_over(Index point);
  void face_scanners(const Epoch& current, std::span<const Index> source);
  void face_like_ground(const Epoch& reference, std::span<const Index> collar);

  std::vector<float> radius_;
  /// 1 where the normal is known to point to the open side.
  std::vector<std::uint8_t> has_side_;
};

}  // namespace stillpoint
