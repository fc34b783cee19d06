#include "stillpoint/job/job.hpp"

#include <algorithm>

#include "running_job.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/pipeline/earlier_alignment.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/report/fit.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// Not pipeline.yaml, which is no result: it may be the very file that the next run is given.
std::vector<std::string> result_names(const Pipeline& pipeline) {
  std::vector<std::string> names{"run.json", "report.html", "transform.txt", "regions.csv", kFitFile, kAlignmentFile};
  for (const std::string& format : writable_formats()) names.push_back("change." + format);
  for (const ExportStage* stage : pipeline.exports()) {
    for (const std::string& name : stage->files()) {
      if (fs::path(name).has_parent_path() || name.starts_with('.')) {
        throw InputError("the export '{}' goes into the output folder, so give its name alone", name);
      }
      // Layers that differ only in their format share a style.
      if (std::ranges::count(names, name) > 0 && !name.ends_with(".qml"))
        throw InputError("two results would be called '{}'. Give one another `file`.", name);
      names.push_back(name);
    }
  }
  for (const std::string& format : writable_formats()) names.push_back("aligned." + format);
  return names;
}

std::vector<fs::path> input_files(const Job& job) {
  std::vector<fs::path> files = files_of_scan(job.reference);
  std::ranges::copy(files_of_scan(job.current), std::back_inserter(files));
  for (const Step& step : job.pipeline.steps) {
    for (const Parameter& parameter : step.stage->parameters()) {
      if (parameter.form == Parameter::Form::kPath) files.emplace_back(parameter.get());
    }
  }
  return files;
}

/// Everything that decides what the tiles hold.
std::string identity_of(Job& job, std::span<const fs::path> inputs) {
  std::string identity = resolved_yaml(job.pipeline);
  for (const fs::path& file : inputs) {
    if (!fs::is_regular_file(file)) continue;
    identity += fmt::format("{} {} {}\n", fs::canonical(file).string(), fs::file_size(file),
                            fs::last_write_time(file).time_since_epoch().count());
  }
  return identity;
}

JobResult run_into(ResultFolder& folder, Job& job, std::span<const fs::path> inputs, const Progress& progress) {
  const RunningJob running(job, folder, progress);
  const std::string identity = identity_of(job, inputs);
  const Workspace workspace(job.folder);
  std::optional<Plan> plan = job.goal == Pipeline::Goal::kCompare ? workspace.load_plan(identity) : std::nullopt;
  if (!plan && running.budget.holds_the_scans()) {
    if (job.prepares_only) return {};
    if (const std::optional<JobResult> result = run_in_memory(running)) {
      if (job.goal == Pipeline::Goal::kCompare) workspace.remove();
      return *result;
    }
  }
  return run_in_tiles(running, identity, std::move(plan));
}

}  // namespace

JobResult run_job(Job& job, const Progress& progress) {
  if (job.goal == Pipeline::Goal::kAlign) job.pipeline.drop_measurement();
  job.pipeline.check(job.goal);
  for (const fs::path& scan : {job.reference, job.current}) {
    if (std::error_code missing; fs::equivalent(scan, job.folder, missing))
      throw InputError("{} is an input, and the results would become part of it. Choose another output folder.",
                       scan.string());
  }
  const std::vector<fs::path> inputs = input_files(job);
  ResultFolder folder(job.folder, result_names(job.pipeline), inputs);
  const std::string earlier = folder.has_set_results_aside() ? fmt::format("The results of the run before are in {}\n",
                                                                           (job.folder / "previous").string())
                                                             : "";
  try {
    JobResult result = run_into(folder, job, inputs, progress);
    if (!result.verdict.trusted() || job.prepares_only) result.summary += earlier;
    if (result.verdict.trusted() && !job.prepares_only) result.summary += folder.note_on_kept_files();
    return result;
  } catch (const InputError& error) {
    if (earlier.empty()) throw;
    throw InputError("{}\n{}", error.what(), earlier.substr(0, earlier.size() - 1));
  }
}

}  // namespace stillpoint
