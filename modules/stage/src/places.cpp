#include "stillpoint/stage/places.hpp"

#include <fmt/format.h>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {
namespace {

void turn_vector(Columns& columns, const std::string& name, const Eigen::Matrix3d& turn) {
  if (turn.isIdentity(0) || !columns.contains(name + "_x")) return;
  const std::array<Column, 3> before{*columns.find(name + "_x"), *columns.find(name + "_y"),
                                     *columns.find(name + "_z")};
  for (int axis = 0; axis < 3; ++axis) {
    Column after = before[axis];
    const auto fill = [&]<class T>(std::vector<T>& values) {
      parallel_for(values.size(), [&](std::size_t i) {
        const Eigen::Vector3d vector(before[0].number(i), before[1].number(i), before[2].number(i));
        values[i] = static_cast<T>(turn.row(axis).dot(vector));
      });
    };
    std::visit(fill, after.values);
    columns.set(std::move(after));
  }
}

}  // namespace

int extra_decimals(const Frame& frame, int axis) {
  constexpr double kMoreThanAnyMap = 100;
  return frame.axes.col(axis).norm() > kMoreThanAnyMap ? 5 : 0;
}

std::string readable_place(const Frame& frame, const Eigen::Vector3d& in_file, int decimals) {
  const auto text = [&](int axis) {
    const int digits = decimals + extra_decimals(frame, axis);
    const double value = in_file[axis];
    return fmt::format("{:.{}f}", std::abs(value) < 0.5 * std::pow(10, -digits) ? 0 : value, digits);  // Not -0.00
  };
  return fmt::format("{}, {}, {}", text(0), text(1), text(2));
}

void turn_vectors(Columns& columns, const Eigen::Matrix3d& turn) {
  for (const char* name : {"normal", "motion", "turn"}) turn_vector(columns, name, turn);
}

}  // namespace stillpoint
