#include "stillpoint/evaluation/run.hpp"

#include <atomic>
#include <numeric>

#include "stillpoint/core/parallel.hpp"
#include "stillpoint/core/stopwatch.hpp"

namespace stillpoint {
namespace {

void score_answers(const ScanPair& truth, std::span<const PointAnswer> answers, const Criteria& criteria, Run& run) {
  std::vector<Index> all(answers.size());
  std::iota(all.begin(), all.end(), 0);
  score_change(truth, answers, all, criteria, run.scores);
  for (const std::vector<Index>& rows : rows_by_edge_band(truth)) {
    score_change(truth, answers, rows, criteria, run.by_edge_band.emplace_back());
  }
}

Run run_or_throw(const Pipeline& pipeline, const Trial& trial, const Criteria& criteria) {
  const ScanPair& pair = trial.pair;
  Stopwatch watch;
  Survey survey =
      start_survey({{std::make_shared<Scan>(pair.reference), std::make_shared<Scan>(pair.current)}}, pipeline.settings);
  double seconds = watch.lap();
  const Scale scale = survey.reference.scale();
  Outcome outcome;
  outcome.add_alignment(align(survey, pipeline));
  outcome.add_measurement(pipeline, measure(survey, pipeline, outcome.alignment));
  for (const StepRecord& step : outcome.steps) seconds += step.name == "verdict" ? 0 : step.seconds;

  Run run{.verdict = outcome.verdict().word()};
  score_pose(trial, Pose(survey.frame.motion_to_file(survey.current.pose())), criteria, scale, run.scores);
  run.scores[Metric::kResidualRmse] = residual_rmse_in_mm(survey);
  if (survey.solution) {
    run.scores[Metric::kIterations] = survey.solution->iterations;
    run.scores[Metric::kNotConverged] = !survey.solution->converged;
  }
  run.scores[Metric::kUntrusted] = !outcome.verdict().trusted();
  run.scores[Metric::kFailed] = 0;
  run.scores[Metric::kSeconds] = seconds;
  if (pipeline.measures()) score_answers(pair, answers_of(survey, pair), criteria, run);
  return run;
}

}  // namespace

Run run_trial(const Pipeline& pipeline, const Trial& trial, const Criteria& criteria) {
  try {
    return run_or_throw(pipeline, trial, criteria);
  } catch (const std::runtime_error& error) {
    Run run{.verdict = "failed", .failure = error.what()};
    // Left out, a failure would improve the method's medians.
    for (const Metric metric : kPoseErrors) run.scores[metric] = std::numeric_limits<double>::infinity();
    run.scores[Metric::kSuccess] = run.scores[Metric::kLooseSuccess] = 0;
    run.scores[Metric::kFailed] = run.scores[Metric::kUntrusted] = 1;
    if (pipeline.measures()) {
      score_answers(trial.pair, std::vector<PointAnswer>(trial.pair.reference.points.size()), criteria, run);
    }
    return run;
  }
}

std::vector<TrialResult> run_experiment(const Experiment& experiment, const Progress& progress) {
  std::vector<TrialResult> results(experiment.trial_count());
  Recordings recordings;
  for (const RecordedPair& pair : experiment.pairs) {
    if (progress) progress("reading", 0, results.size());
    recordings.emplace(pair.name, pair.read());
  }
  std::atomic<std::size_t> done = 0;
  const auto run_methods = [&](std::size_t i) {
    const Block& block = experiment.blocks[i / experiment.trials];
    const auto number = static_cast<int>(i % experiment.trials);
    Random random(experiment.seed, block.stream + number);
    const Trial trial = make_trial(block.scenes[number % block.scenes.size()], random, recordings);
    results[i] = {&block, number};
    for (const Method& method : experiment.methods) {
      results[i].runs.push_back(run_trial(method.instantiate(block.stage_settings), trial, experiment.criteria));
    }
    if (progress) progress("trials", ++done, results.size());
  };
  // An exception that left the loop would cancel the loops within the other trials half done.
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;
  const auto run_unless_failed = [&](std::size_t i) {
    try {
      if (!has_failed) run_methods(i);
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  };
  parallel_for(results.size(), run_unless_failed, 1);
  if (failure) std::rethrow_exception(failure);
  return results;
}

}  // namespace stillpoint
