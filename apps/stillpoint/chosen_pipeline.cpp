#include "chosen_pipeline.hpp"

#include <algorithm>

#include "stillpoint/areas/area.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/point_table.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"

namespace stillpoint::cli {
namespace {

/// Returns the new stage's parameters.
Parameters insert(Pipeline& pipeline, const StageTable::Entry& entry, const std::string& typed, std::size_t position) {
  const auto place = pipeline.steps.begin() + static_cast<std::ptrdiff_t>(position);
  return pipeline.steps.insert(place, {entry.name, entry, entry.make(), typed})->stage->parameters();
}

/// Puts a stage for the area into the pipeline, and returns its parameters.
Parameters add_area(Pipeline& pipeline, const StageTable::Entry& entry, const char* option, const std::string& area,
                    std::size_t position = 0) {
  const std::string typed = fmt::format("{} {}", option, area);
  Parameters parameters = insert(pipeline, entry, typed, position);
  at_place(typed, [&] { set_area(parameters, area); });
  return parameters;
}

/// Gives a pipeline the stages that an option needs, where it lacks them.
class OptionStages {
 public:
  OptionStages(Pipeline& pipeline, Catalogue& catalogue, const char* option, const std::string& value)
      : pipeline_(pipeline), catalogue_(catalogue), typed_(fmt::format("{} {}", option, value)) {}

  /// Messages about that stage then name the option.
  void need(const char* stage, std::size_t position, const char* key = nullptr, const std::string& value = "") const {
    const auto find = [&] {
      return std::ranges::find(pipeline_.steps, stage, [](const Step& step) { return step.entry.name; });
    };
    if (find() == pipeline_.steps.end()) insert(pipeline_, catalogue_.at(stage), typed_, position);
    if (key == nullptr) return;
    find()->place = typed_;
    at_place(typed_, [&] { find()->stage->parameters().set(key, value); });
  }

  [[nodiscard]] std::size_t after_normals() const {
    const auto adds_them = [](const Step& step) { return step.stage->contract().adds_column("normals"); };
    return std::min(pipeline_.steps_before_verdict(), place_of(adds_them) + 1);
  }
  [[nodiscard]] std::size_t before_exports() const {
    return place_of([](const Step& step) { return step.is(StageKind::kExport); });
  }
  [[nodiscard]] std::size_t last() const { return pipeline_.steps.size(); }

 private:
  [[nodiscard]] std::size_t place_of(bool (*test)(const Step&)) const {
    return std::ranges::find_if(pipeline_.steps, test) - pipeline_.steps.begin();
  }

  Pipeline& pipeline_;
  Catalogue& catalogue_;
  std::string typed_;
};

/// For --axis, --chainage, --along and --points.
void add_deliverables(Pipeline& pipeline, Catalogue& catalogue, const PipelineArguments& arguments) {
  for (const auto& [option, key, value] : {std::tuple("--chainage", "start", plain_chainage(arguments.chainage)),
                                           std::tuple("--axis", "axis", arguments.axis)}) {
    if (value.empty()) continue;
    const OptionStages stages(pipeline, catalogue, option, value);
    stages.need("tunnel", stages.after_normals(), key, value);
    stages.need("chainage", stages.before_exports());
    stages.need("convergence", stages.last());
  }
  if (const OptionStages stages(pipeline, catalogue, "--along", arguments.along); !arguments.along.empty())
    stages.need("along", stages.before_exports(), "direction", arguments.along);
  if (const OptionStages stages(pipeline, catalogue, "--points", arguments.points); !arguments.points.empty())
    stages.need("points", stages.last(), "table", arguments.points);
}

/// For a table among the values of --stable. Returns the others.
std::vector<std::string> add_control(Pipeline& pipeline, Catalogue& catalogue, std::vector<std::string> areas) {
  const auto tables = std::ranges::stable_partition(areas, std::not_fn(is_point_table));
  if (tables.empty()) return areas;
  if (tables.size() > 1)
    throw InputError("--stable takes one table of points, so join {} and {}", tables[0], tables[1]);
  const OptionStages stages(pipeline, catalogue, "--stable", tables[0]);
  stages.need("stable_points", 0, "table", tables[0]);
  stages.need("control", pipeline.steps_before_verdict(), "table", tables[0]);
  stages.need("control_table", stages.last());
  areas.pop_back();
  return areas;
}

/// Puts the stages for --export and --section at the end of the pipeline.
void add_exports(Pipeline& pipeline, Catalogue& catalogue, const PipelineArguments& arguments) {
  const auto add = [&](const std::string& stage, const std::string& typed) {
    return insert(pipeline, catalogue.at(stage), typed, pipeline.steps.size());
  };
  const std::vector<std::string> known{"geotiff", "outlines", "vectors", "aligned", "rockfall"};
  for (const std::string& name : arguments.exports) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("--export: there is no '{}'. {}", name, suggest(name, known));
    const std::string stage = name == "aligned" ? "aligned_scan" : name;
    if (name == "rockfall")
      OptionStages(pipeline, catalogue, "--export", name).need("rockfall", pipeline.steps.size(), "when", "always");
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
  const std::vector<std::string> stable_areas = add_control(pipeline, catalogue, arguments.stable_areas);
  add_deliverables(pipeline, catalogue, arguments);
  add_exports(pipeline, catalogue, arguments);
  assign(pipeline, arguments, true);
  for (const std::string& area : stable_areas) add_area(pipeline, catalogue.at("stable_area"), "--stable", area);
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
