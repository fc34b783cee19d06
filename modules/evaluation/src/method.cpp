#include "stillpoint/evaluation/method.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

Step copy_of(const Step& step) {
  Step copy{step.name, step.entry, step.entry.make(), step.place};
  const Parameters parameters = copy.stage->parameters();
  for (const Parameter& parameter : step.stage->parameters()) parameters.set(parameter.name, parameter.get());
  return copy;
}

}  // namespace

Assignment Assignment::from_option(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) throw InputError("--set {}: expected KEY=VALUE", text);
  return {text.substr(0, equals), text.substr(equals + 1), "--set " + text};
}

void Assignment::apply_to(const Parameters& parameters) const {
  at_place(place, [&] { parameters.set(key, value); });
}

bool Method::has_stage_for(const Assignment& assignment) const {
  const std::string stage = assignment.key.substr(0, assignment.key.rfind('.'));
  return assignment.is_for_stage() && std::ranges::count(pipeline.steps, stage, &Step::name) > 0;
}

Pipeline Method::instantiate(std::span<const Assignment> assignments) const {
  Pipeline copy{pipeline.settings, pipeline.plugins};
  for (const Step& step : pipeline.steps) copy.steps.push_back(copy_of(step));
  for (const Assignment& assignment : assignments) {
    if (has_stage_for(assignment))
      at_place(assignment.place, [&] { copy.set(assignment.key + "=" + assignment.value); });
  }
  return copy;
}

void check_method(const Pipeline& pipeline) {
  pipeline.check(pipeline.measures() ? Pipeline::Goal::kCompare : Pipeline::Goal::kAlign);
}

}  // namespace stillpoint
