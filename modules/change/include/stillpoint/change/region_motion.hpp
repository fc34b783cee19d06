#pragma once

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

struct RegionMotionOptions {
  double min_explained = 0.8;

  void declare(Parameters& p) {
    p.add("min_explained", min_explained,
          "The share of a region's squared displacement that the shift must account for.", Range::from(0, 1));
  }
};

/// Displacement along the normals misses sliding. This finds the shift that takes each region's surface onto the
/// current scan, and adds it to the region table as `motion_x`, `motion_y`, `motion_z` and `motion_lod95`. They stay
/// empty where the region is too flat to show a shift, or did not keep its shape, as a scar does not.
class RegionMotionStage : public WithOptions<ChangeStage, RegionMotionOptions> {
 public:
  static constexpr auto kName = "region_motion";
  static constexpr auto kSummary = "The 3D motion vector of each region that has enough shape";

  [[nodiscard]] Contract contract() const override {
    return {{"normals", keys::kRegion, keys::kDisplacement, keys::kLod95}, {}, Reads{}};
  }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
