#pragma once

#include "chosen_pipeline.hpp"

// The options that say how to measure. The command line and the Python package both have them from here.

namespace CLI {
class App;
}

namespace stillpoint::cli {

void add_reading(CLI::App& command, PipelineArguments& how);
void add_memory(CLI::App& command, PipelineArguments& how);
void add_plugins(CLI::App& command, std::vector<std::filesystem::path>& plugins, const char* help);
/// Those that a series takes too.
void add_pipeline_options(CLI::App& command, PipelineArguments& how, bool align_only);
/// All those of `compare` or `align`.
void add_comparison_options(CLI::App& command, PipelineArguments& how, bool align_only);

/// A long name without its dashes, and a value. That of a flag is "true" or "false".
using Option = std::pair<std::string, std::string>;

/// What `compare` or `align` makes of these. Throws InputError.
PipelineArguments parse_options(const std::vector<Option>& options, bool align_only);

}  // namespace stillpoint::cli
