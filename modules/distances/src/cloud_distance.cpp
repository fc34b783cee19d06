#include "stillpoint/distances/cloud_distance.hpp"

#include <algorithm>

#include "change_columns.hpp"
#include "counterparts.hpp"
#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

double measure_deviation(const Epoch& reference, std::span<const Counterpart> counterparts, Findings& findings) {
  std::vector<float> offsets(counterparts.size());
  std::ranges::transform(counterparts, offsets.begin(), [](const Counterpart& counterpart) {
    return counterpart.index == kNoIndex ? kUnknown : counterpart.along;
  });
  const double on_stable = robust_spread(gather<float>(offsets, stable_points(reference.columns))).sigma;
  if (!std::isnan(on_stable)) return on_stable;
  findings.notes.emplace_back(
      "No stable ground was measured, so the level of detection comes from the spread of all distances. It is too "
      "high if most of the scene moved.");
  return robust_spread(offsets).sigma;
}

}  // namespace

Contract CloudDistanceStage::contract() const {
  Contract contract{{"normals"}, ChangeColumns::names(), Reads{{options.max_gap.value_or(0)}}};
  if (!options.deviation) contract.needs.push_back(keys::kStable);
  return contract;
}

void CloudDistanceStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  const std::vector<Counterpart> counterparts = find_counterparts(survey, options.max_gap);
  const double deviation =
      std::fmax(reference.resolution(),
                options.deviation ? options.deviation->in(reference.scale()) : reference.site_wide("deviation", [&] {
                  return measure_deviation(reference, counterparts, findings);
                }));
  findings.record("deviation", deviation);

  const ChangeColumns change(reference.columns, reference.size(), survey.tolerance);
  parallel_for(reference.size(), [&](std::size_t i) {
    const auto [index, along, across] = counterparts[i];
    if (std::isnan(along)) return change.set_unmeasured(i, kSparse);
    if (index == kNoIndex) return change.set_unmeasured(i, kUnobserved);
    change.set(i, std::copysign(std::hypot(double{along}, across), along), std::hypot(kSigmasAt95 * deviation, across));
  });
}

}  // namespace stillpoint
