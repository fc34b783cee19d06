#include "measure.hpp"

#include <fmt/ranges.h>

#include "pairs.hpp"
#include "prior.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/in_memory.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/series/times.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint::series {
namespace {

void write_aligned(const Survey& survey, const Scan& scan, const std::filesystem::path& path) {
  // The scan's own doubles, in steps that are far below any noise and still compress.
  const Epoch& current = survey.current;
  Scan aligned{.crs = survey.reference.scan().crs};
  const Eigen::Vector3d step = Eigen::Vector3d::NullaryExpr([&](Eigen::Index axis) {
    return std::pow(
        10, std::floor(std::log10(2 * current.resolution())) - extra_decimals(survey.frame, static_cast<int>(axis)));
  });
  aligned.lattice = {step, Eigen::Vector3d::Zero()};
  aligned.points.resize(current.size());
  parallel_for(aligned.points.size(), [&](std::size_t i) {
    const Eigen::Vector3d moved = survey.frame.to_file(current.exact(scan.points, current.rows()[i]));
    aligned.points[i] = step.array() * (moved.array() / step.array()).round();
  });
  write_scan(aligned, path);
}

void take_figures(const RunRecord& record, EpochRecord& epoch) {
  const Survey& survey = record.survey;
  const std::span<const float> lod95 = survey.reference.columns.get(keys::kLod95);
  epoch.shift = record.motion.shift.norm();
  const std::span<const float> systematic = survey.reference.columns.get_or_empty(keys::kSystematic);
  epoch.correlated_error = systematic.empty() ? survey.alignment().errors.correlated : median(sample_of(systematic));
  const MotionBasis site = MotionBasis::around(survey.reference.points());
  const Twist variances = survey.alignment().uncertainty.covariance.diagonal();
  epoch.common_error =
      std::sqrt(std::pow(epoch.correlated_error, 2) +
                (variances.head<3>().sum() * std::pow(site.radius, 2) + variances.tail<3>().sum()) / 3);
  epoch.median_lod95 = median(sample_of(lod95));
  epoch.measured_share = static_cast<double>(record.statuses[kUnchanged] + record.statuses[kChanged]) /
                         static_cast<double>(record.reference.points);
}

}  // namespace

void measure_epoch(Site& site, const Input& scan, EpochRecord& epoch, const Progress& progress) {
  const std::filesystem::path folder = site.store.staging(epoch);
  Job job{Pipeline::Goal::kCompare, site.input().path, scan.path, folder, site.pipeline()};
  const std::optional<Prior> prior = prior_from(site, site.predecessor(epoch.time));
  for (ExportStage* stage : job.pipeline.exports()) stage->folder = folder;
  if (site.is_dated()) set_days_between_scans(job.pipeline, (epoch.time - site.reference.time) / kSecondsPerDay);
  for (const Step& step : job.pipeline.steps) {
    if (auto* motion = dynamic_cast<MotionStage*>(step.stage.get()))
      motion->expected = expected_motion(site, epoch.time);
  }
  Units units = site.units();
  const Units of_pair = common_units(site.input(), scan, job.pipeline.settings, job.pipeline.aligns());
  of_pair.apply(*scan.scan, 1);
  units.of_current = of_pair.of_current;
  units.remarks = of_pair.remarks;
  const auto share = [&](const Input& input) {
    return std::min(1.0, job.pipeline.settings.sample / static_cast<double>(input.points));
  };
  Outcome outcome;
  Survey survey =
      compare_in_memory({{site.input().scan, scan.scan}, units.frame, units.of_current},
                        {share(site.input()), share(scan)}, job.pipeline, prior ? &*prior : nullptr, progress, outcome);

  Input reference = site.input();
  reference.path = site.reference.source;
  RunRecord record{job, reference, scan, units, survey, SiteMotion(survey), std::move(outcome)};
  const Verdict& verdict = record.outcome.verdict();
  epoch.verdict = verdict.word();
  epoch.reasons = fmt::to_string(fmt::join(verdict.reasons, " "));
  epoch.stable_share = std::get<double>(verdict.figures.at("stable_share"));
  if (verdict.trusted()) record.count_statuses();
  write_text(folder / "run.json", record.json_text());
  if (!verdict.trusted()) return write_text(folder / "report.html", record.report(survey));

  take_figures(record, epoch);
  write_matrix(survey.alignment().transform(), folder / kTransformFile);
  write_aligned(survey, *scan.scan, folder / kAlignedFile);
  Columns cumulative = main_columns(survey.reference.columns);
  cumulative.set(*survey.reference.columns.find(keys::kStable));
  if (const Column* object = survey.reference.columns.find(keys::kObject)) cumulative.set(*object);
  copy_vectors(survey.reference.columns, cumulative);
  shorten(cumulative);
  site.adopt(std::move(survey));
  site.write(cumulative, epoch, kCumulativeFile);
  // From the stored scan, so that it comes out the same if it is ever measured again.
  measure_increment_again(site, epoch);
}

}  // namespace stillpoint::series
