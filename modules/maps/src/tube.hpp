#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// A surface that wraps around a centre line, which may bend gently: a tunnel, a pipe, a shaft or a tank.
class Tube {
 public:
  /// From a sample of a surface with its unit normals, and the direction that those least point along.
  /// Nothing if the surface is no tube.
  static std::optional<Tube> fit(std::span<const Point> points, std::span<const Point> normals, const Point& axis);

  /// As Projection's.
  [[nodiscard]] Eigen::Vector3d unroll(const Point& point) const;
  [[nodiscard]] Eigen::Matrix3f axes_at(const Point& point) const;

  [[nodiscard]] const Point& axis() const { return axis_; }
  /// Whether the normals point inwards, so that the map shows the inside.
  [[nodiscard]] bool seen_from_inside() const { return facing_ < 0; }
  /// An upright tube has its axis up the map, and a lying one across it.
  [[nodiscard]] bool is_upright() const { return std::abs(axis_.z()) > 0.7F; }

 private:
  static constexpr int kSectors = 72;

  struct Station {
    Point centre;
    Point tangent;
    float chainage = 0;
  };
  /// A point in terms of the centre line.
  struct Place {
    float chainage;
    Point tangent;
    /// From the centre line, at right angles to it.
    Point spoke;
    /// In sectors from the seam.
    float turn;
  };

  bool find_centre_line(std::span<const Point> points, std::span<const Point> normals);
  bool find_profile(std::span<const Point> points, std::span<const Point> normals);
  [[nodiscard]] Place place(const Point& point) const;

  Point axis_;
  /// Where the distance around is counted from: up, or +y in an upright tube.
  Point crown_;
  /// Evenly spaced along the axis, from `start_` on.
  std::vector<Station> stations_;
  float start_ = 0;
  float step_ = 1;
  /// Where it is cut open, in sectors from the point opposite the crown.
  int seam_ = 0;
  /// At the start of each sector: the distance from the crown along the mean profile.
  std::array<float, kSectors + 1> girth_{};
  float facing_ = 1;
};

}  // namespace stillpoint
