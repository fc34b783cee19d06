#pragma once

#include <vector>

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// What a beam met.
enum class Cover : std::uint8_t {
  /// Hard surface, or nothing that can be told from it.
  kHard,
  kPlant,
  /// Water, noise, a stray point or a mixed pixel.
  kStray,
};

/// One value per point: from its LAS class if `use_classes` is set and the class says, and else from the shape of the
/// scan around it. docs/vegetation.md explains how.
std::vector<Cover> find_cover(Epoch& epoch, bool use_classes = true);

/// A product of the survey, for its maps: where the plants stood that were removed from the reference.
struct Plants {
  std::vector<Point> points;
  /// Why the current scan is of no use, if it is all fog or plants. That is a cause for refusal, and no fault of the
  /// input.
  std::string lack_of_current_surface;
};

struct VegetationOptions {
  bool measure = false;
  bool classes = true;

  void declare(Parameters& p) {
    p.add("measure", measure, "Measures plants like any other surface: nothing is removed.");
    p.add("classes", classes, "Trusts the file's LAS classes. If false, the shape of the scan alone decides.");
  }
};

/// The rows of plants get the status `vegetation`, and those of strays `sparse`. Throws InputError if a whole scan is
/// nothing else.
class VegetationStage : public WithOptions<PerScanStage, VegetationOptions> {
 public:
  static constexpr auto kName = "vegetation";
  static constexpr auto kSummary = "Removes plants, water and stray points, and leaves the hard surface";

  [[nodiscard]] StageKind kind() const final { return StageKind::kFilter; }
  [[nodiscard]] Contract contract() const override;
  void run(Survey& survey, Findings& findings) override;

 private:
  void apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) override;
};

}  // namespace stillpoint
