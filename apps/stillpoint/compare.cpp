#include "commands.hpp"
#include "progress_bar.hpp"
#include "stillpoint/job/job.hpp"

namespace stillpoint::cli {

ExitStatus compare(const CompareArguments& arguments) {
  Catalogue catalogue;
  Job job{arguments.align_only ? Pipeline::Goal::kAlign : Pipeline::Goal::kCompare, arguments.reference,
          arguments.current, arguments.folder, chosen_pipeline(arguments.how, catalogue)};
  const JobResult result = run_job(job, ProgressBar().listener());
  fmt::print(result.verdict.trusted() ? stdout : stderr, "{}", result.summary);
  return result.verdict.trusted() ? kResult : kUntrustedPose;
}

}  // namespace stillpoint::cli
