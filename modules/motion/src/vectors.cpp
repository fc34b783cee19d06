#include "stillpoint/motion/vectors.hpp"

#include <fmt/format.h>

#include "stillpoint/core/rigid.hpp"

namespace stillpoint {

Vectors::Vectors(const Columns& columns) : moving_(columns.get_or_empty(keys::kMoving)) {
  // A file may bring columns of these names in any type.
  const auto is_there = [&](const char* name) {
    return columns.contains(name) && std::holds_alternative<std::vector<float>>(columns.find(name)->values);
  };
  if (!std::ranges::all_of(kVectorColumns, is_there)) return;
  for (int axis = 0; axis < 3; ++axis) parts_[axis] = columns.get(keys::kMotion[axis]);
  lod95_ = columns.get(keys::kMotionLod95);
}

EditedVectors::EditedVectors(Columns& columns, std::size_t size) {
  for (int axis = 0; axis < 3; ++axis) parts_[axis] = columns.edit_or_add(keys::kMotion[axis], size, kUnknown);
  lod95_ = columns.edit_or_add(keys::kMotionLod95, size, kUnknown);
}

double bearing_of(const Eigen::Vector3d& vector) {
  return std::fmod(std::atan2(vector.x(), vector.y()) / kRadiansPerDegree + 360, 360);
}

double plunge_of(const Eigen::Vector3d& vector) {
  return std::atan2(-vector.z(), vector.head<2>().norm()) / kRadiansPerDegree;
}

const char* compass_point(double bearing) {
  constexpr std::array kNames{"north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"};
  return kNames.at(std::lround(bearing / 45) % kNames.size());
}

std::string direction_in_words(const Eigen::Vector3d& vector) {
  constexpr long kUpright = 85;  // Any steeper, and the bearing is mostly noise.
  const long plunge = std::lround(plunge_of(vector));
  const char* way = plunge > 0 ? "down" : "up";
  if (std::abs(plunge) >= kUpright) return fmt::format("straight {}", way);
  const double bearing = bearing_of(vector);
  return fmt::format("towards {}° ({}){}", std::lround(bearing) % 360, compass_point(bearing),
                     plunge == 0 ? "" : fmt::format(" and {}° {}", std::abs(plunge), way));
}

}  // namespace stillpoint
