#pragma once

#include <string>

#include "stillpoint/core/column_keys.hpp"
#include "stillpoint/search/kd_tree.hpp"

// For whatever reads the displacement field.

namespace stillpoint {

/// The vectors in some columns, of points or of regions. It refers to them.
class Vectors {
 public:
  /// Columns without a field give none that is known.
  explicit Vectors(const Columns& columns);

  [[nodiscard]] bool exist() const { return !lod95_.empty(); }
  [[nodiscard]] bool is_known(std::size_t row) const { return exist() && !std::isnan(lod95_[row]); }
  [[nodiscard]] bool is_significant(std::size_t row) const {
    return is_known(row) && (*this)[row].norm() > lod95_[row];
  }
  /// Whether the point belongs to a body that slid. Only stages and series have the column that says so.
  [[nodiscard]] bool is_moving(std::size_t row) const { return !moving_.empty() && moving_[row] != 0; }

  // The field must exist.
  Point operator[](std::size_t row) const { return {parts_[0][row], parts_[1][row], parts_[2][row]}; }
  [[nodiscard]] float lod95(std::size_t row) const { return lod95_[row]; }

 private:
  std::array<std::span<const float>, 3> parts_;
  std::span<const float> lod95_;
  std::span<const std::uint8_t> moving_;
};

/// The same columns, to write into. Those that are missing are added, with nothing known.
class EditedVectors {
 public:
  EditedVectors(Columns& columns, std::size_t size);

  void set(std::size_t row, const Point& vector, float lod95) const {
    for (int axis = 0; axis < 3; ++axis) parts_[axis][row] = vector[axis];
    lod95_[row] = lod95;
  }

 private:
  std::array<std::span<float>, 3> parts_;
  std::span<float> lod95_;
};

/// The radius that holds 95 % of the errors, if they have the deviation 1 along each of the three axes.
inline constexpr float kRadiusPerDeviation = 2.8F;

/// The names of the four columns.
inline constexpr std::array kVectorColumns{keys::kMotion[0].name, keys::kMotion[1].name, keys::kMotion[2].name,
                                           keys::kMotionLod95.name};

/// In degrees from 0 to 360, clockwise from north (+y).
double bearing_of(const Eigen::Vector3d& vector);
/// In degrees below the horizontal.
double plunge_of(const Eigen::Vector3d& vector);
/// "towards 180° (south) and 25° down", or "straight up".
std::string direction_in_words(const Eigen::Vector3d& vector);
/// "south-west", of such a bearing.
const char* compass_point(double bearing);

}  // namespace stillpoint
