#include "stillpoint/change/surface_distance.hpp"

#include <algorithm>

#include "large_change.hpp"
#include "smoothing.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

float square(float value) { return value * value; }

void add_pose_variance(const Survey& survey, std::span<float> variance) {
  const PoseUncertainty pose = survey.alignment().uncertainty_in(survey.frame);
  if (pose.covariance.isZero(0)) return;
  const Eigen::Matrix<float, 6, 6> covariance = pose.covariance.cast<float>();
  const Point pivot = pose.pivot.cast<float>();
  parallel_for(variance.size(), [&](std::size_t i) {
    const Point& normal = survey.reference.normals[i];
    const Point lever = (survey.reference.points()[i] - pivot).cross(normal);
    const std::array row{lever.x(), lever.y(), lever.z(), normal.x(), normal.y(), normal.z()};
    float half = 0;
    for (int a = 0; a < 6; ++a) {
      float sum = 0.5F * covariance(a, a) * row[a];
      for (int b = 0; b < a; ++b) sum += covariance(a, b) * row[b];
      half += sum * row[a];
    }
    variance[i] += std::max(2 * half, 0.0F);
  });
}

/// The least deviation that, added to the others, puts 95 % of the stable ground within its lod95.
double measure_correlated_error(std::span<const Index> ground, std::span<const float> displacement,
                                std::span<const float> variance, const SurfacePairs& pairs, double from_verdict) {
  if (ground.size() < 100) return from_verdict;
  std::vector<float> missing;
  std::vector<float> noise_variances;
  for (const Index i : gather(ground, even_sample(static_cast<Index>(ground.size()), 100000))) {
    missing.push_back(square(displacement[i] / static_cast<float>(kSigmasAt95)) - variance[i]);
    noise_variances.push_back(pairs.own[i].noise_variance + pairs.found[i].noise_variance);
  }
  // Not the median: between the steps of quantised depths, most fits see no noise at all.
  const double noise = std::sqrt(quantile(std::move(noise_variances), 0.75));
  const double bound = std::max(kMostCorrelated * noise, from_verdict);
  return std::sqrt(std::clamp(quantile(missing, 0.95), 0.0, bound * bound));
}

}  // namespace

void SurfaceDistanceStage::run(Survey& survey, Findings& findings) {
  survey.require_current();
  Epoch& reference = survey.reference;
  const int count = options.count
                        ? *options.count
                        : static_cast<int>(reference.site_wide("count", [&] { return suitable_fit_count(reference); }));
  const float max_depth = options.max_depth ? static_cast<float>(options.max_depth->in(reference.scale())) : kUnbounded;
  SurfacePairs pairs = pair_surfaces(survey, count, max_depth);
  const LargeChange large_change = find_large_change(survey, pairs, count, max_depth);
  pairs.radius = std::vector<float>();  // The smoothing needs the room.

  const std::span<float> displacement = reference.columns.add(keys::kDisplacement, reference.size());
  const std::span<float> lod95 = reference.columns.add(keys::kLod95, reference.size());
  const std::span<std::uint8_t> status = add_status(reference.columns, reference.size());
  parallel_for(status.size(), [&](std::size_t i) {
    if (!pairs.found[i].exists()) status[i] = pairs.own[i].exists() ? kUnobserved : kSparse;
  });
  const std::span<float> variance = lod95;
  smooth_distances(pairs, reference.neighbours(count), count,
                   options.smoothing.value_or(count < kDefaultNeighbours ? 1 : 2), displacement, variance);
  add_pose_variance(survey, variance);

  const double correlated = options.correlated_error ? options.correlated_error->in(reference.scale())
                                                     : reference.site_wide("correlated_error", [&] {
                                                         return measure_correlated_error(
                                                             measured_stable_ground(reference, false), displacement,
                                                             variance, pairs, survey.alignment().errors.correlated);
                                                       });
  const float added = square(static_cast<float>(correlated)) + square(reference.resolution());
  parallel_for(lod95.size(),
               [&](std::size_t i) { lod95[i] = static_cast<float>(kSigmasAt95) * std::sqrt(variance[i] + added); });
  reference.columns.add(keys::kSystematic, reference.size(), static_cast<float>(correlated));
  large_change.enter(survey);
  findings.record("count", static_cast<double>(count));
  findings.record("correlated_error", correlated);
  findings.record("median_lod95", median(sample_of(lod95)));
}

}  // namespace stillpoint
