#pragma once

#include <optional>

#include "stillpoint/stage/alignment.hpp"

namespace stillpoint {

/// A line in plan along which the chainage is known, in the frame.
struct GivenAxis {
  std::vector<Eigen::Vector2d> corners;
  std::vector<double> chainages;

  /// Of the nearest place on it, which goes on straight beyond its ends.
  struct Foot {
    Eigen::Vector2d place;
    Eigen::Vector2d heading;
    double chainage;
  };
  [[nodiscard]] Foot foot_of(const Eigen::Vector2d& point) const;
};

/// The middle of a tunnel's profile, at the height of its springlines. As on the drawings, chainage is measured in plan
/// and sections are vertical.
class CentreLine {
 public:
  struct Place {
    double chainage;
    /// From the centre line: to the right of one who looks up the chainage, and upwards.
    Eigen::Vector2d offset;
    /// Up the chainage, in plan.
    Eigen::Vector2d heading;

    /// In degrees from the crown, and positive to the right.
    [[nodiscard]] float angle() const {
      return std::atan2(static_cast<float>(offset.x()), static_cast<float>(offset.y())) /
             static_cast<float>(kRadiansPerDegree);
    }
    /// The unit vector towards the centre line.
    [[nodiscard]] Point inwards() const;
  };

  /// Nothing unless the surface is a tunnel. Its chainage is `start` where the scan begins.
  static std::optional<CentreLine> recognise(std::span<const Point> points, std::span<const Point> normals,
                                             double start);
  /// Nothing if no lining arches over the axis.
  static std::optional<CentreLine> around(const GivenAxis& axis, std::span<const Point> points);

  void record(const Frame& frame, Findings& findings) const;
  /// The one that a stage recorded before the verdict, if any did.
  static std::optional<CentreLine> recorded(const Alignment& alignment, const Frame& frame);

  [[nodiscard]] std::vector<Place> places(std::span<const Point> points) const;
  /// Between the springlines, on the whole.
  [[nodiscard]] double width() const { return width_; }
  /// The chainages of the scan's ends.
  [[nodiscard]] double from() const { return from_; }
  [[nodiscard]] double to() const { return to_; }
  /// Of the points that it was found from: those on the lining or inside it.
  [[nodiscard]] double share_inside() const { return share_inside_; }
  /// Up the chainage, in the middle.
  [[nodiscard]] Eigen::Vector2d heading() const { return headings_[headings_.size() / 2]; }

 private:
  /// Two or more, in the order of their chainage.
  CentreLine(std::vector<Eigen::Vector3d> centres, std::vector<double> chainages, double width);

  [[nodiscard]] Place place(const Point& point, Index nearest_centre) const;
  /// Returns the share of the points that lie beside the tunnel.
  double find_ends(const KdTree& tree);

  std::vector<Eigen::Vector3d> centres_;
  std::vector<double> chainages_;
  std::vector<Eigen::Vector2d> headings_;
  double width_;
  double from_ = 0;
  double to_ = 0;
  double share_inside_ = 1;
};

}  // namespace stillpoint
