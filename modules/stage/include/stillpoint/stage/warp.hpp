#pragma once

#include <cstdint>
#include <vector>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint {

/// The stations of a scan, or else its flight lines.
struct Strips {
  /// The attribute that numbers flight lines.
  static constexpr auto kAttribute = "PointSourceId";
  static constexpr std::uint16_t kNone = 0xffff;

  /// The strips that these rows belong to. There are none unless there are several.
  static Strips of(const Scan& scan, std::span<const Index> rows);
  /// For each row of that scan, or of any piece of it: its place among the names, or kNone. Empty without strips.
  [[nodiscard]] std::vector<std::uint16_t> of_rows(const Scan& scan) const;

  bool are_stations = false;
  /// In order: where a station stood, or a line's number and two zeros. Pieces number their stations differently.
  std::vector<Eigen::Vector3d> names;

  bool operator==(const Strips&) const = default;
};

/// What is done to the current scan before its pose, to undo a wrong scale, a dome, and offsets between its strips.
/// It acts along the frame's axes, on a point's offset from the centre.
struct Warp {
  /// In the file's coordinates, so that the warp holds around any origin.
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  /// The scale, less the identity.
  Eigen::Matrix3d stretch = Eigen::Matrix3d::Zero();
  /// A quadratic form of the offset, which is a height along the axis.
  Eigen::Matrix3d dome = Eigen::Matrix3d::Zero();
  Eigen::Vector3d dome_axis = Eigen::Vector3d::UnitZ();
  Strips strips;
  /// Of each strip: a small turn about the centre in radians, and a shift.
  std::vector<Twist> strip_motions;

  [[nodiscard]] bool is_none() const { return stretch.isZero(0) && dome.isZero(0) && strip_motions.empty(); }
  /// Takes a point of the file, and gives it in the frame.
  [[nodiscard]] Eigen::Vector3d corrected(const Frame& frame, const Eigen::Vector3d& in_file,
                                          std::uint16_t strip = Strips::kNone) const;

  bool operator==(const Warp&) const = default;
};

/// On the reference, if a warp was fitted: what its uncertainty adds to the variance of the pose along the normal.
inline constexpr ColumnKey<float> kWarpVariance{"warp_variance"};

}  // namespace stillpoint
