#include <cmath>

#include "stillpoint/stage/plugin_manifest.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

class RejectedPatches : public ChangeStage {
 public:
  static constexpr auto kName = "rejected_patches";
  static constexpr auto kSummary = "Reports as changed the patches that supervoxel or piecewise_icp rejected";

  void declare(Parameters& /*parameters*/) override {}
  [[nodiscard]] Contract contract() const override {
    return {{"rejected", keys::kStatus, keys::kDisplacement}, {}, Reads{}};
  }

  void run(Survey& survey, Findings& /*findings*/) override {
    Columns& columns = survey.reference.columns;
    const std::span<const std::uint8_t> rejected = columns.get<std::uint8_t>("rejected");
    const std::span<const float> displacement = columns.get(keys::kDisplacement);
    const std::span<std::uint8_t> status = columns.edit(keys::kStatus);
    parallel_for(status.size(), [&](std::size_t i) {
      if (!is_measured(status[i])) return;
      status[i] = rejected[i] != 0 && std::abs(displacement[i]) >= survey.tolerance ? kChanged : kUnchanged;
    });
  }
};

}  // namespace
}  // namespace stillpoint

STILLPOINT_PLUGIN(stillpoint::RejectedPatches);
