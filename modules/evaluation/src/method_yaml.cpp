#include <algorithm>

#include "experiment_file.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// Whether STAGE.KEY is a parameter that takes a path.
bool takes_path(const Pipeline& pipeline, const std::string& key) {
  for (const Step& step : pipeline.steps) {
    for (const Parameter& parameter : step.stage->parameters()) {
      if (step.name + "." + parameter.name == key) return parameter.form == Parameter::Form::kPath;
    }
  }
  return false;
}

std::vector<Step> read_steps(const FileEntry* list, Catalogue& catalogue) {
  std::vector<Step> steps;
  if (!list) return steps;
  for (const FileEntry& item : list->items()) steps.push_back(read_step(*item.file, item.value, catalogue));
  return steps;
}

void insert(std::vector<Step>& steps, std::size_t position, std::vector<Step> more) {
  steps.insert(steps.begin() + position, std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

/// The method without the common stages.
Pipeline read_own_stages(const Fields& fields, Catalogue& catalogue) {
  std::vector<fs::path> plugins;
  for (const FileEntry& plugin : fields.items("plugin")) {
    plugins.push_back(plugin.file->path(plugin.value));
    plugin.at([&] { catalogue.load_plugin(plugins.back()); });
  }
  const FileEntry& source = fields.one_of({"stage", "stages", "pipeline"});
  Pipeline pipeline;
  if (source.key == "pipeline") {
    const fs::path path = names_file(source.text()) ? source.file->path(source.value) : fs::path(source.text());
    pipeline = source.at([&] { return load_pipeline(path, catalogue); });
  } else if (source.key == "stage") {
    pipeline.steps.push_back(read_step(*source.file, source.value, catalogue));
  } else {
    pipeline.steps = read_steps(&source, catalogue);
  }
  pipeline.plugins.insert(pipeline.plugins.end(), plugins.begin(), plugins.end());
  return pipeline;
}

Pipeline read_method(const FileEntry& entry, const ExperimentFile& file, Catalogue& catalogue) {
  const Fields fields(entry, {"stage", "stages", "pipeline", "plugin", "set", "before", "after"});
  Pipeline pipeline = read_own_stages(fields, catalogue);
  const FileEntry* before = fields.find("before");
  const FileEntry* after = fields.find("after");
  if (!before) before = file.find("before");
  if (!after && !pipeline.measures()) after = file.find("after");
  insert(pipeline.steps, 0, read_steps(before, catalogue));
  insert(pipeline.steps, pipeline.steps.size(), read_steps(after, catalogue));
  for (const FileEntry& setting : fields.entries("set")) {
    const bool is_file = takes_path(pipeline, setting.key) && names_file(setting.text());
    const std::string value = is_file ? setting.file->path(setting.value).string() : setting.text();
    setting.at([&] { pipeline.set(setting.key + "=" + value); });
  }
  return pipeline;
}

/// Puts in the user's model, and returns why the method cannot run, or nothing.
std::string supply_models(const Pipeline& pipeline, const fs::path& given) {
  for (const Step& step : pipeline.steps) {
    for (const Parameter& parameter : step.stage->parameters()) {
      if (parameter.name != "model") continue;
      if (parameter.get() == "given") {
        if (given.empty()) return "it needs a model: make one with `stillpoint calibrate` and pass it with --model";
        parameter.set(given.string());
      }
      const std::string model = parameter.get();
      if (names_file(model) && !fs::exists(model)) return fmt::format("its model {} does not exist", model);
    }
  }
  return "";
}

}  // namespace

void read_methods(const ExperimentFile& file, const ExperimentRequest& request, Catalogue& catalogue,
                  Experiment& experiment) {
  std::vector<FileEntry> entries = file.merged_entries("methods");
  if (entries.empty()) throw InputError("{}: the experiment lists nothing under `methods:`", file.path().string());
  if (!experiment.against.empty()) {
    const FileEntry* against = file.find("against");
    const bool is_in_file = against && against->text() == experiment.against;
    require_known(experiment.against, keys_of(entries), "method", is_in_file ? against->place() : "--set against");
  }
  keep_chosen(entries, request.methods, "--methods");
  for (const FileEntry& entry : entries) {
    Method method{entry.key, read_method(entry, file, catalogue)};
    if (const std::string obstacle = supply_models(method.pipeline, request.model); !obstacle.empty()) {
      experiment.skipped.push_back(fmt::format("The method '{}' is skipped, because {}.", method.name, obstacle));
      continue;
    }
    at_place(fmt::format("in the method '{}'", method.name), [&] { check_method(method.instantiate()); });
    experiment.methods.push_back(std::move(method));
  }
  if (experiment.methods.empty()) throw InputError("no method can run. {}", experiment.skipped.front());
}

}  // namespace stillpoint
