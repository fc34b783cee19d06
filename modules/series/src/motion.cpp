#include "motion.hpp"

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/series/times.hpp"

namespace stillpoint::series {
namespace {

/// The points whose errors one displacement shares, through its fits and its smoothing.
constexpr double kPointsPerValue = 100;

struct Mean {
  double value;
  double lod95;
  double count;
};

Mean mean_over(const Columns& columns, std::span<const Index> points, double common_error) {
  const std::span<const float> displacement = columns.get(keys::kDisplacement);
  const std::span<const float> lod95 = columns.get(keys::kLod95);
  const Eigen::Array3d sums =
      parallel_sum(points.size(), Eigen::Array3d(0, 0, 0), [&](Eigen::Array3d& sum, std::size_t k) {
        const Index i = points[k];
        if (!std::isnan(displacement[i])) sum += Eigen::Array3d(1, displacement[i], lod95[i] * lod95[i]);
      });
  const double from_noise = sums[2] / sums[0] * std::min(1.0, kPointsPerValue / sums[0]);
  return {sums[1] / sums[0], std::hypot(std::sqrt(from_noise), kSigmasAt95 * common_error), sums[0]};
}

/// `middle` gets the day that the velocity belongs to.
Motion velocity_of(std::span<const Sample> samples, double& middle) {
  double distance = 0;
  double days = 0;
  double variance = 0;
  for (std::size_t k = 0; k < samples.size(); ++k) {
    if (std::isnan(samples[k].increment)) continue;
    distance += samples[k].increment;
    days += samples[k].interval / kSecondsPerDay;
    // In a run of increments, the errors of the scans in between cancel. Half of an increment's variance is each
    // scan's.
    const bool starts = k == 0 || std::isnan(samples[k - 1].increment);
    const bool ends = k + 1 == samples.size() || std::isnan(samples[k + 1].increment);
    variance += std::pow(samples[k].increment_lod95, 2) * ((starts ? 0.5 : 0) + (ends ? 0.5 : 0));
  }
  middle = samples.back().time / kSecondsPerDay - days / 2;
  Motion motion{distance / days, std::sqrt(variance) / days};
  if (std::abs(motion.velocity) > motion.velocity_lod95) motion.inverse_velocity = 1 / std::abs(motion.velocity);
  return motion;
}

/// A mean over several increments lags behind a movement that speeds up or stops. So this takes as many of the last
/// ones as agree: up to the first whose interval no longer meets those of all the shorter runs.
Motion current_velocity(std::span<const Sample> samples) {
  Motion motion;
  double low = -HUGE_VAL;
  double high = HUGE_VAL;
  double middle = 0;
  for (std::size_t count = 1; count <= samples.size(); ++count) {
    const Motion longer = velocity_of(samples.last(count), middle);
    low = std::fmax(low, longer.velocity - longer.velocity_lod95);
    high = std::fmin(high, longer.velocity + longer.velocity_lod95);
    if (low > high) break;
    motion = longer;
  }
  return motion;
}

/// Without those that saw next to nothing. What moved meanwhile is the difference of the displacements on either side.
std::vector<Sample> across_gaps(std::span<const Sample> samples) {
  std::vector<Sample> seen;
  for (Sample sample : samples) {
    if (sample.coverage < kLeastCoverage) continue;
    // Two majorities have points in common, so their means are comparable.
    if (std::isnan(sample.increment) && !seen.empty() && std::min(sample.coverage, seen.back().coverage) > 0.5) {
      sample.increment = sample.displacement - seen.back().displacement;
      sample.increment_lod95 = std::hypot(sample.lod95, seen.back().lod95);
      sample.interval = sample.time - seen.back().time;
    }
    seen.push_back(sample);
  }
  return seen;
}

}  // namespace

Sample Measurements::sample(std::span<const Index> points) const {
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  for (const Index i : points) centre += survey.reference.points()[i].cast<double>();
  centre = survey.frame.to_file(centre / static_cast<double>(points.size()));
  const Mean total = mean_over(cumulative, points, epoch.common_error);
  const Mean step = mean_over(
      increment, points, std::hypot(epoch.common_error, predecessor.is_reference() ? 0 : predecessor.common_error));
  const bool has_step = step.count >= kLeastCoverage * static_cast<double>(points.size());
  return {epoch.time,  total.count / static_cast<double>(points.size()),
          centre.x(),  centre.y(),
          centre.z(),  total.value,
          total.lod95, has_step ? step.value : NAN,
          step.lod95,  epoch.time - predecessor.time};
}

Motion motion_at_end(std::span<const Sample> all, std::size_t window) {
  const std::vector<Sample> seen = across_gaps(all.last(std::min(all.size(), kWindowsForForecast * window)));
  const std::span<const Sample> samples = seen;
  if (samples.empty()) return {};
  const auto window_to = [&](std::size_t end) { return samples.first(end).last(std::min(window, end)); };
  double middle = 0;
  Motion motion = current_velocity(window_to(samples.size()));

  // A line through the last inverse velocities, back to the first that is not known.
  Eigen::Matrix3d moments = Eigen::Matrix3d::Zero();
  for (std::size_t end = samples.size(); end > 0 && samples.size() - end <= (kWindowsForForecast - 1) * window; --end) {
    const double inverse = velocity_of(window_to(end), middle).inverse_velocity;
    if (std::isnan(inverse)) break;
    const Eigen::Vector3d terms(1, middle - all.back().time / kSecondsPerDay, inverse);
    moments += terms * terms.transpose();
  }
  const Eigen::Vector2d mean = moments.block<2, 1>(1, 0) / moments(0, 0);
  const Eigen::Matrix2d spread = moments.block<2, 2>(1, 1) / moments(0, 0) - mean * mean.transpose();
  const bool falls_steadily = moments(0, 0) >= 5 && spread(0, 1) < -0.9 * std::sqrt(spread(0, 0) * spread(1, 1));
  if (falls_steadily) motion.days_to_failure = std::max(0.0, mean[0] - mean[1] * spread(0, 0) / spread(0, 1));
  return motion;
}

}  // namespace stillpoint::series
