#include "stillpoint/pipeline/pipeline.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/pipeline/catalogue.hpp"

namespace stillpoint {
namespace {

bool registers(const Step& step) { return step.stage->kind() == StageKind::kRegistration; }

bool is_export(const Step& step) { return step.stage->kind() == StageKind::kExport; }

bool is_change(const Step& step) { return step.is(StageKind::kChange); }

const Step& step_called(const std::vector<Step>& steps, std::string_view name) {
  const auto count = std::ranges::count(steps, name, &Step::name);
  if (count == 1) return *std::ranges::find(steps, name, &Step::name);
  if (count > 1) {
    throw InputError("{} stages are called '{}'. Tell them apart with a `name:` in the pipeline.", count, name);
  }
  std::vector<std::string> names;
  names.reserve(steps.size());
  for (const Step& step : steps) names.push_back(step.name);
  throw InputError("the pipeline has no stage '{}'. {}", name, suggest(name, names));
}

/// The end of a complaint about a missing column.
std::string where_to_get(const std::string& column) {
  const std::string on_reference = column.substr(column.find('.') + 1);
  std::vector<std::string> names;
  for (const Catalogue builtin; const StageTable::Entry& entry : builtin.table()) {
    if (std::ranges::count(entry.default_contract().adds, on_reference) > 0) names.push_back(entry.name);
  }
  if (names.empty()) return "";
  return fmt::format(" Put '{}' before it{}.", fmt::join(names, "' or '"),
                     column == on_reference ? "" : ", with `scans: both`");
}

}  // namespace

Parameters Settings::parameters() {
  Parameters declared;
  declare(declared);
  return declared;
}

std::string Settings::format_name() const { return Settings(*this).parameters().at("format").get(); }

std::string Step::description() const {
  return fmt::format("stage '{}'{}", name, entry.plugin.empty() ? "" : fmt::format(" of the plugin {}", entry.plugin));
}

void Pipeline::set(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) throw InputError("expected STAGE.KEY=VALUE");
  const std::string_view key = assignment.substr(0, equals);
  const std::string_view value = assignment.substr(equals + 1);
  const std::size_t dot = key.rfind('.');
  if (dot == std::string_view::npos) return settings.parameters().set(key, value);
  step_called(steps, key.substr(0, dot)).stage->parameters().set(key.substr(dot + 1), value);
}

void Pipeline::drop_registration() { std::erase_if(steps, registers); }

void Pipeline::drop_measurement() { steps.resize(steps_before_verdict()); }

bool Pipeline::aligns() const { return std::ranges::any_of(steps, registers); }

std::vector<ExportStage*> Pipeline::exports() const {
  std::vector<ExportStage*> stages;
  for (const Step& step : steps) {
    if (is_export(step)) stages.push_back(static_cast<ExportStage*>(step.stage.get()));
  }
  return stages;
}

bool Pipeline::measures() const { return std::ranges::any_of(steps, is_change); }

bool Pipeline::reads_doubles_after_verdict() const {
  // A filter sorts what it leaves anew, from the doubles.
  return std::ranges::any_of(std::span(steps).subspan(steps_before_verdict()), [](const Step& step) {
    return step.is(StageKind::kFilter) || step.stage->reads().doubles;
  });
}

std::size_t Pipeline::steps_before_verdict() const {
  if (aligns()) return steps.rend() - std::find_if(steps.rbegin(), steps.rend(), registers);
  return std::ranges::find_if(steps, [](const Step& step) { return is_change(step) || is_export(step); }) -
         steps.begin();
}

void Pipeline::check(Goal goal) const {
  if (settings.unit != "auto") metres_in(settings.unit);
  std::set<std::string> columns;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = steps[i];
    try {
      step.stage->check();
      if (i == steps_before_verdict()) columns.insert({keys::kStable, keys::kHeldOut});
      if (is_change(step) && i < steps_before_verdict()) {
        throw InputError("it measures change before the scans are aligned. Move it below the last registration stage.");
      }
      if (is_export(step) && i + 1 < steps.size() && !is_export(steps[i + 1])) {
        throw InputError("it would write a result that is not finished. Move it below '{}'.", steps[i + 1].name);
      }
      if (step.stage->kind() == StageKind::kFilter && columns.contains(keys::kRegion)) {
        throw InputError("it removes points that the regions are already made of. Move it above 'regions'.");
      }
      const Contract contract = step.stage->contract();
      for (const std::string& column : contract.needs) {
        if (columns.contains(column)) continue;
        if (column == keys::kStable.name)
          throw InputError("it needs the stable ground. Move it below the last registration stage.");
        throw InputError("it needs '{}', which no stage before it adds.{}", column, where_to_get(column));
      }
      columns.insert(contract.adds.begin(), contract.adds.end());
    } catch (const InputError& error) {
      throw InputError("{}: {}: {}", step.place, step.description(), error.what());
    }
  }
  if (goal == Goal::kAlign && !aligns()) throw InputError("the pipeline has no registration stage, such as 'icp'");
  if (goal == Goal::kCompare && !columns.contains(keys::kStatus)) {
    throw InputError(
        "the pipeline measures no change. Add a stage that does (`stillpoint stages` lists them), or use "
        "`stillpoint align`.");
  }
}

}  // namespace stillpoint
