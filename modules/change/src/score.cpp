#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/change/multiscale.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

Contract ScoreStage::contract() const {
  return {{"normals"},
          {keys::kDisplacement, keys::kStatus, "residual", "confidence", keys::kScore},
          Reads{{options.max_gap.value_or(0)}}};
}

void ScoreStage::run(Survey& survey, Findings& /*findings*/) {
  Epoch& reference = survey.reference;
  survey.require_current();
  const Index size = reference.size();
  const std::span<float> displacement = reference.columns.add(keys::kDisplacement, size);
  const std::span<std::uint8_t> status = add_status(reference.columns, size);
  const std::span<float> residual = reference.columns.add<float>("residual", size);
  const std::span<float> confidence = reference.columns.add<float>("confidence", size);
  const std::span<float> score = reference.columns.add(keys::kScore, size);

  const std::vector<Nearest> nearest = find_nearest(survey.current.tree(), reference.points());
  const auto offset = [&](std::size_t i) -> Point {
    return survey.current.points()[nearest[i].index] - reference.points()[i];
  };

  reference.prepare_neighbours(options.counts);
  const float share = 1 / static_cast<float>(options.counts.size());
  std::vector<float> planarity(size);
  std::vector<float> density(size);
  for (const int count : options.counts) {
    for_each_shape(reference, Neighbourhood::nearest(count), [&](Index i, const Shape& shape) {
      // Along a single scan line this scale has no normal of its own.
      const Point& oriented = reference.normals[i];
      const Point normal =
          shape.spans_plane() ? std::copysign(1.0F, shape.normal.dot(oriented)) * shape.normal : oriented;
      const float along_normal = normal.dot(offset(i));  // Equation 8
      displacement[i] += share * along_normal;
      residual[i] += share * std::abs(along_normal);  // Equation 9
      planarity[i] = shape.planarity();
      density[i] = shape.density();
    });
    const auto typical_density =
        static_cast<float>(reference.site_wide(fmt::format("density_{}", count), [&] { return median(density); }));
    const auto least = static_cast<float>(options.min_confidence);
    parallel_for(size, [&](std::size_t i) {
      const float relative_density = density[i] < typical_density ? density[i] / typical_density : 1;  // Equation 6
      confidence[i] += share * std::clamp(planarity[i] * relative_density, least, 1.0F);               // Equations 7, 9
    });
  }

  const float max_gap = options.max_gap ? static_cast<float>(options.max_gap->in(reference.scale())) : kUnbounded;
  parallel_for(size, [&](std::size_t i) {
    const Point& normal = reference.normals[i];
    if (options.distance == ScoreOptions::Distance::kPoint) {
      residual[i] = offset(i).norm();
      displacement[i] = std::copysign(residual[i], displacement[i]);
    }
    score[i] = residual[i] * std::pow(confidence[i], static_cast<float>(options.confidence_exponent));  // Equation 10
    status[i] = normal.hasNaN() ? kSparse : (offset(i).cross(normal).norm() > max_gap ? kUnobserved : kUnchanged);
    if (!is_measured(status[i])) displacement[i] = residual[i] = score[i] = kUnknown;
  });
}

}  // namespace stillpoint
