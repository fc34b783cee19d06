#pragma once

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// The vectors of a region's points, in a form that adds up over its pieces.
struct MotionSums {
  /// Of the points that have a vector.
  double area = 0;
  /// Their place and their vector, in the frame's axes: the mean, and the integral of the products about that.
  Twist mean = Twist::Zero();
  Matrix6d products = Matrix6d::Zero();
  /// Integrals over that area.
  double lod95 = 0;
  double squared_displacement = 0;
  /// The share of the region's squared displacement that must lie on it, unless the region slid. NaN if nobody has
  /// looked for vectors.
  double min_explained = kUnknown;

  void operator+=(const MotionSums& other);
};

struct RegionSums;

/// Adds the columns `motion_x` to `turn_lod95` to the table of these regions.
void tabulate_motion(std::span<const RegionSums> regions, Columns& table);

/// "174 mm towards 180° (south) and 25° down", and its turn if it clearly has one. Empty unless that row of a region
/// table has slid and has a vector.
std::string sliding_in_words(const Columns& table, std::size_t row, double metres_per_unit);

struct RegionMotionOptions {
  double min_explained = 0.8;

  void declare(Parameters& p) {
    p.add("min_explained", min_explained,
          "The share of a region's squared displacement that must lie on points with a vector, unless it slid.",
          Range::from(0, 1));
  }
};

/// Adds the mean of each region's vectors to the region table, and its turn if it moved as one rigid block. They stay
/// empty where the region is too flat to show a shift, or did not keep its shape, as a scar does not. If no stage has
/// measured the vectors, it does that for itself.
class RegionMotionStage : public WithOptions<ChangeStage, RegionMotionOptions> {
 public:
  static constexpr auto kName = "region_motion";
  static constexpr auto kSummary =
      "The 3D motion vector of each region that has enough shape, and a rigid block's turn";

  [[nodiscard]] Contract contract() const override {
    return {{"normals", keys::kRegion, keys::kDisplacement, keys::kLod95, keys::kStatus, keys::kStable}, {}, Reads{}};
  }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
