#include "stillpoint/evaluation/scene.hpp"

#include <algorithm>
#include <numeric>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/simulation/imposed.hpp"
#include "stillpoint/stage/survey.hpp"

namespace stillpoint {
namespace {

Trial recorded_trial(const RecordedScene& scene, const Recording& recording, Random& random) {
  ScanPair pair{recording.reference, recording.current, recording.poses.at(scene.truth)};
  const Scale scale = Survey(std::make_shared<Scan>(pair.reference), nullptr).reference.scale();
  const Eigen::Vector3d turn = scene.rotation * kRadiansPerDegree * random.direction();
  const Eigen::Vector3d shift = scene.translation.in(scale)*random.direction();
  if (scene.peak.value() > 0) {
    impose_bulge(pair, scene.peak.in(scale), scene.spread.in(scale), random);
  } else {
    pair.displacement.assign(pair.reference.points.size(), 0);
    pair.current_displacement.assign(pair.current.points.size(), 0);
  }

  Pose start = Pose::Identity();
  if (scene.start != "identity") start = recording.poses.at(scene.start == "truth" ? scene.truth : scene.start);
  const std::vector<Eigen::Vector3d>& points = recording.current.points;
  const Eigen::Vector3d sum = std::accumulate(points.begin(), points.end(), Eigen::Vector3d::Zero().eval());
  start = motion_about(start * (sum / static_cast<double>(points.size())), turn, shift) * start;
  misplace(pair, start.inverse());
  return {std::move(pair), start.translation()};
}

}  // namespace

std::vector<std::string> generated_scene_names() {
  return {"ribbed_panel", "cylinder", "box_beam", "corner_frame", "dent", "retaining_wall", "cliff", "slide"};
}

Scene generated_scene(std::string_view name) {
  const std::vector<std::string> names = generated_scene_names();
  if (std::ranges::count(names, name) == 0) throw InputError("there is no scene '{}'. {}", name, suggest(name, names));
  if (name == "dent") return DentScene{};
  if (name == "retaining_wall") return RetainingWallScene{};
  if (name == "cliff") return CliffScene{};
  if (name == "slide") return SlideScene{};
  Scene structure = StructureScene{};
  parameters_of(structure).set("geometry", name);
  return structure;
}

Parameters parameters_of(Scene& scene) {
  Parameters declared;
  std::visit([&](auto& kind) { kind.declare(declared); }, scene);
  return declared;
}

Trial make_trial(const Scene& scene, Random& random, const Recordings& recordings) {
  if (const auto* dent = std::get_if<DentScene>(&scene)) return {dent->generate(random)};
  if (const auto* structure = std::get_if<StructureScene>(&scene)) return {structure->generate(random)};
  if (const auto* wall = std::get_if<RetainingWallScene>(&scene)) return {wall->generate(random)};
  if (const auto* cliff = std::get_if<CliffScene>(&scene)) return {cliff->generate(random)};
  if (const auto* slide = std::get_if<SlideScene>(&scene)) return {slide->generate(random)};
  const auto& recorded = std::get<RecordedScene>(scene);
  return recorded_trial(recorded, recordings.at(recorded.pair), random);
}

}  // namespace stillpoint
