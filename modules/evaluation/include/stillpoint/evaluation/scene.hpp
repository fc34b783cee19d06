#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint {

/// Two real scans in metres, each in its file's own frame.
struct Recording {
  Scan reference;
  Scan current;
  /// What different sources give as the pose that takes the current scan onto the reference, by name.
  std::map<std::string, Pose> poses;
};

/// By the pair's name.
using Recordings = std::map<std::string, Recording>;

/// A real pair from a controlled start: Sections 5.7 and 6.7 of the three-class paper.
struct RecordedScene {
  /// What the pose of a pair that has only one is called.
  static constexpr const char* kOnlyPose = "pose";

  std::string pair;
  std::string truth = kOnlyPose;
  std::string start = "truth";
  double rotation = 0;
  Length translation = 0;
  Length peak = 0;
  Length spread = 0.25;

  void declare(Parameters& p) {
    p.add("pair", pair, "The name of the pair.");
    p.add("truth", truth, "The name of the pose to score against.");
    p.add("start", start, "The pose that is perturbed: truth, identity, or a pose's name.");
    p.add("rotation", rotation, "The start's turn about the current scan's centre, in degrees.", Range::from(0, 180));
    p.add("translation", translation, "The start's shift.", Range::from(0));
    p.add("peak", peak, "The height of an imposed bulge.", Range::from(0));
    p.add("spread", spread, "The bulge's Gaussian standard deviation.");
  }
};

/// Where trials come from.
using Scene = std::variant<DentScene, StructureScene, RetainingWallScene, CliffScene, SlideScene, RecordedScene>;

std::vector<std::string> generated_scene_names();
/// With its default settings. Throws InputError, suggesting the nearest name.
Scene generated_scene(std::string_view name);
/// The declared parameters, bound to the scene.
Parameters parameters_of(Scene& scene);

/// What every method is given, and the truth that it is scored against.
struct Trial {
  ScanPair pair;
  /// The point of the current scan at which Equation 22 measures the translation error. For a real scan it is where
  /// the start has put its file's origin, so that the error is that of the transform between the two files.
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
};

Trial make_trial(const Scene& scene, Random& random, const Recordings& recordings = {});

}  // namespace stillpoint
