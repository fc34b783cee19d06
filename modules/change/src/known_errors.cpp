#include "known_errors.hpp"

#include <algorithm>

#include "stillpoint/core/square.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/registration/corrections.hpp"
#include "stillpoint/registration/scale_error.hpp"

namespace stillpoint {

using method::levels::kTiltByChance;

float KnownErrors::PoseVariance::along(const Point& direction, const Point& point) const {
  const Point lever = (point - pivot_).cross(direction);
  const std::array row{lever.x(), lever.y(), lever.z(), direction.x(), direction.y(), direction.z()};
  float half = 0;
  for (int a = 0; a < 6; ++a) {
    float sum = 0.5F * covariance_(a, a) * row[a];
    for (int b = 0; b < a; ++b) sum += covariance_(a, b) * row[b];
    half += sum * row[a];
  }
  return std::max(2 * half, 0.0F);
}

KnownErrors::KnownErrors(const Survey& survey, const SurfacePairs& pairs)
    : pairs_(pairs),
      steps_(survey.alignment().errors.steps),
      noise_(survey.alignment().errors.noise),
      to_current_file_(survey.alignment().pose.linear().transpose().cast<float>()),
      uncertainty_(survey.alignment().uncertainty_in(survey.frame)),
      pose_(uncertainty_.covariance, uncertainty_.pivot),
      doubt_(uncertainty_.doubt, uncertainty_.pivot),
      of_warp_(survey.reference.columns.get_or_empty(kWarpVariance)) {}

float KnownErrors::variance(Index i) const {
  const Point& point = pairs_.reference.points()[i];
  const Point& normal = pairs_.reference.normals[i];
  const float radius = pairs_.radius[i];
  const auto stretch = static_cast<float>(error_of_scale(normal.dot(point - uncertainty_.pivot.cast<float>()), noise_));
  float sum = pose_.along(normal, point) + square(stretch) +
              rounding_variance(steps_[0], normal, radius, pairs_.own[i].noise_variance) +
              rounding_variance(steps_[1], to_current_file_ * normal, radius, pairs_.found[i].noise_variance);
  if (!of_warp_.empty()) sum += of_warp_[i];
  if (doubt_.is_zero()) return sum;
  const Point across = normal.unitOrthogonal();
  const float tilt_variance = pairs_.own[i].variance() / (2 * square(radius));
  const float by_chance =
      kTiltByChance * tilt_variance * (doubt_.along(across, point) + doubt_.along(normal.cross(across), point));
  return sum + std::max(0.0F, doubt_.along(normal, point) - by_chance);
}

}  // namespace stillpoint
