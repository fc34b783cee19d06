#include "running_job.hpp"

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/in_memory.hpp"
#include "stillpoint/job/times.hpp"
#include "stillpoint/pipeline/earlier_alignment.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/report/fit.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

PerScan<ScanOutline> outlines_of(Job& job) {
  PerScan<ScanOutline> outlines;
  ReadOptions& reading = job.pipeline.settings.reading;
  parallel_both([&] { outlines[0] = read_outline(job.reference, reading); },
                [&] { outlines[1] = read_outline(job.current, reading); });
  fit_mesh_spacing({job.reference, job.current}, outlines, reading);
  return outlines;
}

}  // namespace

RunningJob::RunningJob(Job& to_run, ResultFolder& into, Progress listener)
    : job(to_run),
      folder(into),
      progress(listener ? std::move(listener) : [](const std::string&, std::size_t, std::size_t) {}),
      paths{job.reference, job.current},
      outlines(outlines_of(job)),
      budget(job.pipeline, outlines) {
  for (ExportStage* stage : job.pipeline.exports()) stage->folder = folder.staging();
  if (const std::optional<double> days = days_between(job.reference.stem().string(), job.current.stem().string()))
    set_days_between_scans(job.pipeline, *days);
}

PerScan<double> RunningJob::shares(std::size_t sample_points) const {
  const auto share = [&](const ScanOutline& outline) {
    return std::min(1.0, static_cast<double>(sample_points) / static_cast<double>(outline.records));
  };
  return {share(outlines[0]), share(outlines[1])};
}

void RunningJob::check_format(const PerScan<const Scan*>& scans) const {
  const int written = job.goal == Pipeline::Goal::kAlign ? 1 : 0;
  at_place(paths[written].native(), [&] { check_extent(*scans[written], job.pipeline.settings.format_name()); });
}

Units RunningJob::units_of(const PerScan<Input>& inputs) const {
  return common_units(inputs[0], inputs[1], job.pipeline.settings, job.pipeline.aligns());
}

std::string RunningJob::cloud_name() const {
  return (job.goal == Pipeline::Goal::kAlign ? "aligned." : "change.") + job.pipeline.settings.format_name();
}

void RunningJob::write_report(Survey& survey, RunRecord& record) const {
  progress("report", 9, 10);
  Stopwatch watch;
  folder.stage_text("report.html", record.report(survey));
  if (record.fit.rows() > 0) write_columns(record.fit, folder.stage(kFitFile));
  record.outcome.steps.push_back({"report", watch.lap()});
}

JobResult RunningJob::conclude(RunRecord& record) const {
  if (record.outcome.verdict().trusted()) {
    Columns regions = region_table(record.survey);
    turn_vectors(regions, record.survey.frame.turn_to_file());
    if (regions.size() > 0) write_csv(regions, folder.stage("regions.csv"));
    if (job.goal == Pipeline::Goal::kAlign) write_alignment(*record.outcome.alignment, folder.stage(kAlignmentFile));
    write_matrix(record.outcome.alignment->transform(), folder.stage("transform.txt"));
    for (const ExportStage* stage : job.pipeline.exports()) {
      for (const std::string& name : stage->files()) {
        if (std::filesystem::exists(folder.staging() / name) && std::ranges::count(folder.staged(), name) == 0)
          folder.stage(name);
      }
    }
  } else {
    folder.keep_earlier_results();
  }
  folder.stage_text("pipeline.yaml", resolved_yaml(job.pipeline, job.folder));
  const std::filesystem::path record_file =
      folder.stage("run.json");  // Last, so that a folder with a record is complete.
  record.outputs = folder.staged();
  write_text(record_file, record.json_text());
  folder.commit();
  return {record.outcome.verdict(), record.summary()};
}

}  // namespace stillpoint
