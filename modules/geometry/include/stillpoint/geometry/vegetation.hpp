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

struct VegetationOptions {
  bool measure = false;
  bool classes = true;

  void declare(Parameters& p) {
    p.add("measure", measure, "Measures plants like any other surface: nothing is removed.");
    p.add("classes", classes, "Trusts the file's LAS classes. If false, the shape of the scan alone decides.");
  }
};

class VegetationStage : public WithOptions<FilterStage, VegetationOptions> {
 public:
  static constexpr auto kName = "vegetation";
  static constexpr auto kSummary = "Removes plants, water and stray points, and leaves the hard surface";

 private:
  std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) override;
};

}  // namespace stillpoint
