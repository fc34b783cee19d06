#include "motion.hpp"

#include <algorithm>
#include <ranges>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/series/times.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {
namespace {

/// A few points at edges, with this many times the usual lod95, would otherwise set the error of a whole region's mean.
constexpr double kVague = 3;

struct Mean {
  double value;
  double lod95;
  double count;
};

Mean mean_over(const Columns& columns, std::span<const Index> points, double common_error) {
  const std::span<const float> displacement = columns.get(keys::kDisplacement);
  const std::span<const float> lod95 = columns.get(keys::kLod95);
  const double vague = kVague * median(sample_of(points.size(), [&](std::size_t k) { return lod95[points[k]]; }));
  const Eigen::Array4d sums =
      parallel_sum(points.size(), Eigen::Array4d::Zero().eval(), [&](Eigen::Array4d& sum, std::size_t k) {
        const Index i = points[k];
        if (std::isnan(displacement[i])) return;
        // A fallen block has wide levels too, and must count.
        if (lod95[i] > vague && std::abs(displacement[i]) < 2 * lod95[i]) {
          sum[3] += 1;
        } else {
          sum += Eigen::Array4d(1, displacement[i], lod95[i] * lod95[i], 1);
        }
      });
  const double from_noise = sums[2] / sums[0] * std::min(1.0, kPointsPerValue / sums[0]);
  return {sums[1] / sums[0], std::hypot(std::sqrt(from_noise), kSigmasAt95 * common_error), sums[3]};
}

/// The points whose errors one vector shares: those of its window.
constexpr double kPointsPerVector = 1600;
/// Without a body that slid, the mean vector must be this many times both its lod95 and the displacement.
constexpr double kClearlySliding = 2;

struct MeanVector {
  Eigen::Vector3d value = Eigen::Vector3d::Constant(NAN);
  double lod95 = NAN;
};

/// Of the vectors less the earlier ones, if those are given. Each point counts with both or not at all, or a region
/// that grows would seem to change its pace.
MeanVector mean_vector(const Vectors& vectors, const Vectors* earlier, std::span<const Index> points,
                       double common_error) {
  using Sums = Eigen::Matrix<double, 5, 1>;
  const Sums sums = parallel_sum(points.size(), Sums::Zero().eval(), [&](Sums& sum, std::size_t k) {
    const Index i = points[k];
    if (!vectors.is_known(i) || (earlier != nullptr && !earlier->is_known(i))) return;
    sum.head<3>() += (earlier != nullptr ? Point(vectors[i] - (*earlier)[i]) : vectors[i]).cast<double>();
    sum[3] += std::pow(vectors.lod95(i), 2) + (earlier != nullptr ? std::pow(earlier->lod95(i), 2) : 0);
    ++sum[4];
  });
  const double count = sums[4];
  if (count < kLeastCoverage * static_cast<double>(points.size())) return {};
  const double from_noise = sums[3] / count * std::min(1.0, kPointsPerVector / count);
  return {sums.head<3>() / count, std::hypot(std::sqrt(from_noise), kRadiusPerDeviation * common_error)};
}

Eigen::Vector3d step_of(const Sample& sample) { return {sample.step_x, sample.step_y, sample.step_z}; }

/// Null if none has.
const Sample* last_with_vector(std::span<const Sample> samples) {
  const auto last =
      std::find_if(samples.rbegin(), samples.rend(), [](const Sample& sample) { return !std::isnan(sample.motion_x); });
  return last == samples.rend() ? nullptr : &*last;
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

/// A mean over several increments lags behind a movement that speeds up or stops. So this takes in one after another
/// from the last, for as long as their mean agrees with those of all the shorter runs.
Motion current_velocity(std::span<const Sample> samples) {
  std::vector<Motion> runs;
  double middle = 0;
  for (std::size_t count = 1; count <= samples.size(); ++count) {
    const Motion longer = velocity_of(samples.last(count), middle);
    const auto differs = [&](const Motion& shorter) {
      // Both have the last scan's error, which is half of each one's variance.
      const double a = shorter.velocity_lod95;
      const double b = longer.velocity_lod95;
      return std::abs(shorter.velocity - longer.velocity) > std::sqrt(a * a + b * b - a * b);
    };
    if (std::ranges::any_of(runs, differs)) break;
    runs.push_back(longer);
  }
  return runs.back();
}

/// Without those that saw next to nothing. What moved meanwhile is the difference of the displacements on either side.
std::vector<Sample> across_gaps(std::span<const Sample> samples) {
  std::vector<Sample> seen;
  for (Sample sample : samples) {
    if (!sample.is_seen()) continue;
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

Correlogram Measurements::on_stable_ground() const {
  const std::span<const std::uint8_t> stable = cumulative.get_or_empty(keys::kStable);
  const std::span<const std::uint8_t> status = cumulative.get_or_empty(keys::kStatus);
  if (stable.empty()) return {};
  return Correlogram::of(
      survey.reference.points(),
      indices_where(stable.size(), [&](Index i) { return stable[i] != 0 && is_measured(status[i]); }),
      cumulative.get(keys::kDisplacement), cumulative.get(keys::kLod95), [&](Index) { return epoch.correlated_error; });
}

Sample Measurements::sample(std::span<const Index> points) const {
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  for (const Index i : points) centre += survey.reference.points()[i].cast<double>();
  centre = survey.frame.to_file(centre / static_cast<double>(points.size()));
  const auto count = static_cast<double>(points.size());
  // The pose's error stays whole in a mean, and the correlated error in part.
  const double left = correlogram.left_in_mean(count * std::pow(survey.reference.scale().spacing, 2));
  const auto common_error = [&](const EpochRecord& of) {
    return std::sqrt(std::pow(of.common_error, 2) - (1 - left * left) * std::pow(of.correlated_error, 2));
  };
  const Mean total = mean_over(cumulative, points, common_error(epoch));
  const double error_of_step =
      std::hypot(common_error(epoch), predecessor.is_reference() ? 0 : common_error(predecessor));
  const Mean step = mean_over(increment, points, error_of_step);
  const Vectors vectors(cumulative);
  const Vectors earlier_vectors(earlier);
  const std::vector<Index> moving =
      gather(points, indices_where(points.size(), [&](Index k) { return vectors.is_moving(points[k]); }));
  const double slid = static_cast<double>(moving.size()) / total.count;
  // A slide's region also has the ground that it buried or bared.
  const std::span<const Index> body = slid > 0.5 ? moving : points;
  const MeanVector motion = mean_vector(vectors, nullptr, body, common_error(epoch));
  const MeanVector stride =
      predecessor.is_reference() ? motion : mean_vector(vectors, &earlier_vectors, body, error_of_step);
  return {.time = epoch.time,
          .coverage = total.count / count,
          .x = centre.x(),
          .y = centre.y(),
          .z = centre.z(),
          .displacement = total.value,
          .lod95 = total.lod95,
          .increment = step.count >= kLeastCoverage * count ? step.value : NAN,
          .increment_lod95 = step.lod95,
          .interval = epoch.time - predecessor.time,
          .motion_x = motion.value.x(),
          .motion_y = motion.value.y(),
          .motion_z = motion.value.z(),
          .motion_lod95 = motion.lod95,
          .step_x = stride.value.x(),
          .step_y = stride.value.y(),
          .step_z = stride.value.z(),
          .step_lod95 = stride.lod95,
          .slid = slid};
}

bool is_sliding(std::span<const Sample> samples) {
  const Sample* last = last_with_vector(samples);
  if (last == nullptr) return false;
  // Ground that is seen and has no vector any more may have been overtaken by a change along its normals.
  const auto seen = std::find_if(samples.rbegin(), samples.rend(), std::mem_fn(&Sample::is_seen));
  if (seen != samples.rend() && seen->time > last->time)
    return vector_of(*last).norm() > kClearlySliding * std::max(last->motion_lod95, std::abs(seen->displacement));
  return last->slid > 0.5 ||
         vector_of(*last).norm() > kClearlySliding * std::max(last->motion_lod95, std::abs(last->displacement));
}

Eigen::Vector3d velocity_vector(std::span<const Sample> samples, std::size_t window) {
  Eigen::Vector3d distance = Eigen::Vector3d::Zero();
  double days = 0;
  for (const Sample& sample : samples.last(std::min(window, samples.size()))) {
    if (std::isnan(sample.step_x)) continue;
    distance += step_of(sample);
    days += sample.interval / kSecondsPerDay;
  }
  return distance / days;
}

std::vector<Sample> along_motion(std::span<const Sample> samples, std::size_t window) {
  const Sample* last = last_with_vector(samples);
  const Eigen::Vector3d way = last != nullptr ? vector_of(*last).normalized() : Eigen::Vector3d::Zero();
  // Ground that has turned a corner goes on at its full speed. But steps within their errors point anywhere.
  const Eigen::Vector3d velocity = velocity_vector(samples, window);
  const bool has_own_way = last != nullptr && velocity.norm() * last->interval / kSecondsPerDay > last->step_lod95;
  const Eigen::Vector3d way_now = has_own_way ? std::copysign(1, velocity.dot(way)) * velocity.normalized() : way;
  std::vector<Sample> along(samples.begin(), samples.end());
  for (Sample& sample : along) {
    if (std::isnan(sample.motion_x)) sample.coverage = 0;
    sample.displacement = vector_of(sample).dot(way);
    sample.lod95 = sample.motion_lod95;
    sample.increment = step_of(sample).dot(way_now);
    sample.increment_lod95 = sample.step_lod95;
  }
  return along;
}

Motion motion_at_end(std::span<const Sample> all, std::size_t window) {
  const std::vector<Sample> seen = across_gaps(all);
  const std::span<const Sample> samples = std::span(seen).last(std::min(seen.size(), kWindowsForForecast * window));
  if (samples.empty()) return {};
  const auto window_to = [&](std::size_t end) { return samples.first(end).last(std::min(window, end)); };
  double middle = 0;
  Motion motion = current_velocity(window_to(samples.size()));
  if (samples.size() > window)
    motion.has_slowed =
        std::abs(motion.velocity) <= std::abs(velocity_of(window_to(samples.size() - window), middle).velocity);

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
