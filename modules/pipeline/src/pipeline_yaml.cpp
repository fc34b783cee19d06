#include "stillpoint/pipeline/pipeline_yaml.hpp"

#include <algorithm>
#include <map>

#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/core/installation.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/io/paths.hpp"
#include "stillpoint/motion/motion.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// How a file in that folder spells its paths. Without a folder, they are absolute.
struct PathSpelling {
  fs::path folder;
  std::map<std::string, std::string> last_seen;

  std::string operator()(const fs::path& file) {
    if (folder.empty()) return full_path(file);
    return last_seen.emplace(path_from(folder, file), full_path(file)).first->first;
  }
};

void emit(YAML::Emitter& out, const Parameters& parameters, PathSpelling& spelling) {
  for (const Parameter& parameter : parameters) {
    const std::string value = parameter.get();
    out << YAML::Key << parameter.name << YAML::Value;
    if (parameter.form == Parameter::Form::kList && value.starts_with('[')) {
      out << YAML::Flow << split_list(value);
    } else if (parameter.form == Parameter::Form::kPath && fs::path(value) != fs::path(value).stem()) {
      out << spelling(value);
    } else {
      out << value;
    }
  }
}

/// Version 1 had no such stage. The default method now counts on it, and a stored series must go on under that method.
void add_vegetation_stage(Pipeline& pipeline, Catalogue& catalogue) {
  const auto has = [&](const char* stage) {
    return std::ranges::any_of(pipeline.steps, [&](const Step& step) { return step.entry.name == stage; });
  };
  if (!has(SurfaceDistanceStage::kName) || has(VegetationStage::kName)) return;
  const auto place = std::ranges::find_if(pipeline.steps, [](const Step& step) {
    return !step.is(StageKind::kFilter) && step.entry.name != StableAreaStage::kName;
  });
  const StageTable::Entry& entry = catalogue.at(VegetationStage::kName);
  pipeline.steps.insert(place, Step{entry.name, entry, entry.make(), place->place});
}

/// Nor had it this one, without which a stored series would go on saying that a slide hardly moves.
void add_motion_stage(Pipeline& pipeline, Catalogue& catalogue) {
  const auto find = [&](const char* stage) {
    return std::ranges::find_if(pipeline.steps, [&](const Step& step) { return step.entry.name == stage; });
  };
  const auto end = pipeline.steps.end();
  const auto decision = find(SignificanceStage::kName);
  if (decision == end || find(SurfaceDistanceStage::kName) == end || find(MotionStage::kName) != end) return;
  const StageTable::Entry& entry = catalogue.at(MotionStage::kName);
  pipeline.steps.insert(decision + 1, Step{entry.name, entry, entry.make(), decision->place});
}

}  // namespace

Step read_step(const YamlFile& file, const YAML::Node& item, Catalogue& catalogue) {
  std::vector<YamlFile::Entry> entries;
  if (item.IsScalar()) {
    entries.emplace_back().key = item.Scalar();
  } else {
    entries = file.entries(item, "a stage");
  }
  if (entries.empty()) throw InputError("{}: this item names no stage", file.place(item));
  if (entries.size() > 1) {
    throw InputError("{}: '{}' stands beside the stage '{}'. Indent a parameter further; put a '- ' before a stage.",
                     file.place(entries[1].key_node), entries[1].key, entries[0].key);
  }
  Step step;
  step.name = entries[0].key;
  step.place = file.place(item);
  file.at(item, [&] { step.entry = catalogue.at(step.name); });
  step.stage = step.entry.make();
  const Parameters parameters = step.stage->parameters();
  for (const YamlFile::Entry& entry : file.entries(entries[0].value, "a stage's parameters")) {
    if (entry.key == "name") {
      step.name = file.text(entry.value);
    } else {
      file.set(parameters, entry, {"name"});
    }
  }
  return step;
}

Pipeline load_pipeline(const fs::path& name_or_path, Catalogue& catalogue) {
  const YamlFile file(find_shipped(name_or_path, config_folder(), ".yaml", "pipeline"));
  Pipeline pipeline;
  std::vector<YAML::Node> stages;
  bool is_version_1 = false;
  for (const YamlFile::Entry& entry : file.entries(file.root(), "a pipeline, which has its list under `stages:`,")) {
    if (entry.key == "stages") {
      stages = file.items(entry.value, "stages");
    } else if (entry.key == "plugins") {
      for (const YAML::Node& item : file.items(entry.value, "plugins")) {
        pipeline.plugins.push_back(file.path(item));
        file.at(item, [&] { catalogue.load_plugin(pipeline.plugins.back()); });
      }
    } else if (entry.key == kLastSeen) {
      continue;  // The file's paths have been read with it.
    } else if (entry.key == "version") {
      is_version_1 = file.text(entry.value) == "1";
      if (is_version_1 || file.text(entry.value) == std::to_string(Pipeline::kFormatVersion)) continue;
      throw InputError("{}: this program reads pipelines up to version {} only", file.place(entry.value),
                       Pipeline::kFormatVersion);
    } else {
      file.set(pipeline.settings.parameters(), entry, {"stages", "plugins", "version"});
    }
  }
  if (stages.empty()) throw InputError("{}: the pipeline lists nothing under `stages:`", file.place(file.root()));
  for (const YAML::Node& item : stages) pipeline.steps.push_back(read_step(file, item, catalogue));
  if (is_version_1) add_vegetation_stage(pipeline, catalogue);
  if (is_version_1) add_motion_stage(pipeline, catalogue);
  return pipeline;
}

std::string resolved_yaml(Pipeline& pipeline, const fs::path& folder) {
  PathSpelling spelling{folder, {}};
  YAML::Emitter out;
  out << YAML::BeginMap << YAML::Key << "version" << YAML::Value << Pipeline::kFormatVersion;
  emit(out, pipeline.settings.parameters(), spelling);
  if (!pipeline.plugins.empty()) {
    out << YAML::Key << "plugins" << YAML::Value << YAML::BeginSeq;
    for (const fs::path& plugin : pipeline.plugins) out << spelling(plugin);
    out << YAML::EndSeq;
  }
  out << YAML::Key << "stages" << YAML::Value << YAML::BeginSeq;
  for (const Step& step : pipeline.steps) {
    out << YAML::BeginMap << YAML::Key << step.entry.name << YAML::Value << YAML::BeginMap;
    if (step.name != step.entry.name) out << YAML::Key << "name" << YAML::Value << step.name;
    emit(out, step.stage->parameters(), spelling);
    out << YAML::EndMap << YAML::EndMap;
  }
  out << YAML::EndSeq;
  if (!spelling.last_seen.empty()) out << YAML::Key << kLastSeen << YAML::Value << spelling.last_seen;
  out << YAML::EndMap << YAML::Newline;
  return out.c_str();
}

}  // namespace stillpoint
