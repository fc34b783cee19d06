#pragma once

#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// A direction as a user states it: x, y, z, one of those with a minus, up, down, or X,Y,Z. Throws InputError.
Eigen::Vector3d parse_direction(std::string_view text);
/// The same in the frame, as a unit vector. A letter or X,Y,Z goes by the files' axes.
Point direction_in(const Frame& frame, std::string_view text);

/// One point's displacement and its errors. All NaN if it has none.
struct Measurement {
  float displacement = kUnknown;
  float lod95 = kUnknown;
  /// The share of its error's deviation that does not average out over an area.
  float shared = kUnknown;
};

/// Reads a change map as it is, along the normals, or along one direction. It refers to the map.
class Measurements {
 public:
  Measurements(std::span<const Point> normals, const Columns& map);

  /// As the column `displacement` has it.
  [[nodiscard]] Measurement stated(Index point) const;
  [[nodiscard]] Measurement along_normal(Index point) const;
  /// A surface shows only what moved at right angles to it, so the point is taken to have moved along the direction
  /// alone, unless its vector says otherwise. A face that lies along the direction has nothing but its vector.
  [[nodiscard]] Measurement along(const Point& direction, Index point) const;

 private:
  std::span<const Point> normals_;
  std::span<const float> displacement_, lod95_, normal_displacement_, normal_lod95_, systematic_;
  std::span<const std::uint8_t> status_;
  Vectors vectors_;
};

struct AlongOptions {
  std::string direction = "z";

  void declare(Parameters& p) {
    p.add("direction", direction, "Which way is positive: x, y, z, one of those with a minus, up, down, or X,Y,Z.");
  }
};

/// Turns `displacement` and `lod95` into those along the direction, and so the regions' means and peaks. What has
/// changed, and the volumes, stay as the normals showed them.
class AlongStage : public WithOptions<ChangeStage, AlongOptions> {
 public:
  static constexpr auto kName = "along";
  static constexpr auto kSummary = "States displacements along one direction, such as the vertical";

  [[nodiscard]] Contract contract() const override;
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
