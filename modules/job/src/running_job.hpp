#pragma once

#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/tiles/budget.hpp"

namespace stillpoint {

/// What the two ways of running a job share: its start, before any point is read, and its end.
struct RunningJob {
  RunningJob(Job& to_run, ResultFolder& into, Progress listener);

  Job& job;
  ResultFolder& folder;
  /// Never empty.
  Progress progress;
  PerScan<std::filesystem::path> paths;
  PerScan<ScanOutline> outlines;
  Budget budget;

  /// How much of each scan a sample of that size is.
  [[nodiscard]] PerScan<double> shares(std::size_t sample_points) const;
  /// Throws InputError if the cloud could not be written in the end. The scans may be their extremes.
  void check_format(const PerScan<const Scan*>& scans) const;
  /// Any part of each scan will do.
  [[nodiscard]] Units units_of(const PerScan<Input>& inputs) const;
  /// "change.laz"
  [[nodiscard]] std::string cloud_name() const;

  void write_report(Survey& survey, RunRecord& record) const;
  /// Writes all else that is not the cloud, and moves the results into place.
  JobResult conclude(RunRecord& record) const;
};

/// Nothing if the site turns out too wide for one origin.
std::optional<JobResult> run_in_memory(const RunningJob& running);

/// Goes on from the plan, if there is one. `identity` marks a new one as this job's.
JobResult run_in_tiles(const RunningJob& running, const std::string& identity, std::optional<Plan> plan);

}  // namespace stillpoint
