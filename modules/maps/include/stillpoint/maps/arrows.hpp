#pragma once

#include <optional>

#include "stillpoint/motion/vectors.hpp"

namespace stillpoint {

/// The displacement field of a change map as arrows, for the report and the viewer. It refers to the columns.
class Arrows {
 public:
  /// In pixels: how far apart arrows stand, and how long that of the key is.
  static constexpr double kPitch = 26;
  static constexpr double kKeyPixels = 30;

  explicit Arrows(const Columns& change);

  /// A round length that few vectors exceed. Nothing if no changed point has a significant one.
  [[nodiscard]] std::optional<double> key() const { return key_; }
  /// The point's arrow in pixels, for someone who has these rows as right, up and towards them. There is none unless
  /// the point has changed, and the part of its vector that they see is significant.
  [[nodiscard]] std::optional<Eigen::Vector2d> of(Index point, const Eigen::Matrix3f& axes) const;
  [[nodiscard]] bool has(Index point) const;

  /// The corners of one stroke that draws an arrow from zero: tail, tip, a barb, tip, the other barb.
  static std::array<Eigen::Vector2d, 5> stroke(const Eigen::Vector2d& arrow);

 private:
  Vectors vectors_;
  std::span<const std::uint8_t> status_;
  std::optional<double> key_;
};

}  // namespace stillpoint
