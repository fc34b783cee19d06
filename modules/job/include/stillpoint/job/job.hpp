#pragma once

#include <filesystem>
#include <string>

#include "stillpoint/pipeline/run.hpp"

namespace stillpoint {

/// From two files to a folder of results.
struct Job {
  Pipeline::Goal goal = Pipeline::Goal::kCompare;
  std::filesystem::path reference;
  std::filesystem::path current;
  std::filesystem::path folder;
  Pipeline pipeline;
  /// If there are tiles, stop once they can be measured. The same job without this then finishes the work.
  bool prepares_only = false;
};

struct JobResult {
  Verdict verdict;
  /// A few lines for a surveyor to read.
  std::string summary;
  /// Of a job that only prepared.
  std::size_t tiles = 0;
  /// The change map that was written, if it was in memory as a whole.
  std::shared_ptr<const Scan> change_map;
};

/// Checks the pipeline, reads, runs and writes. A pose that cannot be trusted is a result, with a run record and a
/// report.
JobResult run_job(Job& job, const Progress& progress = {});

/// Measures one tile, from 0, of the job that was prepared in this folder.
void measure_prepared_tile(const std::filesystem::path& folder, std::size_t tile);

}  // namespace stillpoint
