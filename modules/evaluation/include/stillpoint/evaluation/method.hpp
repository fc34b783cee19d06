#pragma once

#include <span>
#include <string>

#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {

/// One setting of a scene, or with a key of the form STAGE.KEY, of a stage.
struct Assignment {
  std::string key;
  std::string value;
  /// "file:line", or the option as it was typed.
  std::string place;

  /// From the "KEY=VALUE" of a --set option. Throws InputError.
  static Assignment from_option(const std::string& text);

  [[nodiscard]] bool is_for_stage() const { return key.find('.') != std::string::npos; }
  /// Throws InputError, with the place.
  void apply_to(const Parameters& parameters) const;
};

/// A named pipeline in an experiment.
struct Method {
  std::string name;
  Pipeline pipeline;

  [[nodiscard]] bool has_stage_for(const Assignment& assignment) const;
  /// A pipeline with stages of its own, so that trials can run side by side. It takes those of the assignments that
  /// name one of its stages. Throws InputError.
  [[nodiscard]] Pipeline instantiate(std::span<const Assignment> assignments = {}) const;
};

/// Checks the chain, whether it measures change or only aligns. Throws InputError.
void check_method(const Pipeline& pipeline);

}  // namespace stillpoint
