#include "stillpoint/training/train.hpp"

#include "commands.hpp"
#include "progress_bar.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/training/pair_sources.hpp"

namespace stillpoint::cli {
namespace {

void assign(const Parameters& parameters, const std::vector<std::string>& assignments) {
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) throw InputError("--set {}: expected KEY=VALUE", assignment);
    parameters.set(assignment.substr(0, equals), assignment.substr(equals + 1));
  }
}

TrainedModel train_showing_progress(const PairSource& source, const TrainingOptions& options) {
  ProgressBar bar;
  if (const Progress progress = bar.listener()) progress("training", 0, 1);
  return train_model(source, options);
}

}  // namespace

ExitStatus train(const TrainArguments& arguments) {
  const bool calibrates = !arguments.scans.empty();
  TrainingOptions options;
  CalibrationOptions calibration;
  std::string unit = "m";
  Parameters parameters;
  if (calibrates) {
    options = {.labelling = {.features = FeatureSet::kDimensionless}, .examples = 30000};
    calibration.declare(parameters);
    parameters.add("unit", unit, "The unit of the scans' coordinates.");
  }
  options.declare(parameters);
  assign(parameters, arguments.assignments);
  if (arguments.model.extension() != ".json")
    throw InputError("{}: a model's name ends in .json", arguments.model.string());
  const std::string name = arguments.model.filename().string();
  ResultFolder folder(std::filesystem::absolute(arguments.model).parent_path(), {}, {});

  PairSource source = generated_pairs(options.labelling.features, false);
  if (calibrates) {
    std::vector<Scan> scans;
    scans.reserve(arguments.scans.size());
    for (const std::filesystem::path& path : arguments.scans) scans.push_back(read_scan(path));
    const CalibrationPairs pairs = calibration_pairs(scans, calibration, metres_in(unit));
    fmt::print("Of {} scans, {} consecutive pairs show the same surface. Any other scan is split into two halves.\n\n",
               scans.size(), pairs.aligned_pairs);
    source = pairs.source;
  }
  const TrainedModel trained = train_showing_progress(source, options);
  fmt::print("On {} that it was not trained on:\n{}", calibrates ? "deformations" : "pairs", trained.test.table());
  if (!calibrates) {
    const PairSource unseen = generated_pairs(options.labelling.features, true);
    fmt::print("\nOn the corner frame, a geometry that it has not seen:\n{}",
               test_model(trained.model, unseen, options).table());
  }
  folder.stage_text(name, trained.model.to_text());
  folder.commit();
  fmt::print("{}", folder.note_on_kept_files());
  fmt::print("\nUse it with -c three-class --set three_class_icp.model={0} --set deformation_score.model={0}{1}\n",
             arguments.model.string(), calibrates ? " --set deformation_score.threshold=3" : "");
  return kResult;
}

}  // namespace stillpoint::cli
