#pragma once

#include <memory>
#include <span>
#include <string>

#include "stillpoint/search/kd_tree.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint {

class Tube;

/// How a surface is laid flat. Map coordinates are to the right, upwards and towards the viewer, in the data's unit.
class Projection {
 public:
  enum class Kind {
    /// From above. Right and up are the files' x and y, or else true lengths from the frame's origin.
    kPlan,
    /// From the side. Up is the files' height.
    kElevation,
    /// Face-on to a slope.
    kOblique,
    /// A tunnel or a pipe: the distance along its centre line, and that around it from the crown.
    kUnrolled,
  };

  static Projection plan(const Frame& frame);
  /// The one that shows the surface best, from the side that its normals point to. These may be empty.
  /// A surface that faces all ways, such as a room, is seen in plan, or face-on to the point `focus` if there is one.
  static Projection suiting(std::span<const Point> points, std::span<const Point> normals, const Frame& frame,
                            Index focus = kNoIndex);

  /// From that direction, or from straight above or the side if it is nearly so. `places` are a sample of the surface.
  static Projection facing(Point front, std::span<const Point> places, const Frame& frame);

  /// As rows: right, up and that direction, for someone who looks from there and stands upright.
  static Eigen::Matrix3f looking_from(const Point& direction);

  [[nodiscard]] Kind kind() const { return kind_; }
  Eigen::Vector3d operator()(const Point& point) const {
    return offset_ + (tube_ ? unrolled(point) : times_axes(point).cast<double>());
  }
  /// As rows: the directions of the map's three coordinates at the point.
  [[nodiscard]] Eigen::Matrix3f axes_at(const Point& point) const { return tube_ ? tube_axes(point) : axes_; }
  /// A direction at the point, in the map's coordinates.
  [[nodiscard]] Point turned(const Point& direction, const Point& at) const {
    return tube_ ? Point(tube_axes(at) * direction) : times_axes(direction);
  }
  /// As rows again, a direction from which to look at the whole in space. A closed surface is seen from outside, at the
  /// focus.
  [[nodiscard]] const Eigen::Matrix3f& camera() const { return camera_; }
  /// Whether one part of the surface may lie behind another.
  [[nodiscard]] bool is_closed() const { return closed_; }
  [[nodiscard]] bool is_upright_tube() const;
  /// Whether it is a tube whose normals point inwards.
  [[nodiscard]] bool is_seen_from_inside() const;
  /// Whether a surface that faces away hides what lies behind it, as a bridge's soffit must in plan.
  [[nodiscard]] bool shows_backs() const { return shows_backs_; }
  void show_backs() { shows_backs_ = true; }

  /// For a caption: "Seen from above, with y (north) up."
  [[nodiscard]] std::string description() const;
  /// What the coordinate to the right (0) or upwards (1) is called.
  [[nodiscard]] const char* axis_name(int axis) const;

 private:
  /// Written out: Eigen's product goes through memory, and this is done for every point several times.
  [[nodiscard]] Point times_axes(const Point& p) const {
    const auto row = [&](int k) { return axes_(k, 0) * p.x() + axes_(k, 1) * p.y() + axes_(k, 2) * p.z(); };
    return {row(0), row(1), row(2)};
  }
  [[nodiscard]] Eigen::Vector3d unrolled(const Point& point) const;
  [[nodiscard]] Eigen::Matrix3f tube_axes(const Point& point) const;

  Kind kind_ = Kind::kPlan;
  Eigen::Matrix3f axes_ = Eigen::Matrix3f::Identity();
  Eigen::Matrix3f camera_ = Eigen::Matrix3f::Identity();
  bool closed_ = false;
  bool shows_backs_ = false;
  Eigen::Vector3d offset_ = Eigen::Vector3d::Zero();
  std::shared_ptr<const Tube> tube_;
};

/// The point of the largest region that moved most, or kNoIndex if the columns have no region.
Index main_change(const Columns& change);

}  // namespace stillpoint
