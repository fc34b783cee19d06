#include "error_model.hpp"

#include <algorithm>

#include "level_factors.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/registration/scale_error.hpp"
#include "stillpoint/registration/stable_ground.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::levels;

/// With more stable points, the fit only takes longer.

constexpr std::size_t kMostExamples = 60'000;

float square(float value) { return value * value; }

/// The variance of a pose's error along a direction, at a point.
class PoseVariance {
 public:
  PoseVariance(const Matrix6d& covariance, const Eigen::Vector3d& pivot)
      : covariance_(covariance.cast<float>()), pivot_(pivot.cast<float>()), is_zero_(covariance.isZero(0)) {}

  [[nodiscard]] bool is_zero() const { return is_zero_; }
  [[nodiscard]] float along(const Point& direction, const Point& point) const {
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

 private:
  Eigen::Matrix<float, 6, 6> covariance_;
  Point pivot_;
  bool is_zero_;
};

/// What is known of each point's error before the stable ground has been asked.
class KnownErrors {
 public:
  KnownErrors(const Survey& survey, const SurfacePairs& pairs)
      : pairs_(pairs),
        steps_(survey.alignment().errors.steps),
        noise_(survey.alignment().errors.noise),
        to_current_file_(survey.alignment().pose.linear().transpose().cast<float>()),
        uncertainty_(survey.alignment().uncertainty_in(survey.frame)),
        pose_(uncertainty_.covariance, uncertainty_.pivot),
        doubt_(uncertainty_.doubt, uncertainty_.pivot),
        of_warp_(survey.reference.columns.get_or_empty(kWarpVariance)) {}

  /// Of the pose, the scale and the rounding, none of which averages out.
  [[nodiscard]] float variance(Index i) const {
    const Point& point = pairs_.reference.points()[i];
    const Point& normal = pairs_.reference.normals[i];
    const float radius = pairs_.radius[i];
    const auto stretch =
        static_cast<float>(error_of_scale(normal.dot(point - uncertainty_.pivot.cast<float>()), noise_));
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

 private:
  const SurfacePairs& pairs_;
  PerScan<Eigen::Vector3d> steps_;
  double noise_;
  Eigen::Matrix3f to_current_file_;
  PoseUncertainty uncertainty_;
  PoseVariance pose_;
  PoseVariance doubt_;
  std::span<const float> of_warp_;
};

/// What tells one kind of surface from another.
class SurfaceKinds {
 public:
  SurfaceKinds(Epoch& reference, const SurfacePairs& pairs, int count) : pairs_(pairs), shapes_(reference.size()) {
    for_each_shape(reference, Neighbourhood::nearest(count), [&](Index i, const Shape& shape) {
      const Point spread = shape.variances.array() + square(reference.resolution());
      shapes_[i] = {spread[0] / spread[1], spread[2] / spread[1]};
    });
  }

  [[nodiscard]] LevelFactors::Traits traits(Index i, float variance) const {
    const Epoch& reference = pairs_.reference;
    float grazing = 1;
    if (!reference.scanners.empty()) {
      const Point beam = (reference.scanners[reference.station(i)].cast<float>() - reference.points()[i]).normalized();
      grazing = 1 / (std::fmin(std::abs(beam.dot(reference.normals[i])), 1.0F) + 0.02F);
    }
    // The scatter, the size of the fit, the gap that it spans, scan lines, edges and relief, and the incidence.
    LevelFactors::Traits traits{std::sqrt(variance),
                                pairs_.radius[i],
                                pairs_.found[i].gap + 0.1F * pairs_.radius[i],
                                std::sqrt(shapes_[i].elongation),
                                std::sqrt(shapes_[i].thickness),
                                grazing};
    for (float& trait : traits) trait = std::log(trait);
    return traits;
  }

 private:
  /// Ratios of the variances of the nearest points.
  struct Proportions {
    float elongation;
    float thickness;
  };

  const SurfacePairs& pairs_;
  std::vector<Proportions> shapes_;
};

/// A change that is too faint for the alignment to see passes for stable ground, and would raise the levels until it is
/// hidden. This drops the runs of neighbouring points whose mean is far off that of the others.
std::vector<Index> without_faint_change(std::span<const Index> points, std::span<const float> displacement,
                                        std::span<const float> variance) {
  std::vector<float> means((points.size() + kRun - 1) / kRun);
  for (std::size_t k = 0; k < points.size(); ++k)
    means[k / kRun] += displacement[points[k]] / std::sqrt(variance[points[k]]) / kRun;
  const double limit = kFaintChange * robust_spread(means).sigma;
  std::vector<Index> kept =
      gather(points, indices_where(points.size(), [&](Index k) { return std::abs(means[k / kRun]) <= limit; }));
  return 2 * kept.size() > points.size() ? kept : std::vector<Index>(points.begin(), points.end());
}

}  // namespace

void set_levels_of_detection(Survey& survey, const SurfacePairs& pairs, int count, std::optional<double> given) {
  Epoch& reference = survey.reference;
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<float> variance = reference.columns.edit(keys::kLod95);
  const std::span<float> systematic = reference.columns.add(keys::kSystematic, reference.size(), kUnknown);
  const std::span<float> unexplained = reference.columns.add(keys::kUnexplained, reference.size());
  const KnownErrors known(survey, pairs);
  const auto for_each_measured = [&](const auto& visit) {
    parallel_for(variance.size(), [&](Index i) {
      if (!std::isnan(variance[i])) visit(i);
    });
  };
  for_each_measured([&](Index i) {
    systematic[i] = known.variance(i);
    variance[i] += systematic[i] + square(reference.resolution());
  });

  const SurfaceKinds kinds(reference, pairs, count);
  const std::vector<double> numbers = given ? std::vector<double>() : reference.site_wide_list("level_factors", [&] {
    const std::vector<Index> ground = measured_stable_ground(reference, false);
    if (ground.size() < kFewestExamples) return std::vector<double>();
    const std::vector<Index> chosen = without_faint_change(
        gather<Index>(ground, even_sample(static_cast<Index>(ground.size()), kMostExamples)), displacement, variance);
    std::vector<LevelFactors::Example> examples(chosen.size());
    parallel_for(chosen.size(), [&](std::size_t k) {
      const Index i = chosen[k];
      examples[k] = {kinds.traits(i, variance[i]),
                     std::abs(displacement[i]) / static_cast<float>(kSigmasAt95 * std::sqrt(variance[i]))};
    });
    return LevelFactors::fit(examples);
  });
  const std::optional<LevelFactors> factors = numbers.empty() ? std::nullopt : std::optional(LevelFactors(numbers));

  const GroundErrors& of_ground = survey.alignment().errors;
  // Any smooth misfit is allowed a little in the alignment. That may as well be a faint change, which must not hide
  // itself.
  const auto uniform = static_cast<float>(
      given ? *given * *given
            : std::max(0.0, std::pow(of_ground.correlated, 2) - std::pow(kSmoothMisfit * of_ground.noise, 2)));
  for_each_measured([&](Index i) {
    float added = uniform;
    if (factors) {
      // What the alignment found all over the stable ground is the instrument's, and no kind of surface is free of it.
      // Without a bound, ground that moved in a way that looks like error would explain itself away.
      const float scatter =
          std::max(pairs.own[i].noise_variance + pairs.found[i].noise_variance, square(of_ground.noise));
      const float most = square(kMostCorrelated) * scatter + square(kSteepestUnseen * pairs.found[i].gap) + uniform;
      added = std::clamp((square(factors->at(kinds.traits(i, variance[i]))) - 1) * variance[i], uniform, most);
    }
    unexplained[i] = std::sqrt(added);
    systematic[i] = std::sqrt(systematic[i] + added);
    variance[i] = static_cast<float>(kSigmasAt95) * std::sqrt(variance[i] + added);
  });
}

}  // namespace stillpoint
