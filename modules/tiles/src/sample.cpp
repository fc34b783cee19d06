#include "stillpoint/tiles/sample.hpp"

#include <fmt/format.h>

#include "stillpoint/core/stopwatch.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint {

Survey align_sample(Scans sample, const Pipeline& pipeline, const Prior* prior, const Progress& progress,
                    Outcome& outcome) {
  Stopwatch watch;
  StepRecord sampling{"sample"};
  sampling.findings.record("shares", std::vector<double>(sample.shares.begin(), sample.shares.end()));
  if (std::ranges::min(sample.shares) < 1) {
    sampling.findings.notes.push_back(fmt::format(
        "The pose was {} on a sample of {} per scan at most, whose noise includes some of the surface's shape.",
        pipeline.aligns() ? "found and judged" : "judged",
        counted(std::max(sample.both[0]->points.size(), sample.both[1]->points.size()), "point")));
  }
  Survey survey = start_survey(std::move(sample), pipeline.settings);
  check_scanner(survey, pipeline.settings);
  sampling.seconds = watch.lap();
  outcome.steps.push_back(std::move(sampling));
  outcome.add_alignment(align(survey, pipeline, prior, progress));
  return survey;
}

}  // namespace stillpoint
