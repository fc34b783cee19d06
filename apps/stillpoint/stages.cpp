#include <fmt/ranges.h>

#include "commands.hpp"
#include "stillpoint/pipeline/catalogue.hpp"
#include "stillpoint/pipeline/pipeline.hpp"
#include "stillpoint/pipeline/schema.hpp"

namespace stillpoint::cli {
namespace {

const char* kind_name(const Stage& stage) {
  return std::array{"filter", "feature", "registration", "feature", "export"}[static_cast<std::size_t>(stage.kind())];
}

void print_parameters(const Parameters& parameters, bool as_markdown) {
  if (parameters.begin() == parameters.end()) return;
  fmt::print("\n{}", as_markdown ? "| Key | Default | Takes | Meaning |\n|---|---|---|---|\n" : "");
  for (const Parameter& parameter : parameters) {
    fmt::print(
        fmt::runtime(as_markdown ? "| `{0}` | `{1}` | {2} | {3} |\n" : "  {0}: {1}\n      {3}\n      Takes {2}.\n"),
        parameter.name, parameter.get(), parameter.accepts, parameter.help);
  }
}

void print_stage(const StageTable::Entry& entry, bool as_markdown) {
  const std::unique_ptr<Stage> stage = entry.make();
  fmt::print(fmt::runtime(as_markdown ? "\n## {0}\n\n{3}. Kind: {1}{2}.\n" : "{0} ({1}{2}): {3}\n"), entry.name,
             kind_name(*stage), entry.plugin.empty() ? "" : " plugin", entry.summary);
  const Contract contract = entry.default_contract();
  if (!contract.needs.empty()) fmt::print("Needs: {}.\n", fmt::join(contract.needs, ", "));
  if (!contract.adds.empty()) fmt::print("Adds: {}.\n", fmt::join(contract.adds, ", "));
  print_parameters(stage->parameters(), as_markdown);
}

void print_reference_page(const StageTable& table) {
  fmt::print(
      "# Stage reference\n\nThis page is the output of `stillpoint stages --markdown`. "
      "[Pipelines](pipelines.md) explains how to chain the stages.\n\n## Settings of a whole run\n");
  Settings settings;
  print_parameters(settings.parameters(), true);
  for (const StageTable::Entry& entry : table) print_stage(entry, true);
}

}  // namespace

ExitStatus stages(const StagesArguments& arguments) {
  const auto& [name, plugins, as_markdown, as_schema] = arguments;
  Catalogue catalogue;
  for (const std::filesystem::path& plugin : plugins) catalogue.load_plugin(plugin);
  if (!name.empty()) {
    print_stage(catalogue.at(name), as_markdown);
    return kResult;
  }
  const std::vector<std::string> faults = catalogue.load_installed_plugins();
  if (as_schema) {
    fmt::print("{}", pipeline_schema(catalogue.table()));
  } else if (as_markdown) {
    print_reference_page(catalogue.table());
  } else {
    for (const StageTable::Entry& entry : catalogue.table()) {
      fmt::print("{:<22} {:<13} {}{}\n", entry.name, kind_name(*entry.make()), entry.summary,
                 entry.plugin.empty() ? "" : " (plugin)");
    }
    fmt::print("\n`stillpoint stages NAME` shows a stage's parameters.\n");
  }
  for (const std::string& fault : faults) fmt::print(stderr, "stillpoint: {}\n", fault);
  return faults.empty() ? kResult : kBadInput;
}

}  // namespace stillpoint::cli
