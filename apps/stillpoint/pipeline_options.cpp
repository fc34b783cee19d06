#include "pipeline_options.hpp"

#include <CLI/CLI.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::cli {
namespace {

using Path = std::filesystem::path;

/// An option that sets one key of the pipeline.
void add_assignment(CLI::App& command, PipelineArguments& how, const std::string& option, const std::string& key,
                    const char* type, const char* help) {
  const auto assign = [=, &how](const std::string& value) {
    how.assignments.emplace_back(option + " " + value, key + value);
  };
  command.add_option_function<std::string>(option, assign, help)->type_name(type)->trigger_on_parse();
}

}  // namespace

void add_reading(CLI::App& command, PipelineArguments& how) {
  add_assignment(command, how, "--camera", "camera=", "FX,FY,CX,CY", "For depth images: the intrinsics, in pixels");
  add_assignment(command, how, "--depth-unit", "depth_unit=", "LENGTH",
                 "For depth images: one step of depth; 1mm by default");
  add_assignment(command, how, "--no-data", "no_data=", "HEIGHT", "A height that stands for no data, or none");
  add_assignment(command, how, "--band", "band=", "NUMBER", "For rasters: the band that has the heights");
  add_assignment(command, how, "--deleted", "deleted=", "mask|measure",
                 "For withheld points, noise classes and strays");
}

void add_memory(CLI::App& command, PipelineArguments& how) {
  add_assignment(command, how, "--memory", "memory=", "LIMIT",
                 "Such as 4GB; three quarters of the machine's by default. Past it, the work is done in tiles.");
}

void add_plugins(CLI::App& command, std::vector<Path>& plugins, const char* help) {
  command.add_option("--plugin", plugins, help)->type_name("FILE")->allow_extra_args(false);
}

void add_pipeline_options(CLI::App& command, PipelineArguments& how, bool align_only) {
  command.add_option("-c,--config", how.pipeline, "A YAML pipeline, or the name of a shipped one")
      ->type_name("PIPELINE")
      ->capture_default_str();
  add_plugins(command, how.plugins, "Load this plugin, so that the pipeline can name its stages; may be repeated");
  add_assignment(command, how, "--set", "", "STAGE.KEY=VALUE", "Change one parameter of the pipeline; may be repeated");
  add_assignment(command, how, "--unit", "unit=", "UNIT",
                 "The unit of the coordinates (m, mm, ft, ...); overrules the files");
  add_assignment(command, how, "--crs", "crs=", "CODE",
                 "The system of the scans, such as EPSG:25832; overrules the files");
  add_assignment(command, how, "--up", "up=", "z|y", "The axis that points up; y for phones and game engines");
  add_assignment(command, how, "--title", "title=", "TEXT",
                 "For the head of the report: site, dates, client, surveyor");
  add_assignment(command, how, "--scanner", "scanner=", "X,Y,Z",
                 "Where the scanner stood: displacement towards it is positive");
  add_reading(command, how);
  add_assignment(command, how, "--mesh", "mesh=", "surface|vertices", "What a mesh stands for; its surface by default");
  command
      .add_option("--stable", how.stable_areas,
                  "Align only on this: a vector file, X0,Y0,X1,Y1, X0,Y0,Z0,X1,Y1,Z1, class:2,6, or a table of "
                  "control points and sphere targets")
      ->type_name("AREA")
      ->allow_extra_args(false);
  command.add_option("--exclude", how.excluded_areas, "Neither align on this nor measure it")
      ->type_name("AREA")
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--measure-plants", [&how] { how.assignments.emplace_back("--measure-plants", "vegetation.measure=true"); },
      "Treat plants like any other surface; by default they are left out");
  command.add_flag_callback(
      "--moving-platform", [&how] { how.assignments.emplace_back("--moving-platform", "stable_icp.warped=true"); },
      "The scans are single sweeps from a vehicle, which its motion warps; this hides movement as small as the warp");
  add_assignment(command, how, "--correct", "stable_icp.correct=", "scale,dome,strips",
                 "Fit these faults of the current scan on stable ground, and undo them");
  if (!align_only) {
    add_assignment(command, how, "--tolerance", "tolerance=", "LENGTH",
                   "The smallest displacement that matters: 0.002 or 2mm");
    command.add_flag("--no-align", how.no_align, "The scans are already in one frame: compare them as they lie");
    command.add_option("--export", how.exports, "Also write these; may be repeated")
        ->type_name("geotiff,outlines,vectors,aligned,rockfall")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option("--section", how.sections, "Also write a section: X0,Y0,X1,Y1, X0,Y0,Z0,X1,Y1,Z1 or a vector file")
        ->type_name("LINE")
        ->allow_extra_args(false);
    command.add_option("--points", how.points, "Check points to measure at: a table of name,x,y,z")->type_name("FILE");
    command.add_option("--along", how.along, "Measure along this direction, and not at right angles to the surface")
        ->type_name("z|X,Y,Z");
    command.add_option("--axis", how.axis, "A tunnel's axis: a line in a vector file, or a table of points")
        ->type_name("FILE");
    command.add_option("--chainage", how.chainage, "That of the axis' first point, or else of the scan's start")
        ->type_name("START");
  }
}

void add_comparison_options(CLI::App& command, PipelineArguments& how, bool align_only) {
  add_assignment(command, how, "--format", "format=", "laz|las|ply|pcd|csv",
                 "The format of the point cloud that is written");
  add_pipeline_options(command, how, align_only);
  add_memory(command, how);
}

PipelineArguments parse_options(const std::vector<Option>& options, bool align_only) {
  PipelineArguments how;
  CLI::App command;
  command.set_help_flag();
  add_comparison_options(command, how, align_only);
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) known.push_back(option->get_single_name());

  std::vector<std::string> words;
  for (const auto& [name, value] : options) {
    if (std::ranges::count(known, name) == 0)
      throw InputError("there is no option '{}'. {}", name, suggest(name, known));
    const bool is_flag = command.get_option("--" + name)->get_items_expected_max() == 0;
    if (is_flag && value != "true" && value != "false")
      throw InputError("--{} is true or false, not '{}'", name, value);
    if (!is_flag || value == "true") words.push_back("--" + name);
    if (!is_flag) words.push_back(value);
  }
  try {
    command.parse(std::vector(words.rbegin(), words.rend()));  // CLI11 takes them from the back.
  } catch (const CLI::ParseError& error) {
    throw InputError("{}", error.what());
  }
  return how;
}

}  // namespace stillpoint::cli
