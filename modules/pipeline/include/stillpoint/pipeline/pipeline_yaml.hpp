#pragma once

#include <filesystem>
#include <string>

#include "stillpoint/pipeline/catalogue.hpp"
#include "stillpoint/pipeline/pipeline.hpp"
#include "stillpoint/pipeline/yaml_file.hpp"

namespace stillpoint {

/// One item of a list of stages: `- icp`, or `- icp:` above its parameters. Throws InputError.
Step read_step(const YamlFile& file, const YAML::Node& item, Catalogue& catalogue);

/// Reads a YAML file, or the shipped pipeline of that name, and loads the plugins that it needs. Throws InputError.
Pipeline load_pipeline(const std::filesystem::path& name_or_path, Catalogue& catalogue);

/// The pipeline with every setting and parameter spelt out. Loading it gives the same pipeline, from any folder.
///
/// For a file that is to lie in `folder`, its paths start there, so that they move with a project. It then also says
/// where they led, for the case that it is moved alone.
std::string resolved_yaml(Pipeline& pipeline, const std::filesystem::path& folder = {});

}  // namespace stillpoint
