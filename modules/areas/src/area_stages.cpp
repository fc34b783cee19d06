#include "stillpoint/areas/area_stages.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"

namespace stillpoint {

Contract ExcludeStage::contract() const {
  options.check();
  return {.reads = options.reads()};
}

std::vector<std::uint8_t> ExcludeStage::select(Epoch& epoch, const Frame& frame, const Scale& /*scale*/) {
  std::vector<std::uint8_t> flags = select_area(options, epoch, frame).inside;
  for (std::uint8_t& flag : flags) flag ^= 1;
  return flags;
}

Contract StableAreaStage::contract() const {
  options.check();
  return {{}, {keys::kAnchor}, options.reads()};
}

void StableAreaStage::apply(Epoch& epoch, const Frame& frame, const Scale& /*scale*/, Findings& findings) {
  const Selection area = select_area(options, epoch, frame);
  const auto count = std::ranges::count(area.inside, 1);
  if (count == 0 && epoch.site.is_whole)
    throw InputError("no point of the reference lies in the stable area.{}", area.comparison);
  if (!epoch.columns.contains(keys::kAnchor)) epoch.columns.add(keys::kAnchor, epoch.size());
  const std::span<std::uint8_t> anchor = epoch.columns.edit(keys::kAnchor);
  std::ranges::transform(anchor, area.inside, anchor.begin(), std::bit_or());
  findings.record("points_anchored", static_cast<double>(count));
}

}  // namespace stillpoint
