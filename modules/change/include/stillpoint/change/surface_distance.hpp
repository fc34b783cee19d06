#pragma once

#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/stage.hpp"

// The default measurement. docs/method.md explains it.

namespace stillpoint {

namespace keys {
/// The part of `systematic` that only the stable ground shows. Unlike the pose and rounding, it has heavy tails.
inline constexpr ColumnKey<float> kUnexplained{"unexplained"};
}  // namespace keys

struct SurfaceDistanceOptions {
  std::optional<int> count;
  std::optional<int> smoothing;
  std::optional<Length> max_depth;
  std::optional<Length> correlated_error;

  void declare(Parameters& p) {
    p.add("count", count, "auto",
          "Nearest points per fit: 20, or 12 where the scan barely resolves the shape. More are taken on scan lines "
          "and in heavy noise.",
          Range::from(12, kMostNeighbours));
    p.add("smoothing", smoothing, "auto",
          "Passes of averaging over the same neighbours. More lower lod95, and blur small changes. Auto: 2, or 1 with "
          "fewer than 20 points per fit.",
          Range::from(0, 100));
    p.add("max_depth", max_depth, "auto",
          "How far to look for the current surface. Auto: four times the size of the area that has none.");
    p.add("correlated_error", correlated_error, "auto",
          "The deviation of the error that does not average out. Auto: modelled for each kind of surface, on stable "
          "ground.",
          Range::from(0));
  }
};

/// Adds `displacement`, `lod95` and `status`, in which whatever was measured is still `unchanged`.
class SurfaceDistanceStage : public WithOptions<ChangeStage, SurfaceDistanceOptions> {
 public:
  static constexpr auto kName = "surface_distance";
  static constexpr auto kSummary =
      "Signed distance between robust local fits of both scans, with its level of detection";

  [[nodiscard]] Contract contract() const override {
    return {{"normals", keys::kStable},
            {keys::kDisplacement, keys::kLod95, keys::kStatus, keys::kSystematic},
            Reads{{options.max_depth.value_or(0)}}};
  }
  void run(Survey& survey, Findings& findings) override;
};

struct SignificanceOptions {
  double false_alarm_chance = 0.01;
  bool on_creases = true;

  void declare(Parameters& p) {
    p.add("false_alarm_chance", false_alarm_chance, "That noise alone starts a changed area anywhere on the map.",
          Range::above(0, 1));
    p.add("on_creases", on_creases,
          "Let a changed area spread over a crease, and start on one if the current scan has left it altogether.");
  }
};

/// One in twenty unchanged points exceeds its lod95. So a point has changed only if it does, and is connected through
/// others that do to a point that noise would not produce anywhere on the whole map; and if it reaches the tolerance.
class SignificanceStage : public WithOptions<ChangeStage, SignificanceOptions> {
 public:
  static constexpr auto kName = "significance";
  static constexpr auto kSummary = "Decides what changed, with false alarms controlled over the whole map";

  [[nodiscard]] Contract contract() const override {
    return {{keys::kDisplacement, keys::kLod95, keys::kStatus}, {}, Reads{}};
  }
  void run(Survey& survey, Findings& findings) override;
};

}  // namespace stillpoint
