#include "stillpoint/job/in_memory.hpp"

#include <algorithm>

#include "running_job.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/change_map.hpp"
#include "stillpoint/maps/layer.hpp"

namespace stillpoint {
namespace {

Survey align_on_sample(const Scans& scans, const PerScan<double>& shares, const Pipeline& pipeline, const Prior* prior,
                       const Progress& progress, Outcome& outcome) {
  Scans sample = scans;
  sample.shares = shares;
  std::optional<Prior> of_sample = prior != nullptr ? std::optional(*prior) : std::nullopt;
  for (int scan = 0; scan < 2; ++scan) {
    const std::vector<Index> rows = sample_by_place(scans.both[scan]->points, shares[scan]);
    Scan chosen = scans.both[scan]->select(rows);
    keep_needed_attributes(chosen, pipeline);
    sample.both[scan] = std::make_shared<const Scan>(std::move(chosen));
    if (scan == 0 && of_sample) of_sample->calm = gather<std::uint8_t>(prior->calm, rows);
  }
  return align_sample(std::move(sample), pipeline, of_sample ? &*of_sample : nullptr, progress, outcome);
}

/// This uses up the survey's columns.
void write_cloud(const RunningJob& running, const PerScan<Input>& inputs, Survey& survey) {
  const bool aligns = running.job.goal == Pipeline::Goal::kAlign;
  Scan& scan = *inputs[aligns ? 1 : 0].scan;
  if (aligns) {
    move_scan(scan, survey);
  } else {
    const bool is_coloured = running.job.pipeline.settings.format == Settings::Format::kPcd;
    const double range = is_coloured ? displacement_range(survey.reference.columns) : 0;
    drop_working_columns(survey.reference.columns);
    Columns results = survey.reference.by_row(survey.reference.take_columns());
    if (is_coloured) add_colours(results, range);
    add_results(scan, std::move(results), survey.frame);
  }
  write_scan(scan, running.folder.stage(running.cloud_name()));
}

}  // namespace

void set_days_between_scans(Pipeline& pipeline, double days) {
  for (ExportStage* stage : pipeline.exports()) {
    if (auto* vectors = dynamic_cast<VectorStage*>(stage)) vectors->dated_days = days;
  }
}

Survey compare_in_memory(Scans scans, const PerScan<double>& shares, const Pipeline& pipeline, const Prior* prior,
                         const Progress& progress, Outcome& outcome) {
  Stopwatch watch;
  const auto goes_on = [&] { return outcome.verdict().trusted() && pipeline.measures(); };
  Survey survey;
  if (std::ranges::min(shares) < 1) {
    survey = align_on_sample(scans, shares, pipeline, prior, progress, outcome);
    if (!goes_on()) return survey;
    watch.lap();
    outcome.alignment =
        settle_figures(pipeline, std::move(survey), {scans.both[0].get(), scans.both[1].get()}, outcome.alignment);
    survey = start_part(std::move(scans.both), *outcome.alignment, pipeline.settings);
    outcome.steps.push_back({"index", watch.lap()});
  } else {
    survey = start_survey(std::move(scans), pipeline.settings);
    check_scanner(survey, pipeline.settings);
    outcome.steps.push_back({"index", watch.lap()});
    outcome.add_alignment(align(survey, pipeline, prior, progress));
    if (!goes_on()) return survey;
  }
  outcome.add_measurement(pipeline, measure(survey, pipeline, outcome.alignment, progress));
  for (const Step& step : pipeline.steps) {
    if (step.is(StageKind::kExport)) outcome.steps.push_back(run_step(step, survey));
  }
  return survey;
}

std::optional<JobResult> run_in_memory(const RunningJob& running) {
  const Job& job = running.job;
  const Pipeline& pipeline = job.pipeline;
  running.progress("reading", 0, 1);
  Stopwatch watch;
  PerScan<Input> inputs;
  const auto read = [&](int scan) { inputs[scan] = read_input(running.paths[scan], pipeline.settings.reading); };
  parallel_both([&] { read(0); }, [&] { read(1); });
  const Units units = running.units_of(inputs);
  for (int scan = 0; scan < 2; ++scan) units.apply(*inputs[scan].scan, scan);
  running.check_format({inputs[0].scan.get(), inputs[1].scan.get()});
  Outcome outcome{.steps = {{"read", watch.lap()}}};

  const bool compares = job.goal == Pipeline::Goal::kCompare;
  if (compares && is_too_wide(*inputs[0].scan, units.frame, inputs[0].points)) return std::nullopt;
  Scans scans{{inputs[0].scan, inputs[1].scan}, units.frame, units.of_current};
  if (compares) inputs[1].scan = std::make_shared<Scan>(inputs[1].scan->select({}));
  const auto progress = [&](const std::string& activity, std::size_t done, std::size_t total) {
    running.progress(activity, done + 1, total + 3);
  };
  Survey survey = compare_in_memory(std::move(scans), running.shares(running.budget.sample_points()), pipeline, nullptr,
                                    progress, outcome);

  RunRecord record{job, inputs[0], inputs[1], units, survey, SiteMotion(survey), std::move(outcome)};
  const bool trusted = record.outcome.verdict().trusted();
  if (trusted && compares) record.count_statuses();
  running.write_report(survey, record);
  running.progress("writing", 9, 10);
  watch.lap();
  if (trusted) write_cloud(running, inputs, survey);
  record.outcome.steps.push_back({"write", watch.lap()});
  JobResult result = running.conclude(record);
  if (trusted && compares) result.change_map = inputs[0].scan;
  return result;
}

}  // namespace stillpoint
