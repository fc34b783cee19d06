#include "surface_mean.hpp"

#include <Eigen/LU>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using Sample = SurfaceMean::Sample;

/// The squared residuals of a surface that moved evenly are about 1 times the points' variances, and seldom this.
constexpr double kEven = 1.5;
/// A plane through a bowl misses its middle by the root of this many times the mean squared residual.
constexpr double kMissPerResidual = 3;
/// In deviations. Farther from the plane, a value soon counts for nothing.
constexpr double kWild = 3;
/// Points along one line show no slope across it. This share of their weight holds the plane level.
constexpr double kLevelling = 0.01;
constexpr int kRounds = 4;

/// A pipeline may state no error at all.
double deviation_of(const Sample& sample) { return std::fmax(sample.measured.lod95 / kSigmasAt95, 1e-30); }

}  // namespace

SurfaceMean::SurfaceMean(std::span<const Sample> samples) {
  if (samples.empty()) return;
  const auto median_of = [&](const auto& value) {
    return median(sample_of(samples.size(), [&](std::size_t k) { return value(samples[k]); }));
  };
  double reach = std::numeric_limits<float>::min();
  for (const Sample& sample : samples) reach = std::max(reach, sample.offset.norm());
  const auto terms = [&](const Sample& sample) {
    return Eigen::Vector3d(1, sample.offset.x() / reach, sample.offset.y() / reach);
  };
  Eigen::Vector3d plane(median_of([](const Sample& sample) { return sample.measured.displacement; }), 0, 0);
  const auto score = [&](const Sample& sample) {
    return std::abs(sample.measured.displacement - plane.dot(terms(sample))) / deviation_of(sample);
  };

  std::vector<double> weights(samples.size());
  Eigen::Matrix3d inverse;
  double wild = kWild;
  for (int round = 0; round < kRounds; ++round) {
    wild = kWild * std::max(1.0, kSigmaPerMad * median_of(score));
    Eigen::Matrix3d left = Eigen::Matrix3d::Zero();
    Eigen::Vector3d right = Eigen::Vector3d::Zero();
    for (std::size_t k = 0; k < samples.size(); ++k) {
      const Sample& sample = samples[k];
      weights[k] = 1 / (std::pow(deviation_of(sample), 2) * (1 + std::pow(std::pow(score(sample) / wild, 2), 2)));
      left += weights[k] * terms(sample) * terms(sample).transpose();
      right += weights[k] * sample.measured.displacement * terms(sample);
    }
    left.diagonal().tail<2>().array() += kLevelling * left(0, 0);
    inverse = left.inverse();
    plane = inverse * right;
  }

  double shared = 0;
  double noise = 0;
  double squared_noise = 0;
  double misfit = 0;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    const double part = weights[k] * inverse.row(0).dot(terms(samples[k])) * deviation_of(samples[k]);
    const double share = std::max<double>(samples[k].measured.shared, std::sqrt(method::levels::kSharedAllOver));
    shared += part * share;
    noise += std::abs(part) * std::sqrt(1 - share * share);
    squared_noise += part * part * (1 - share * share);
    misfit += std::pow(std::min(score(samples[k]), wild), 2) / static_cast<double>(samples.size());
  }
  // Fits overlap, so it takes many points to make one independent value.
  noise = std::min(noise, std::sqrt(method::kPointsPerValue * squared_noise));
  const double missed = std::sqrt(kMissPerResidual * std::max(0.0, misfit - 1)) * median_of(deviation_of);
  displacement = static_cast<float>(plane[0]);
  systematic = static_cast<float>(std::abs(shared));
  lod95 = static_cast<float>(kSigmasAt95 * std::hypot(shared, noise, missed));
  is_even = misfit <= kEven;
}

}  // namespace stillpoint
