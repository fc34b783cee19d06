#include <numeric>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/ranges.h>

#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/classes.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/job/scan_dates.hpp"
#include "stillpoint/report/caveats.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Lines = std::vector<std::string>;

std::string readable(const RunRecord& run, double length) {
  return readable_length(length * run.survey.frame.metres_per_unit);
}

void tell_of_inputs(const RunRecord& run, Lines& lines) {
  const auto left_out = [&](const Input& input, const PointUse& use) {
    Lines counts;
    if (input.scan->invalid > 0) counts.push_back(fmt::format("{} invalid", input.scan->invalid));
    if (input.scan->no_return > 0) counts.push_back(fmt::format("{} no-return (0,0,0)", input.scan->no_return));
    if (input.scan->deleted > 0) counts.push_back(fmt::format("{} withheld, noise or stray", input.scan->deleted));
    for (const std::string& remark : input.scan->remarks)
      lines.push_back(fmt::format("{}: {}", input.path.filename().string(), remark));
    if (use.duplicates > 0) counts.push_back(fmt::format("{} duplicate", use.duplicates));
    if (counts.empty()) return;
    lines.push_back(fmt::format("Left out of {}: {} points.", input.path.filename().string(), fmt::join(counts, ", ")));
  };
  left_out(run.reference, run.uses[0]);
  left_out(run.current, run.uses[1]);
  if (const Conversion& conversion = run.units.of_current; !conversion.from.empty()) {
    lines.push_back(fmt::format("{} was converted from {} into the reference's coordinates{}.",
                                run.current.path.filename().string(), conversion.from,
                                conversion.to_crs.empty() ? "" : "; transform.txt takes its x and y from there"));
  }
  const Frame& frame = run.survey.frame;
  lines.insert(lines.end(), run.units.remarks.begin(), run.units.remarks.end());
  if (extra_decimals(frame, 0) > 0) {
    lines.emplace_back("Places are in degrees; displacements, areas and volumes are in metres on the ground.");
  } else if (frame.is_upright() && !frame.axes.isIdentity(0)) {
    lines.push_back(
        fmt::format("The map's scale is {:.4f} here. Displacements, areas and volumes are those on the ground.",
                    1 / std::sqrt(frame.axes.determinant())));
  }
  if (run.units.source == "assumed" && run.units.crs.empty())
    lines.emplace_back("The files name no unit: taken as metres (--unit says otherwise).");
  if (frame.height_scale != 1) {
    lines.push_back(fmt::format("Heights are in {}; displacements, areas and volumes are in {}, as x and y are.",
                                unit_name(frame.metres_per_unit * frame.height_scale),
                                unit_name(frame.metres_per_unit)));
  }
}

void tell_of_pose(const RunRecord& run, Lines& lines) {
  const Verdict& verdict = run.outcome.verdict();
  if (!verdict.trusted()) {
    lines.push_back(run.outcome.alignment->solution ? fmt::format("No result: the alignment is {}.", verdict.word())
                                                    : "No result.");
  } else if (!run.outcome.alignment->solution) {
    lines.emplace_back("Not aligned: the scans were compared where they lie.");
  } else {
    lines.push_back(fmt::format(
        "Alignment {}: to fit the reference, the current scan was moved by {} and turned by {:.3f} degrees "
        "(at most {} at any point).",
        verdict.word(), readable(run, run.motion.shift.norm()), run.motion.degrees, readable(run, run.motion.largest)));
  }
  if (verdict.trusted() && run.outcome.alignment->solution && !run.outcome.alignment->solution->is_given) {
    const auto figure = [&](const char* name) { return std::get<double>(verdict.figures.at(name)); };
    lines.push_back(fmt::format("{:.0f} % of the {} stood still. There, the noise is {} and the systematic error {}.",
                                100 * figure("stable_share"),
                                std::get<std::string>(verdict.figures.at("stable_share_of")),
                                readable(run, figure("point_noise")), readable(run, figure("correlated_error"))));
  }
  lines.insert(lines.end(), verdict.reasons.begin(), verdict.reasons.end());
}

void tell_of_idle_exclusion(const RunRecord& run, Lines& lines) {
  const auto step = std::ranges::find(run.job.pipeline.steps, "exclude", &Step::name);
  const bool is_measured = run.statuses != decltype(run.statuses){};
  if (!is_measured || step == run.job.pipeline.steps.end() || run.statuses[kMasked] > run.reference.scan->deleted)
    return;
  const auto* exclusion = dynamic_cast<const ExcludeStage*>(step->stage.get());
  if (exclusion == nullptr || exclusion->options.classes.empty()) {
    lines.emplace_back("No point of the reference was excluded. Check that the area is in its coordinates.");
    return;
  }
  // One scan alone may have a class, and the noise has gone before the stage sees it.
  const bool has_noise = std::ranges::any_of(exclusion->options.classes, is_noise_class) &&
                         run.reference.scan->deleted + run.current.scan->deleted > 0;
  const PointUse& use = run.uses[1];
  if (!has_noise && use.used + use.duplicates + run.current.scan->deleted == run.current.points)
    lines.emplace_back("No point of either scan has the classes that were to be excluded.");
}

void tell_of_change(const RunRecord& run, Lines& lines) {
  const std::size_t rows = std::reduce(run.statuses.begin(), run.statuses.end());
  if (rows == 0) return;
  const auto percent = [&](std::size_t count) {
    return 100.0 * static_cast<double>(count) / static_cast<double>(rows);
  };
  const std::size_t count = region_table(run.survey).rows();
  const std::size_t changed = run.statuses[kChanged];
  const nlohmann::json record = run.json();
  const std::string whole_scene = caveat_on_whole_scene(record);
  const std::string doubt = doubt_on_all_clear(record);
  if (!whole_scene.empty()) lines.push_back(whole_scene);
  lines.push_back(!doubt.empty() ? doubt
                  : changed == 0
                      ? (whole_scene.empty() ? "No change was found." : "Within the scene, no change was found.")
                      : fmt::format("Changed: {} of {} points ({:.1f} %){}.", changed, rows, percent(changed),
                                    count == 0 ? "" : ", in " + counted(count, "region")));

  for (const std::string& sentence : run.regions_told) lines.push_back("  " + sentence);
  if (count > run.regions_told.size())
    lines.push_back(fmt::format("  and {} more in regions.csv", count - run.regions_told.size()));
  lines.push_back(what_could_be_found(record));
  if (run.survey.tolerance > 0)
    lines.push_back(
        fmt::format("Changes below the tolerance of {} do not count.", readable(run, run.survey.tolerance)));

  Lines unmeasured;
  for (const Status status : {kUnobserved, kSparse, kVegetation, kMasked}) {
    if (run.statuses[status] == 0) continue;
    unmeasured.push_back(
        fmt::format("{} {} ({:.1f} %)", run.statuses[status], kStatusWords[status], percent(run.statuses[status])));
  }
  if (!unmeasured.empty()) lines.push_back(fmt::format("Not measured: {}.", fmt::join(unmeasured, ", ")));
}

void tell_of_stages(const RunRecord& run, Lines& lines) {
  for (const StepRecord& step : run.outcome.steps) {
    if (run.job.goal == Pipeline::Goal::kAlign && step.name == "normals") continue;  // No displacement has a sign here.
    if (run.outcome.verdict().trusted())
      lines.insert(lines.end(), step.findings.notes.begin(), step.findings.notes.end());
  }
}

std::string for_shell(const std::string& word) {
  const bool plain = word.find_first_of(" \t\n\"'`$&|;<>()[]{}*?!#~\\") == std::string::npos;
  return plain ? word : "'" + boost::replace_all_copy(word, "'", "'\\''") + "'";
}

/// Files by their names alone: a report leaves the house.
std::string listed(const Parameters& parameters) {
  Lines items;
  for (const Parameter& parameter : parameters) {
    const bool is_path = parameter.form == Parameter::Form::kPath;
    items.push_back(
        fmt::format("{}: {}", parameter.name,
                    is_path ? std::filesystem::path(parameter.get()).filename().string() : parameter.get()));
  }
  return fmt::to_string(fmt::join(items, "; "));
}

Lines cautions_on(const RunRecord& run) {
  Lines lines;
  if (run.job.goal == Pipeline::Goal::kCompare)
    lines =
        remarks_on_order({run.reference.path, run.current.path}, {run.reference.scan->time, run.current.scan->time});
  tell_of_idle_exclusion(run, lines);
  return lines;
}

}  // namespace

nlohmann::ordered_json RunRecord::remarks() const {
  Lines notes;
  tell_of_inputs(*this, notes);
  std::vector<Lines> settings{{"settings", listed(Settings(job.pipeline.settings).parameters())}};
  for (const Step& step : job.pipeline.steps) settings.push_back({step.name, listed(step.stage->parameters())});
  return {{"cautions", cautions_on(*this)}, {"notes", notes}, {"settings", settings}};
}

std::string RunRecord::summary() const {
  Lines lines;
  tell_of_change(*this, lines);
  std::ranges::copy(cautions_on(*this), std::back_inserter(lines));
  tell_of_pose(*this, lines);
  tell_of_stages(*this, lines);
  tell_of_inputs(*this, lines);
  lines.push_back(fmt::format("Open {}, or look around with: stillpoint view {}", (job.folder / "report.html").string(),
                              for_shell(job.folder.string())));
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

}  // namespace stillpoint
