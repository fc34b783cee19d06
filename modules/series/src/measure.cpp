#include "measure.hpp"

#include <fmt/ranges.h>

#include "pairs.hpp"
#include "prior.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/followed.hpp"
#include "stillpoint/job/in_memory.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/series/times.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint::series {
namespace {

/// `moved` gives each of that many points in the files' coordinates, from the scan's own doubles.
void write_aligned(const Survey& survey, std::size_t count, const auto& moved, const std::filesystem::path& path) {
  // In steps that are far below any noise and still compress.
  const double resolution = 1e-3 * survey.alignment().spacing[1];
  Scan aligned{.crs = survey.reference.scan().crs};
  const Eigen::Vector3d step = Eigen::Vector3d::NullaryExpr([&](Eigen::Index axis) {
    return std::pow(10, std::floor(std::log10(2 * resolution)) - extra_decimals(survey.frame, static_cast<int>(axis)));
  });
  aligned.lattice = {step, Eigen::Vector3d::Zero()};
  aligned.points.resize(count);
  parallel_for(count, [&](std::size_t i) {
    const Eigen::Vector3d place = moved(i);
    aligned.points[i] = step.array() * (place.array() / step.array()).round();
  });
  write_scan(aligned, path);
}

void take_figures(const RunRecord& record, EpochRecord& epoch) {
  const Survey& survey = record.survey;
  const std::span<const float> lod95 = survey.reference.columns.get(keys::kLod95);
  epoch.shift = record.motion.shift.norm();
  const std::span<const float> systematic = survey.reference.columns.get_or_empty(keys::kSystematic);
  epoch.correlated_error = systematic.empty() ? NAN : median(sample_of(systematic));
  if (std::isnan(epoch.correlated_error)) epoch.correlated_error = survey.alignment().errors.correlated;
  const MotionBasis site = MotionBasis::around(survey.reference.points());
  const Twist variances = survey.alignment().uncertainty.covariance.diagonal();
  epoch.common_error =
      std::sqrt(std::pow(epoch.correlated_error, 2) +
                (variances.head<3>().sum() * std::pow(site.radius, 2) + variances.tail<3>().sum()) / 3);
  epoch.median_lod95 = median(sample_of(lod95));
  epoch.measured_share = static_cast<double>(record.statuses[kUnchanged] + record.statuses[kChanged]) /
                         static_cast<double>(record.reference.points);
}

/// What a series stores of a measurement against the reference.
Columns cumulative_columns(const Columns& measured) {
  Columns cumulative = main_columns(measured);
  for (const char* name : {keys::kStable.name, keys::kObject.name, keys::kEnclosedVolume.name}) {
    if (const Column* column = measured.find(name)) cumulative.set(*column);
  }
  copy_vectors(measured, cumulative);
  shorten(cumulative);
  return cumulative;
}

class EpochMeasurer {
 public:
  EpochMeasurer(Site& site, const Held& scan, EpochRecord& epoch, const AddOptions& options)
      : site_(site),
        scan_(scan),
        epoch_(epoch),
        progress_(options.progress),
        folder_(site.store.staging(epoch)),
        job_{Pipeline::Goal::kCompare, site.input().path,      scan.input.path,
             site.store.folder(),      site.pipeline_to_run(), options.prepares_only},
        prior_(prior_from(site, site.predecessor(epoch.time))),
        units_(site.units()) {
    const Units of_pair = common_units(site.input(), scan.input, job_.pipeline.settings, job_.pipeline.aligns());
    of_pair.apply(*scan.input.scan, 1);
    units_.of_current = of_pair.of_current;
    units_.labels[1] = of_pair.labels[1];
    units_.remarks = of_pair.remarks;
  }

  void in_memory() {
    Pipeline& pipeline = job_.pipeline;
    for (ExportStage* stage : pipeline.exports()) stage->folder = folder_;
    date_exports();
    expect_motion(pipeline, expected_motion(site_, epoch_.time));
    const auto share = [&](const Input& input) {
      return std::min(1.0, pipeline.settings.sample / static_cast<double>(input.points));
    };
    Outcome outcome;
    Survey survey = compare_in_memory(scans(), {share(site_.input()), share(scan_.input)}, pipeline,
                                      prior_ ? &*prior_ : nullptr, progress_, outcome);
    RunRecord record{job_, site_.input(), scan_.input, units_, survey, SiteMotion(survey), std::move(outcome)};
    if (record.outcome.verdict().trusted()) record.count_statuses();
    if (!conclude(survey, record)) return;
    const Epoch& current = survey.current;
    write_aligned(
        survey, current.size(),
        [&](std::size_t i) { return survey.frame.to_file(current.exact(scan_.input.scan->points, current.rows()[i])); },
        folder_ / kAlignedFile);
    Columns cumulative = cumulative_columns(survey.reference.columns);
    site_.adopt(std::move(survey));
    site_.write(std::move(cumulative), epoch_, kCumulativeFile);
  }

  std::size_t in_tiles() {
    const EpochRecord before = site_.predecessor(epoch_.time);
    Follower follower{.identity = fmt::format("{} {} {} {} {}", resolved_yaml(job_.pipeline), epoch_.sha256,
                                              epoch_.time, before.sha256, before.rank),
                      .units = units_,
                      .samples = scans(),
                      .prior = prior_ ? &*prior_ : nullptr,
                      .expected = expected_motion(site_, epoch_.time),
                      .exports = folder_,
                      .scratch = site_.store.folder() / ".unfinished-job"};
    follower.samples.shares = {site_.held().share, scan_.share};
    follower.take_piece = std::bind_front(&EpochMeasurer::take_piece, this);
    follower.conclude = [&](Survey& survey, RunRecord& record) {
      if (!conclude(survey, record)) return;
      Columns regions = region_table(survey);
      turn_vectors(regions, survey.frame.turn_to_file());
      if (regions.size() > 0) write_csv(regions, folder_ / "regions.csv");
      Scan& scan = *scan_.input.scan;
      move_scan(scan, survey);
      write_aligned(survey, scan.points.size(), [&](std::size_t i) { return scan.points[i]; }, folder_ / kAlignedFile);
      // Each point that is followed stands for the others around it.
      for (float& volume : gathered_.edit(keys::kEnclosedVolume)) volume /= static_cast<float>(site_.held().share);
      write_columns(gathered_, folder_ / kCumulativeFile);
    };
    job_.pipeline.settings.memory = memory_for_tiles(job_.pipeline, site_.input().points + scan_.input.points);
    date_exports();
    return follow_in_tiles(job_, follower, progress_);
  }

 private:
  [[nodiscard]] Scans scans() const {
    return {{site_.input().scan, scan_.input.scan}, units_.frame, units_.of_current};
  }

  void date_exports() {
    if (site_.is_dated()) set_days_between_scans(job_.pipeline, (epoch_.time - site_.reference.time) / kSecondsPerDay);
  }

  /// Keeps the rows that the series follows.
  void take_piece(const Columns& results) {
    const Held& held = site_.held();
    const Index end = rows_seen_ + static_cast<Index>(results.rows());
    std::vector<Index> rows;
    for (Index k = rows_taken_; k < held.input.points && (held.rows.empty() ? k : held.rows[k]) < end; ++k)
      rows.push_back((held.rows.empty() ? k : held.rows[k]) - rows_seen_);
    for (const Column& column : cumulative_columns(results.gather(rows))) {
      std::visit(
          [&]<class T>(const std::vector<T>& values) {
            std::ranges::copy(values, gathered_.edit_or_add<T>(column.name, held.input.points).begin() + rows_taken_);
          },
          column.values);
    }
    rows_taken_ += static_cast<Index>(rows.size());
    rows_seen_ = end;
  }

  /// Writes the record, and returns whether the epoch was measured.
  bool conclude(Survey& survey, const RunRecord& of_copy) {
    Input reference = of_copy.reference;
    reference.path = site_.reference.source;
    RunRecord record{job_,           reference,       of_copy.current,  units_, survey,
                     of_copy.motion, of_copy.outcome, of_copy.statuses, {},     of_copy.uses};
    const Verdict& verdict = record.outcome.verdict();
    epoch_.verdict = verdict.word();
    epoch_.reasons = fmt::to_string(fmt::join(verdict.reasons, " "));
    epoch_.stable_share = std::get<double>(verdict.figures.at("stable_share"));
    write_text(folder_ / "run.json", record.json_text());
    if (verdict.trusted()) {
      take_figures(record, epoch_);
      write_matrix(survey.alignment().transform(), folder_ / kTransformFile);
    } else {
      write_text(folder_ / "report.html", record.report(survey));
    }
    return verdict.trusted();
  }

  Site& site_;
  const Held& scan_;
  EpochRecord& epoch_;
  const Progress& progress_;
  std::filesystem::path folder_;
  Job job_;
  std::optional<Prior> prior_;
  Units units_;
  /// From the tiles so far: the results, the reference's rows, and those of them that are followed.
  Columns gathered_;
  Index rows_seen_ = 0;
  Index rows_taken_ = 0;
};

}  // namespace

std::optional<std::size_t> measure_epoch(Site& site, const Held& scan, EpochRecord& epoch, const AddOptions& options) {
  if (site.held().share < 1 || scan.share < 1) {
    const std::size_t tiles = EpochMeasurer(site, scan, epoch, options).in_tiles();
    return options.prepares_only ? std::optional(tiles) : std::nullopt;
  }
  if (options.prepares_only) return 0;
  EpochMeasurer(site, scan, epoch, options).in_memory();
  return std::nullopt;
}

}  // namespace stillpoint::series
