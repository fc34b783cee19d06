#include "stillpoint/job/job.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/change_map.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

std::vector<ExportStage*> exports_of(const Pipeline& pipeline) {
  std::vector<ExportStage*> exports;
  for (const Step& step : pipeline.steps) {
    if (auto* stage = dynamic_cast<ExportStage*>(step.stage.get())) exports.push_back(stage);
  }
  return exports;
}

/// Not pipeline.yaml, which is no result: it may be the very file that the next run is given.
std::vector<std::string> result_names(const Pipeline& pipeline) {
  std::vector<std::string> names{"run.json", "report.html", "transform.txt", "regions.csv"};
  for (const std::string& format : writable_formats()) names.push_back("change." + format);
  for (const ExportStage* stage : exports_of(pipeline)) {
    for (const std::string& name : stage->files()) {
      if (fs::path(name).has_parent_path() || name.starts_with('.')) {
        throw InputError("the export '{}' goes into the output folder, so give its name alone", name);
      }
      if (std::ranges::count(names, name) > 0)
        throw InputError("two results would be called '{}'. Give one another `file`.", name);
      names.push_back(name);
    }
  }
  for (const std::string& format : writable_formats()) names.push_back("aligned." + format);
  return names;
}

std::vector<fs::path> input_files(const Job& job) {
  std::vector<fs::path> files{job.reference, job.current};
  for (const Step& step : job.pipeline.steps) {
    for (const Parameter& parameter : step.stage->parameters()) {
      if (parameter.form == Parameter::Form::kPath) files.emplace_back(parameter.get());
    }
  }
  return files;
}

/// This uses up the survey's columns.
void write_results(ResultFolder& folder, Survey& survey, RunRecord& record) {
  const std::string format = record.job.pipeline.settings.format_name();
  if (record.job.goal == Pipeline::Goal::kAlign) {
    move_scan(*record.current.scan, survey);
    write_scan(*record.current.scan, folder.stage("aligned." + format));
  } else {
    if (format == "pcd") add_colours(survey.reference);
    add_results(*record.reference.scan, survey.reference);
    write_scan(*record.reference.scan, folder.stage("change." + format));
    if (survey.regions.size() > 0) write_csv(survey.regions, folder.stage("regions.csv"));
  }
  write_matrix(survey.frame.motion_to_file(survey.current.pose()), folder.stage("transform.txt"));
  for (const ExportStage* stage : exports_of(record.job.pipeline)) {
    for (const std::string& name : stage->files()) folder.stage(name);
  }
}

/// Whether all steps from there on are our own, and work on the current scan's floats alone.
bool can_forget_current_file(const Job& job, std::size_t first) {
  return job.goal == Pipeline::Goal::kCompare &&
         std::ranges::all_of(std::span(job.pipeline.steps).subspan(first), [](const Step& step) {
           const Stage* stage = step.stage.get();
           const bool measures = dynamic_cast<const ChangeStage*>(stage) != nullptr;
           return step.entry.plugin.empty() && (measures || stage->kind() == StageKind::kExport) &&
                  step.entry.name != AlignedScanStage::kName;
         });
}

JobResult run_into(ResultFolder& folder, Job& job, const Progress& progress) {
  Pipeline& pipeline = job.pipeline;
  const std::size_t total = pipeline.steps.size() + 4;
  const auto report = [&](const std::string& activity, std::size_t done) {
    if (progress) progress(activity, done, total);
  };
  report("reading", 0);
  Stopwatch watch;
  Input reference;
  Input current;
  parallel_both([&] { reference = read_input(job.reference); }, [&] { current = read_input(job.current); });
  const Units units = common_units(reference, current, pipeline.settings.unit);
  StepRecord reading{"read", watch.lap()};
  Survey survey = start_survey(reference.scan, current.scan, pipeline.settings, units.frame);
  StepRecord indexing{"index", watch.lap()};

  for (ExportStage* stage : exports_of(pipeline)) stage->folder = folder.staging();
  Outcome outcome = run_pipeline(pipeline, survey, [&](const std::string& activity, std::size_t done, std::size_t) {
    report(activity, done + 1);
    // The measurement needs the most memory. The verdict counts as a step, and may still move the scan.
    if (done == pipeline.steps_before_verdict() + 1 && can_forget_current_file(job, done - 1)) {
      current.scan->points = std::vector<Eigen::Vector3d>();
      current.scan->attributes = {};
    }
  });
  outcome.steps.insert(outcome.steps.begin(), std::move(indexing));
  outcome.steps.insert(outcome.steps.begin(), std::move(reading));

  report("report", total - 2);
  watch.lap();
  RunRecord record{job, reference, current, units, survey, SiteMotion(survey), std::move(outcome)};
  const bool trusted = record.outcome.verdict.trusted();
  if (trusted && job.goal == Pipeline::Goal::kCompare) record.count_statuses();
  folder.stage_text("report.html", report_html(survey, record.facts()));
  record.outcome.steps.push_back({"report", watch.lap()});

  report("writing", total - 1);
  if (trusted) write_results(folder, survey, record);
  folder.stage_text("pipeline.yaml", resolved_yaml(pipeline));
  record.outcome.steps.push_back({"write", watch.lap()});
  const fs::path record_file = folder.stage("run.json");  // Last, so that a folder with a record is complete.
  record.outputs = folder.staged();
  write_text(record_file, record.json_text());
  if (!trusted) folder.keep_earlier_results();
  folder.commit();
  return {record.outcome.verdict, record.summary()};
}

}  // namespace

JobResult run_job(Job& job, const Progress& progress) {
  if (job.goal == Pipeline::Goal::kAlign) job.pipeline.drop_measurement();
  job.pipeline.check(job.goal);
  ResultFolder folder(job.folder, result_names(job.pipeline), input_files(job));
  const std::string earlier = folder.has_set_results_aside() ? fmt::format("The results of the run before are in {}\n",
                                                                           (job.folder / "previous").string())
                                                             : "";
  try {
    JobResult result = run_into(folder, job, progress);
    if (!result.verdict.trusted()) result.summary += earlier;
    return result;
  } catch (const InputError& error) {
    if (earlier.empty()) throw;
    throw InputError("{}\n{}", error.what(), earlier.substr(0, earlier.size() - 1));
  }
}

}  // namespace stillpoint
