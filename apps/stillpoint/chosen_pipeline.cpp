#include "chosen_pipeline.hpp"

#include <algorithm>

#include "stillpoint/areas/area.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"

namespace stillpoint::cli {
namespace {

/// Puts a stage for the area into the pipeline, and returns its parameters.
Parameters add_area(Pipeline& pipeline, const StageTable::Entry& entry, const char* option, const std::string& area,
                    std::size_t position = 0) {
  const Step& step = *pipeline.steps.insert(pipeline.steps.begin() + static_cast<std::ptrdiff_t>(position),
                                            {entry.name, entry, entry.make(), fmt::format("{} {}", option, area)});
  at_place(step.place, [&] { set_area(step.stage->parameters(), area); });
  return step.stage->parameters();
}

/// Puts the stages for --export and --section at the end of the pipeline.
void add_exports(Pipeline& pipeline, Catalogue& catalogue, const PipelineArguments& arguments) {
  const auto add = [&](const std::string& stage, const std::string& typed) {
    const StageTable::Entry& entry = catalogue.at(stage);
    return pipeline.steps.emplace_back(entry.name, entry, entry.make(), typed).stage->parameters();
  };
  const std::vector<std::string> known{"geotiff", "outlines", "vectors", "aligned"};
  for (const std::string& name : arguments.exports) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("--export: there is no '{}'. {}", name, suggest(name, known));
    const std::string stage = name == "aligned" ? "aligned_scan" : name;
    if (std::ranges::count(pipeline.steps, stage, &Step::name) > 0) continue;
    const Parameters parameters = add(stage, "--export " + name);
    if (name == "aligned") parameters.set("file", "aligned." + pipeline.settings.format_name());
  }
  for (std::size_t k = 0; k < arguments.sections.size(); ++k) {
    const std::string& line = arguments.sections[k];
    const Parameters parameters = add("section", "--section " + line);
    if (k > 0) parameters.set("file", pipeline.steps.back().name = fmt::format("section-{}", k + 1));
    at_place("--section " + line, [&] { parameters.set(is_list_of_numbers(line) ? "line" : "lines", line); });
  }
}

/// Applies those that name a stage, or else those that do not.
void assign(Pipeline& pipeline, const PipelineArguments& arguments, bool of_stages) {
  for (const auto& [typed, assignment] : arguments.assignments) {
    if ((assignment.find('.') < assignment.find('=')) == of_stages) at_place(typed, [&] { pipeline.set(assignment); });
  }
}

/// The pipeline, which lists the plugins of --plugin too, so that tiles, later epochs and reruns find them.
Pipeline load_with_plugins(const PipelineArguments& arguments, Catalogue& catalogue) {
  for (const std::filesystem::path& plugin : arguments.plugins) catalogue.load_plugin(plugin);
  Pipeline pipeline = load_pipeline(arguments.pipeline, catalogue);
  for (const std::filesystem::path& plugin : arguments.plugins) {
    const auto is_this = [&](const std::filesystem::path& other) {
      std::error_code built_in;
      return std::filesystem::equivalent(other, plugin, built_in);
    };
    if (std::ranges::none_of(pipeline.steps, is_this, [](const Step& step) { return step.entry.plugin; })) {
      fmt::print(stderr, "stillpoint: the pipeline names no stage of {}, so none runs. Give one that does with -c.\n",
                 plugin.string());
    } else if (std::ranges::none_of(pipeline.plugins, is_this)) {
      pipeline.plugins.push_back(plugin);
    }
  }
  return pipeline;
}

}  // namespace

Pipeline chosen_pipeline(const PipelineArguments& arguments, Catalogue& catalogue) {
  Pipeline pipeline = load_with_plugins(arguments, catalogue);
  assign(pipeline, arguments, false);
  add_exports(pipeline, catalogue, arguments);
  assign(pipeline, arguments, true);
  for (const std::string& area : arguments.stable_areas)
    add_area(pipeline, catalogue.at("stable_area"), "--stable", area);
  for (const std::string& area : arguments.excluded_areas) {
    const Parameters parameters = add_area(pipeline, catalogue.at("exclude"), "--exclude", area);
    // A place is in the reference's coordinates, which the current scan has only once it is aligned.
    if (parameters.at("classes").get() != "none") continue;
    parameters.set("scans", "reference");
    const std::size_t aligned = pipeline.steps_before_verdict();
    add_area(pipeline, catalogue.at("exclude"), "--exclude", area, aligned).set("scans", "current");
  }
  const auto corrects = [](const Step& step) {
    return step.is(StageKind::kRegistration) && step.stage->contract().corrects;
  };
  if (arguments.no_align && std::ranges::any_of(pipeline.steps, corrects))
    throw InputError("a correction is fitted along with the pose, so --correct and --no-align exclude each other");
  if (arguments.no_align) pipeline.drop_registration();
  return pipeline;
}

}  // namespace stillpoint::cli
