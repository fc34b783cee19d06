#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "experiment_commands.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/installation.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/evaluation/method.hpp"
#include "stillpoint/evaluation/scene.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/result_folder.hpp"

namespace stillpoint::cli {
namespace {

void print_scene(const std::string& heading, Scene scene) {
  fmt::print("{}\n", heading);
  for (const Parameter& parameter : parameters_of(scene)) {
    if (parameter.name == "geometry") continue;  // The scene's name chooses it.
    fmt::print("  {}: {}\n      {} Takes {}.\n", parameter.name, parameter.get(), parameter.help, parameter.accepts);
  }
}

void print_scenes(const std::string& chosen) {
  if (!chosen.empty()) return print_scene(chosen, generated_scene(chosen));
  std::vector<std::string> names = generated_scene_names();
  const auto others = std::ranges::stable_partition(
      names, [](const std::string& name) { return std::holds_alternative<StructureScene>(generated_scene(name)); });
  print_scene(fmt::to_string(fmt::join(names.begin(), others.begin(), ", ")), StructureScene{});
  for (const std::string& name : others) print_scene("\n" + name, generated_scene(name));
}

std::vector<std::string> result_names() {
  std::vector<std::string> names{"true_transform.txt", "run.json"};
  for (const std::string& format : writable_formats()) {
    for (const char* scan : {"reference.", "current."}) names.push_back(scan + format);
  }
  return names;
}

void add_truth(Scan& scan, const std::vector<float>& displacement, double changed_above) {
  std::vector<std::uint8_t> labels(displacement.size());
  std::ranges::transform(displacement, labels.begin(),
                         [&](float value) { return std::isnan(value) ? 2 : std::abs(value) > changed_above; });
  scan.attributes.set({"true_displacement", displacement});
  scan.attributes.set({"true_label", labels, {"stable", "changed", "stray"}});
}

void add_true_normals(ScanPair& pair) {
  for (int axis = 0; axis < 3; ++axis) {
    const std::span<float> values =
        pair.reference.attributes.add<float>(fmt::format("true_normal_{}", "xyz"[axis]), pair.normals.size());
    std::ranges::transform(pair.normals, values.begin(), [&](const Eigen::Vector3f& normal) { return normal[axis]; });
  }
}

}  // namespace

ExitStatus simulate(const SimulateArguments& arguments) {
  if (arguments.list || arguments.scene.empty()) {
    print_scenes(arguments.scene);
    return kResult;
  }
  Scene scene = generated_scene(arguments.scene);
  for (const std::string& text : arguments.assignments) Assignment::from_option(text).apply_to(parameters_of(scene));
  if (const std::vector<std::string> formats = writable_formats(); std::ranges::count(formats, arguments.format) == 0) {
    throw InputError("there is no format '{}'. {}", arguments.format, suggest(arguments.format, formats));
  }
  if (arguments.folder.empty()) throw InputError("name the folder to write into with -o DIR");
  ResultFolder folder(arguments.folder, result_names(), {});

  Random random(arguments.seed);
  ScanPair pair = make_trial(scene, random).pair;
  if (pair.current.points.empty()) throw InputError("these settings leave no point in the current scan");
  add_truth(pair.reference, pair.displacement, pair.changed_above);
  add_truth(pair.current, pair.current_displacement, pair.changed_above);
  add_true_normals(pair);
  const std::string reference = "reference." + arguments.format;
  const std::string current = "current." + arguments.format;
  write_scan(pair.reference, folder.stage(reference));
  write_scan(pair.current, folder.stage(current));
  write_matrix(pair.pose.matrix(), folder.stage("true_transform.txt"));

  nlohmann::ordered_json record{{"version", version()},   {"scene", arguments.scene},
                                {"seed", arguments.seed}, {"unit", "m"},
                                {"peak", pair.peak},      {"changed_above", pair.changed_above}};
  for (const Parameter& parameter : parameters_of(scene)) record["settings"][parameter.name] = parameter.get();
  record["command"] = "simulate";
  for (const Eigen::Vector3d& at : pair.reference.scanners)
    record["stations"]["reference"].push_back({at.x(), at.y(), at.z()});
  for (const Eigen::Vector3d& at : pair.current.scanners)
    record["stations"]["current"].push_back({at.x(), at.y(), at.z()});
  const std::filesystem::path record_file = folder.stage("run.json");
  record["outputs"] = folder.staged();
  write_text(record_file, json_text(record));
  folder.commit();
  fmt::print("{}: {} points\n{}: {} points\nThe truth is in their true_ columns and in true_transform.txt.\n",
             (arguments.folder / reference).string(), pair.reference.points.size(),
             (arguments.folder / current).string(), pair.current.points.size());
  fmt::print("{}", folder.note_on_kept_files());
  return kResult;
}

}  // namespace stillpoint::cli
