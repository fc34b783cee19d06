#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "stillpoint/pipeline/catalogue.hpp"
#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint::cli {

/// The options that say how to measure.
struct PipelineArguments {
  std::filesystem::path pipeline = "default";
  std::vector<std::filesystem::path> plugins;
  bool no_align = false;
  /// The values of --stable and --exclude.
  std::vector<std::string> stable_areas;
  std::vector<std::string> excluded_areas;
  /// The values of --export and --section.
  std::vector<std::string> exports;
  std::vector<std::string> sections;
  /// The values of --points, --along, --axis and --chainage, or empty.
  std::string points;
  std::string along;
  std::string axis;
  std::string chainage;
  /// Each option as it was typed, and the "[STAGE.]KEY=VALUE" that it stands for.
  std::vector<std::pair<std::string, std::string>> assignments;

  bool operator==(const PipelineArguments&) const = default;
};

/// The catalogue must outlive it.
Pipeline chosen_pipeline(const PipelineArguments& arguments, Catalogue& catalogue);

}  // namespace stillpoint::cli
