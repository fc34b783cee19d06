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
};

struct JobResult {
  Verdict verdict;
  /// A few lines for a surveyor to read.
  std::string summary;
};

/// Checks the pipeline, reads, runs and writes. A pose that cannot be trusted is a result, with a run record and a
/// report.
JobResult run_job(Job& job, const Progress& progress = {});

}  // namespace stillpoint
