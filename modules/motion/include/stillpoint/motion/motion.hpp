#pragma once

#include "stillpoint/stage/stage.hpp"

// The 3D displacement field. docs/motion.md explains it.

namespace stillpoint {

/// Where some ground is expected to have gone, as a series knows from its last epoch. It is tried like any other guess,
/// and searches start from it. So the field can follow ground that no search from its first place would reach.
struct ExpectedMotion {
  /// In the files' coordinates.
  std::vector<Eigen::Vector3d> places;
  /// In the frame.
  std::vector<Point> vectors;
};

struct MotionOptions {
  std::optional<Length> reach;
  bool markings = true;

  void declare(Parameters& p) {
    p.add("reach", reach, "auto", "How far to search along the surface. Auto: 50 local spacings.", Range::from(0));
    p.add("markings", markings,
          "Follow the pattern of the intensity, or else of the colour, where the surface is smooth.");
  }
};

/// The columns `motion_x`, `motion_y`, `motion_z`, `motion_lod95` and `moving` of the survey's reference, which must
/// have what MotionStage needs. The survey itself stays as it is.
Columns measure_motion(const Survey& survey, const MotionOptions& options, const ExpectedMotion& expected,
                       Findings& findings);

/// Adds those columns. A vector is unknown where the surface has too little shape or pattern to fix all three
/// directions, or did not keep it. Ground that slid becomes `changed`.
class MotionStage : public WithOptions<ChangeStage, MotionOptions> {
 public:
  static constexpr auto kName = "motion";
  static constexpr auto kSummary = "The 3D vector by which the ground moved at each point, sliding included";

  /// The attributes that show markings.
  static constexpr std::array kBrightness{"Intensity", "Red", "Green", "Blue"};

  ExpectedMotion expected;

  [[nodiscard]] Contract contract() const override {
    return {{"normals", keys::kStable, keys::kDisplacement, keys::kLod95, keys::kStatus},
            {keys::kMotion[0], keys::kMotion[1], keys::kMotion[2], keys::kMotionLod95},
            Reads{{options.reach.value_or(0)},
                  options.markings ? std::vector<std::string>(kBrightness.begin(), kBrightness.end())
                                   : std::vector<std::string>()}};
  }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
