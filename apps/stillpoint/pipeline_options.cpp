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
  add_assignment(command, how, "--camera", "camera=", "FX,FY,CX,CY",
                 "The camera's focal lengths and principal point in pixels, for reading depth images");
  add_assignment(command, how, "--depth-unit", "depth_unit=", "LENGTH",
                 "The length of one step in a depth image; 1mm by default");
  add_assignment(command, how, "--no-data", "no_data=", "HEIGHT",
                 "A height that marks missing data, such as -99. With none, only what a raster declares counts.");
  add_assignment(command, how, "--band", "band=", "NUMBER", "The band of a raster that holds the heights");
  add_assignment(command, how, "--deleted", "deleted=", "mask|measure",
                 "What to do with withheld points, the noise classes and points far from the site; mask by default");
}

void add_memory(CLI::App& command, PipelineArguments& how) {
  add_assignment(command, how, "--memory", "memory=", "LIMIT",
                 "The most memory to use, such as 4GB; by default three quarters of what is allowed. "
                 "Scans that need more are processed in tiles.");
}

void add_plugins(CLI::App& command, std::vector<Path>& plugins, const char* help) {
  command.add_option("--plugin", plugins, help)->type_name("FILE")->allow_extra_args(false);
}

void add_pipeline_options(CLI::App& command, PipelineArguments& how, bool align_only) {
  command
      .add_option("-c,--config", how.pipeline,
                  "A pipeline in a YAML file, or a shipped one: default, m3c2, multiscale or three-class")
      ->type_name("PIPELINE")
      ->capture_default_str();
  add_plugins(command, how.plugins, "Load this plugin, so that the pipeline can name its stages; may be repeated");
  add_assignment(command, how, "--set", "", "STAGE.KEY=VALUE", "Change one parameter of the pipeline; may be repeated");
  add_assignment(command, how, "--unit", "unit=", "UNIT",
                 "The unit of the coordinates, such as m, mm or ft. This overrules the files.");
  add_assignment(command, how, "--crs", "crs=", "CODE",
                 "The coordinate reference system of the scans, such as EPSG:25832. This overrules the files.");
  add_assignment(command, how, "--up", "up=", "z|y",
                 "The axis that points up; z by default. Phones and game engines use y.");
  add_assignment(command, how, "--title", "title=", "TEXT",
                 "The report's title, such as the site, the client and the job number");
  add_assignment(command, how, "--scanner", "scanner=", "X,Y,Z",
                 "Where the scanner stood. A displacement towards it is positive.");
  add_reading(command, how);
  add_assignment(command, how, "--mesh", "mesh=", "surface|vertices",
                 "Whether to compare a mesh's whole surface, which is the default, or only its vertices");
  command
      .add_option("--stable", how.stable_areas,
                  "Align only on this area. Give polygons in a vector file, a box as X0,Y0,X1,Y1 or "
                  "X0,Y0,Z0,X1,Y1,Z1, LAS classes as class:2,6, or a table of control points and sphere "
                  "targets. May be repeated.")
      ->type_name("AREA")
      ->allow_extra_args(false);
  command
      .add_option("--exclude", how.excluded_areas,
                  "Leave this area out of the alignment and the measurement. "
                  "Give polygons, a box or LAS classes. May be repeated.")
      ->type_name("AREA")
      ->allow_extra_args(false);
  command.add_flag_callback(
      "--measure-plants", [&how] { how.assignments.emplace_back("--measure-plants", "vegetation.measure=true"); },
      "Treat plants like any other surface; by default they are left out");
  command.add_flag_callback(
      "--moving-platform", [&how] { how.assignments.emplace_back("--moving-platform", "stable_icp.warped=true"); },
      "Accept single sweeps from a moving vehicle, which are slightly distorted. "
      "Movement that is no larger than the distortion is then not found.");
  add_assignment(command, how, "--correct", "stable_icp.correct=", "scale,dome,strips",
                 "Correct the current scan for a wrong scale, a dome or offsets between strips. "
                 "Real movement of that shape is then not measured.");
  if (!align_only) {
    add_assignment(command, how, "--tolerance", "tolerance=", "LENGTH",
                   "The smallest displacement to report as a change, such as 0.002 or 2mm");
    command.add_flag("--no-align", how.no_align,
                     "Skip the alignment, because the scans are already in the same coordinates");
    command.add_option("--export", how.exports, "Also write these files; may be repeated")
        ->type_name("geotiff,outlines,vectors,aligned,rockfall")
        ->delimiter(',')
        ->allow_extra_args(false);
    command
        .add_option("--section", how.sections,
                    "Also write a section along this line. Give X0,Y0,X1,Y1, X0,Y0,Z0,X1,Y1,Z1 or a vector file. "
                    "May be repeated.")
        ->type_name("LINE")
        ->allow_extra_args(false);
    command
        .add_option("--points", how.points,
                    "Also measure at the check points in this table, which has the columns name, x, y and z")
        ->type_name("FILE");
    command.add_option("--along", how.along, "Measure along this direction, and not at right angles to the surface")
        ->type_name("z|X,Y,Z");
    command.add_option("--axis", how.axis, "The axis of a tunnel, as a line in a vector file or a table of points")
        ->type_name("FILE");
    command
        .add_option("--chainage", how.chainage,
                    "The chainage of the axis' first point, such as 1+250. Without an axis, that of the scan's start.")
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
