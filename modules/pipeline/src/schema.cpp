#include "stillpoint/pipeline/schema.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::ordered_json;
using Form = Parameter::Form;

Json number_within(const char* type, const Range& range) {
  Json schema{{"type", type}};
  if (std::isfinite(range.low)) schema[range.low_excluded ? "exclusiveMinimum" : "minimum"] = range.low;
  if (std::isfinite(range.high)) schema["maximum"] = range.high;
  return schema;
}

/// The ways in which the value may be written.
std::vector<Json> spellings_of(const Parameter& parameter) {
  const Json number = number_within("number", parameter.range);
  const Json starts_with_number{{"type", "string"}, {"pattern", R"(^[+-]?\.?[0-9])"}};
  switch (parameter.form) {
    case Form::kFlag:
      return {{{"type", "boolean"}}};
    case Form::kWholeNumber:
      return {number_within("integer", parameter.range), starts_with_number};
    case Form::kNumber:  // Editors take 1e-6 for a number, and some other readers for text.
    case Form::kMeasure:
    case Form::kLength:
      return {number, starts_with_number};
    case Form::kList:
      return {{{"type", "array"}, {"items", {{"anyOf", {number, starts_with_number}}}}}, number, starts_with_number};
    case Form::kText:
      return {{{"type", {"string", "number", "array"}}}};
    case Form::kPath:
      return {{{"type", "string"}}};
    case Form::kChoice:
      return {};
  }
  return {};
}

Json mapping_of(const Parameters& parameters, Json properties) {
  for (const Parameter& parameter : parameters) {
    std::vector<Json> spellings = spellings_of(parameter);
    if (!parameter.words.empty()) spellings.push_back({{"enum", parameter.words}});
    if (std::ranges::count(parameter.words, "none") > 0) spellings.push_back({{"type", "null"}});
    properties[parameter.name] = {
        {"description", fmt::format("{} Takes {}. Default: {}.", parameter.help, parameter.accepts, parameter.get())},
        {"anyOf", spellings}};
  }
  return {{"type", {"object", "null"}}, {"properties", std::move(properties)}, {"additionalProperties", false}};
}

}  // namespace

std::string mapping_schema(const Parameters& parameters) { return mapping_of(parameters, Json::object()).dump(); }

std::string pipeline_schema(const StageTable& stages) {
  Json bare = Json::array();
  Json with_parameters;
  for (const StageTable::Entry& entry : stages) {
    bare.push_back({{"const", entry.name}, {"description", entry.summary}});
    const std::unique_ptr<Stage> stage = entry.make();
    const Json name{{"type", "string"}, {"description", "What --set and the run record call this step."}};
    with_parameters[entry.name] = mapping_of(stage->parameters(), {{"name", name}});
    with_parameters[entry.name]["description"] = entry.summary;
  }
  bare.push_back({{"type", "object"},
                  {"properties", with_parameters},
                  {"additionalProperties", false},
                  {"minProperties", 1},
                  {"maxProperties", 1}});

  Settings settings;
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", "Stillpoint pipeline"}};
  schema.update(mapping_of(
      settings.parameters(),
      {{"version", {{"type", "integer"}, {"minimum", 1}, {"maximum", Pipeline::kFormatVersion}}},
       {"last_seen",
        {{"type", {"object", "null"}},
         {"additionalProperties", {{"type", "string"}}},
         {"description", "Where each relative path led when this file was written."}}},
       {"plugins",
        {{"type", {"array", "null"}}, {"items", {{"type", "string"}}}, {"description", "Plugin files to load."}}},
       {"stages", {{"type", "array"}, {"minItems", 1}, {"items", {{"anyOf", bare}}}}}}));
  schema["type"] = "object";
  schema["required"] = {"stages"};
  return schema.dump(1) + "\n";
}

}  // namespace stillpoint
