#include "stillpoint/change/surface_distance.hpp"

#include <algorithm>

#include "error_model.hpp"
#include "large_change.hpp"
#include "smoothing.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

void SurfaceDistanceStage::run(Survey& survey, Findings& findings) {
  survey.require_current();
  Epoch& reference = survey.reference;
  const int count = options.count
                        ? *options.count
                        : static_cast<int>(reference.site_wide("count", [&] { return suitable_fit_count(reference); }));
  const float max_depth = options.max_depth ? static_cast<float>(options.max_depth->in(reference.scale())) : kUnbounded;
  SurfacePairs pairs = pair_surfaces(survey, count, max_depth);
  const LargeChange large_change = find_large_change(survey, pairs, count, max_depth);

  const std::span<float> displacement = reference.columns.add(keys::kDisplacement, reference.size());
  const std::span<float> lod95 = reference.columns.add(keys::kLod95, reference.size());
  const std::span<std::uint8_t> status = add_status(reference.columns, reference.size());
  parallel_for(status.size(), [&](std::size_t i) {
    if (!pairs.found[i].exists()) status[i] = pairs.own[i].exists() ? kUnobserved : kSparse;
  });
  const std::span<float> variance = lod95;
  smooth_distances(pairs, reference.neighbours(count), count,
                   options.smoothing.value_or(count < kDefaultNeighbours ? 1 : 2), displacement, variance);
  set_levels_of_detection(
      survey, pairs, count,
      options.correlated_error ? std::optional(options.correlated_error->in(reference.scale())) : std::nullopt);
  large_change.enter(survey);
  findings.record("count", static_cast<double>(count));
  findings.record("correlated_error", median(sample_of(reference.columns.get(keys::kSystematic))));
  findings.record("median_lod95", median(sample_of(lod95)));
}

}  // namespace stillpoint
