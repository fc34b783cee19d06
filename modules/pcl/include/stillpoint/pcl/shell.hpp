#pragma once

#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/pcl/conversions.hpp"
#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// What our PCL classes have beyond their PCL base. Each one runs the very stage that a pipeline would.
///
/// Where PCL's own classes print an error and return, these throw InputError. A cloud's unit is taken to be the metre,
/// which matters only to lengths such as "2mm". Points with the same coordinates count as one.
template <class StageT>
class StageShell {
 public:
  /// The stage's parameters, as `stillpoint stages NAME` lists them.
  auto& options() { return stage_.options; }
  /// Sets one from text: set("size", "5mm").
  void set(std::string_view name, std::string_view text) { stage_.parameters().set(name, text); }
  /// The classes of the default method leave plants out, as `compare` does, unless this is set.
  void setMeasurePlants(bool measure) { vegetation_.options.measure = measure; }
  /// What the last run found out.
  [[nodiscard]] const Findings& findings() const { return findings_; }

 protected:
  /// What the setters of the PCL base class ask for: parameters by name, and nothing where the value is PCL's default.
  struct BaseSetting {
    const char* setter;
    /// Null if no stage has such a parameter.
    const char* parameter;
    bool is_set;
    double value = 0;
  };

  /// A copy of the stage with those settings, so that one which is taken back leaves no trace. Throws InputError for
  /// one that the stage cannot follow.
  StageT stage_with(std::initializer_list<BaseSetting> settings) const {
    StageT stage = stage_;
    const Parameters parameters = stage.parameters();
    for (const BaseSetting& setting : settings) {
      if (!setting.is_set) continue;
      if (setting.parameter == nullptr || std::ranges::count(parameters, setting.parameter, &Parameter::name) == 0)
        throw InputError("{} has no use for {}. Leave that call out.", StageT::kName, setting.setter);
      at_place(setting.setter, [&] { parameters.set(setting.parameter, fmt::to_string(setting.value)); });
    }
    return stage;
  }

  void run_stage(StageT& stage, Survey& survey) {
    stage.check();
    findings_ = {};
    stage.run(survey, findings_);
  }

  void keep_hard_surface(Survey& survey) {
    Findings unused;
    vegetation_.run(survey, unused);
  }

  StageT stage_;

 private:
  VegetationStage vegetation_;
  Findings findings_;
};

}  // namespace stillpoint
