#pragma once

#include <functional>
#include <string>
#include <vector>

#include "stillpoint/pipeline/pipeline.hpp"
#include "stillpoint/registration/follow.hpp"

// Every run is `align` and then `measure`: once on whole scans, or on a sample and then on each part of the site.
// All of these take a checked pipeline. A stage's failure is passed on with the stage's name.

namespace stillpoint {

/// Is told what starts now, and how many of how many steps are done.
using Progress = std::function<void(const std::string& activity, std::size_t done, std::size_t total)>;

/// Two scans in one system and unit.
struct Scans {
  PerScan<std::shared_ptr<const Scan>> both;
  /// A frame without its origin.
  Frame units;
  /// What has been done to the current scan's file.
  Conversion conversion;
  /// How much of each whole scan these are an even sample of.
  PerScan<double> shares{1, 1};
};

/// Brings the scans into one frame, with the settings' tolerance, scanner and seed.
Survey start_survey(Scans scans, const Settings& settings);
/// The same for all the points of some part of an aligned site, around the site's origin or around that one.
Survey start_part(PerScan<std::shared_ptr<const Scan>> scans, const Alignment& alignment, const Settings& settings,
                  const std::optional<Eigen::Vector3d>& origin = {});

/// Throws InputError if the settings' scanner could not have seen the survey's reference.
void check_scanner(const Survey& survey, const Settings& settings);

/// Runs the steps up to the last registration stage, and judges the pose. The survey adopts the result.
AlignmentPtr align(Survey& survey, const Pipeline& pipeline, const Prior* prior = nullptr,
                   const Progress& progress = {});

/// Gives the survey's reference the result's columns. It runs the steps that have not been run on this survey, with the
/// alignment in the place of the registration and without the exports, and returns a record for each step of the
/// pipeline. A part that is left without points ends early. Only an experiment, which knows the truth, has a reason to
/// measure under an alignment that is not trusted.
std::vector<StepRecord> measure(Survey& part, const Pipeline& pipeline, const AlignmentPtr& alignment,
                                const Progress& progress = {});

/// Those of the scans' files.
std::vector<std::string> attributes_read_by(std::span<const Step> steps);

/// Removes the columns that only stages read.
void drop_working_columns(Columns& columns);

StepRecord run_step(const Step& step, Survey& survey);

/// An alignment, and the records of all steps so far.
struct Outcome {
  AlignmentPtr alignment;
  std::vector<StepRecord> steps;

  [[nodiscard]] const Verdict& verdict() const { return alignment->verdict; }
  /// Appends the alignment's own records.
  void add_alignment(AlignmentPtr found);
  /// Takes those of `measure`. A step that ran for the alignment too keeps its findings from there.
  void add_measurement(const Pipeline& pipeline, std::vector<StepRecord> measured);
};

}  // namespace stillpoint
