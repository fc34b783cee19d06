#include "stillpoint/evaluation/metrics.hpp"

#include <algorithm>
#include <cmath>

#include "average.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/reliability/class_scores.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

constexpr double kMillimetresPerMetre = 1000;
/// The peak bias is a mean over the top of the bulge. The highest single estimate would mostly measure the noise.
constexpr double kTopOfBulge = 0.9;
constexpr double kBandWidth = 0.5;
constexpr int kBandsInside = 3;

double ratio(double part, double whole) { return whole > 0 ? part / whole : kUnknown; }

}  // namespace

Metric metric_called(std::string_view name) {
  std::vector<std::string> names;
  for (const MetricInfo& metric : kMetrics) {
    if (metric.name == name) return static_cast<Metric>(names.size());
    names.emplace_back(metric.name);
  }
  throw InputError("there is no metric '{}'. {}", name, suggest(name, names));
}

void score_pose(const Trial& trial, const Pose& found, const Criteria& criteria, const Scale& scale, Scores& scores) {
  const ScanPair& pair = trial.pair;
  const auto error_at = [&](const Eigen::Vector3d& point) { return (found * point - pair.pose * point).norm(); };
  const double rre = rotation_degrees(pair.pose.inverse() * found);
  const double rte = error_at(trial.origin);
  Average errors;
  for (std::size_t i = 0; i < pair.current.points.size(); ++i) {
    if (!std::isnan(pair.current_displacement[i])) errors.add(error_at(pair.current.points[i]));
  }
  scores[Metric::kRre] = rre;
  scores[Metric::kRte] = kMillimetresPerMetre * rte;
  scores[Metric::kPointError] = kMillimetresPerMetre * errors.root_mean_square();
  scores[Metric::kSuccess] = rre < criteria.max_rre && rte < criteria.max_rte.in(scale);
  scores[Metric::kLooseSuccess] = rre < criteria.loose_rre && rte < criteria.loose_rte.in(scale);
}

double residual_rmse_in_mm(const Survey& survey) {
  Average squares;
  for (const Nearest& nearest : find_nearest(survey.reference.tree(), survey.current.points())) {
    squares.add(nearest.squared_distance);
  }
  return kMillimetresPerMetre * std::sqrt(squares.mean());
}

std::vector<PointAnswer> answers_of(const Survey& survey, const ScanPair& truth) {
  const Epoch& reference = survey.reference;
  const std::span<const std::uint8_t> status = reference.columns.get(keys::kStatus);
  const Column* displacement = reference.columns.find(keys::kDisplacement);
  const Column* stable = reference.columns.find(kClassColumns[kStable]);
  const Column* deformed = reference.columns.find(kClassColumns[kDeformed]);
  const Column* unreliable = reference.columns.find(kClassColumns[kUnreliable]);

  const std::vector<Index> points = reference.point_of_each_row();
  std::vector<PointAnswer> answers(points.size());
  for (std::size_t row = 0; row < points.size(); ++row) {
    const Index i = points[row];
    if (i == kNoIndex || !is_measured(status[i])) continue;
    PointAnswer& answer = answers[row] = {.measured = true, .flagged = status[i] == kChanged};
    if (displacement) {
      const bool opposite =
          !truth.normals.empty() && !reference.normals.empty() && reference.normals[i].dot(truth.normals[row]) < 0;
      answer.displacement = static_cast<float>((opposite ? -1 : 1) * displacement->number(i));
    }
    if (stable && deformed && unreliable && !std::isnan(deformed->number(i))) {
      answer.labelled_deformed = deformed->number(i) > std::max(stable->number(i), unreliable->number(i));
    }
  }
  return answers;
}

void score_change(const ScanPair& truth, std::span<const PointAnswer> answers, std::span<const Index> rows,
                  const Criteria& criteria, Scores& scores) {
  double hits = 0;
  double misses = 0;
  double false_alarms = 0;
  Average errors;
  Average errors_at_top;
  Average alarms_where_stable;
  Average unmeasured;
  Average labelled_deformed;
  for (const Index row : rows) {
    const PointAnswer& answer = answers[row];
    const double size = std::abs(truth.displacement[row]);
    const bool changed = size > truth.changed_above;
    hits += changed && answer.flagged;
    misses += changed && !answer.flagged;
    false_alarms += !changed && answer.flagged;
    const bool still = size == 0 || size < criteria.stable_below.value_or(1) * truth.peak;
    if (!changed && still) alarms_where_stable.add(answer.flagged);
    unmeasured.add(!answer.measured);
    if (answer.labelled_deformed) labelled_deformed.add(*answer.labelled_deformed);

    const double error = kMillimetresPerMetre * (answer.displacement - truth.displacement[row]);
    errors.add(std::abs(error));
    if (size > kTopOfBulge * truth.peak) errors_at_top.add(error);
  }
  const auto all = static_cast<double>(rows.size());
  const bool has_core = hits + misses > 0;
  scores[Metric::kDisplacementMae] = errors.mean();
  scores[Metric::kDisplacementRmse] = errors.root_mean_square();
  scores[Metric::kPeakBias] = errors_at_top.mean();
  scores[Metric::kPrecision] = has_core ? ratio(hits, hits + false_alarms) : kUnknown;
  scores[Metric::kRecall] = ratio(hits, hits + misses);
  scores[Metric::kF1] = has_core ? 2 * hits / (2 * hits + misses + false_alarms) : kUnknown;
  scores[Metric::kIou] = has_core ? hits / (hits + misses + false_alarms) : kUnknown;
  scores[Metric::kFpr] = alarms_where_stable.mean();
  scores[Metric::kFlagged] = ratio(hits + false_alarms, all);
  scores[Metric::kMisjudged] = ratio(misses + false_alarms, all);
  scores[Metric::kUnmeasured] = unmeasured.mean();
  scores[Metric::kLabelledDeformed] = labelled_deformed.mean();
}

std::string edge_band_name(int band) {
  const double from = kBandWidth * (band - kBandsInside);
  if (band == 0) return fmt::format("below {}", from + kBandWidth);
  return band == kEdgeBands - 1 ? fmt::format("above {}", from) : fmt::format("{} to {}", from, from + kBandWidth);
}

std::vector<std::vector<Index>> rows_by_edge_band(const ScanPair& truth) {
  if (truth.peak <= truth.changed_above) return {};
  const auto radius = [&](double size) { return std::sqrt(2 * std::log(std::max(1.0, truth.peak / size))); };
  std::vector<std::vector<Index>> bands(kEdgeBands);
  for (Index row = 0; row < truth.displacement.size(); ++row) {
    const double distance = radius(std::abs(truth.displacement[row])) - radius(truth.changed_above);
    const double band = std::clamp(std::floor(distance / kBandWidth) + kBandsInside, 0.0, kEdgeBands - 1.0);
    bands[static_cast<std::size_t>(band)].push_back(row);
  }
  return bands;
}

}  // namespace stillpoint
