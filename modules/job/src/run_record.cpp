#include "stillpoint/job/run_record.hpp"

#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/installation.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/job/scan_dates.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/job/times.hpp"
#include "stillpoint/registration/normal_equations.hpp"
#include "stillpoint/report/fit.hpp"
#include "stillpoint/stage/result_tables.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::ordered_json;

Json to_json(const Eigen::Vector3d& vector) { return {vector.x(), vector.y(), vector.z()}; }

template <int kSize>
Json to_json(const Eigen::Matrix<double, kSize, kSize>& matrix) {
  Json rows;
  for (const auto& row : matrix.rowwise()) rows.push_back(std::vector<double>(row.begin(), row.end()));
  return rows;
}

Json to_json(const Warp& warp) {
  Json strips = Json::array();
  for (std::size_t k = 0; k < warp.strip_motions.size(); ++k) {
    strips.push_back({{"name", to_json(warp.strips.names[k])},
                      {"turn", to_json(Eigen::Vector3d(warp.strip_motions[k].head<3>()))},
                      {"shift", to_json(Eigen::Vector3d(warp.strip_motions[k].tail<3>()))}});
  }
  return {{"centre", to_json(warp.centre)},
          {"stretch", to_json(warp.stretch)},
          {"dome", to_json(warp.dome)},
          {"dome_axis", to_json(warp.dome_axis)},
          {"strips_are_stations", warp.strips.are_stations},
          {"strips", strips}};
}

Json to_json(const Findings& findings) {
  Json values = Json::object();
  for (const auto& [name, value] : findings.values) {
    Json& slot = values[Json::json_pointer("/" + name)];
    std::visit([&slot](const auto& typed) { slot = typed; }, value);
    // Counts are kept as doubles, but should read as whole numbers.
    const double* number = std::get_if<double>(&value);
    if (number && std::abs(*number) < 1e15 && *number == std::floor(*number)) slot = static_cast<std::int64_t>(*number);
  }
  if (!findings.notes.empty()) values["notes"] = findings.notes;
  return values;
}

Json to_json(const Input& input, const PointUse& use, double spacing) {
  return {{"path", std::filesystem::absolute(input.path).lexically_normal().string()},
          {"sha256", input.sha256},
          {"points", input.points},
          {"invalid", input.scan->invalid},
          {"no_return", input.scan->no_return},
          {"deleted", input.scan->deleted},
          {"remarks", input.scan->remarks},
          {"duplicates", use.duplicates},
          {"used", use.used},
          {"spacing", spacing}};
}

}  // namespace

SiteMotion::SiteMotion(const Survey& survey) : degrees(rotation_degrees(survey.current.pose())) {
  const Pose back = survey.current.pose().inverse();
  const std::span<const Point> points = survey.current.points();
  const MotionBasis site = MotionBasis::around(points);
  centre = survey.frame.to_file(site.pivot);
  shift = site.pivot - back * site.pivot;
  // A stray far off the site would move far, and mean nothing.
  largest = std::ranges::max(sample_of(
      points.size(),
      [&](std::size_t i) {
        const Eigen::Vector3d point = points[i].cast<double>();
        return (point - site.pivot).norm() < 20 * site.radius ? (point - back * point).norm() : 0;
      },
      50000));
}

double median_level_of_detection(const Survey& survey) {
  return median(sample_of(survey.reference.columns.get_or_empty(keys::kLod95)));
}

void RunRecord::count_statuses() {
  Columns of_points;
  of_points.set(*survey.reference.columns.find(keys::kStatus));
  const Columns of_rows = survey.reference.by_row(std::move(of_points));
  for (const std::uint8_t status : of_rows.get(keys::kStatus)) ++statuses.at(status);
  require_measurement();
}

void RunRecord::require_measurement() const {
  const std::size_t measured = statuses[kUnchanged] + statuses[kChanged];
  if (measured == 0 || statuses[kSparse] > 10 * measured) {
    throw InputError(
        "{}: next to nothing could be measured: {} points have too few neighbours to define a surface, and "
        "{} are not covered by {}. If the pipeline sets a radius or count, it is too small.",
        reference.path.string(), statuses[kSparse], statuses[kUnobserved], current.path.string());
  }
}

Json RunRecord::json() const {
  const double millimetres = 1e3 * survey.frame.metres_per_unit;
  const PerScan<double>& spacings = outcome.alignment->spacing;
  Json record{
      {"format_version", kFormatVersion},
      {"version", version()},
      {"command", job.goal == Pipeline::Goal::kAlign ? "align" : "compare"},
      {"verdict", outcome.verdict().word()},
      {"reasons", outcome.verdict().reasons},
      {"inputs",
       {{"reference", to_json(reference, uses[0], spacings[0])}, {"current", to_json(current, uses[1], spacings[1])}}},
      {"unit", unit_name(survey.frame.metres_per_unit)},
      {"unit_source", units.source},
      {"height_unit", unit_name(survey.frame.metres_per_unit * survey.frame.height_scale)},
      {"crs", reference.scan->crs},
      {"crs_name", describe_crs(reference.scan->crs).name},
      {"origin", to_json(survey.frame.origin)},
      {"seed", survey.seed},
      {"tolerance", survey.tolerance}};
  if (!survey.frame.axes.isIdentity(0)) record["axes"] = to_json(survey.frame.axes);
  if (survey.frame.zero_level != 0) record["zero_level"] = survey.frame.zero_level;
  const PerScan<std::optional<double>> times =
      times_of_scans({reference.path, current.path}, {reference.scan->time, current.scan->time});
  for (int scan = 0; scan < 2; ++scan) {
    if (times[scan]) record["inputs"][scan == 0 ? "reference" : "current"]["time"] = iso_time(*times[scan]);
  }
  if (!units.remarks.empty()) record["remarks"] = units.remarks;
  if (const Conversion& conversion = units.of_current; !conversion.from.empty()) {
    record["inputs"]["current"]["converted"] = {{"from", conversion.from},
                                                {"crs", conversion.from_crs},
                                                {"to_crs", conversion.to_crs},
                                                {"factors", to_json(conversion.factors)}};
  }
  if (const ReadOptions& reading = job.pipeline.settings.reading; !reading.intrinsics.empty())
    record["camera"] = {{"intrinsics", reading.intrinsics}, {"depth_unit", reading.depth_unit.in({})}};
  for (const auto& [name, value] : choices_on_content(job.pipeline.settings.reading)) record["reading"][name] = value;
  if (job.pipeline.settings.title != "none") record["title"] = job.pipeline.settings.title;
  record["registration"] = {
      {"aligned", outcome.alignment->solution.has_value()},
      {"current_to_reference", to_json(survey.frame.motion_to_file(survey.current.pose()))},
      {"centre", to_json(motion.centre)},
      {"shift_at_centre_mm", to_json(Eigen::Vector3d(millimetres * survey.frame.turn_to_file() * motion.shift))},
      {"largest_shift_mm", millimetres * motion.largest},
      {"rotation_degrees", motion.degrees}};
  if (const Warp& warp = survey.current.warp(); !warp.is_none()) record["registration"]["warp"] = to_json(warp);
  record["registration"].update(to_json(outcome.verdict().figures));
  if (statuses != decltype(statuses){}) {
    for (std::size_t code = 0; code < statuses.size(); ++code) record["status"][kStatusWords[code]] = statuses[code];
    if (!std::isnan(median_lod95)) record["median_lod95"] = median_lod95;
  }
  for (const StepRecord& step : outcome.steps) {
    Json entry{{"name", step.name}, {"seconds", step.seconds}};
    entry.update(to_json(step.findings));
    record["stages"].push_back(entry);
  }
  record.update(remarks());
  if (fit.rows() > 0) record["fit_points"] = fit.rows();
  record["outputs"] = outputs;
  return record;
}

std::string RunRecord::report(Survey& of_run) {
  Survey of_fit;
  const bool is_measured = statuses != decltype(statuses){};
  if (!is_measured) {
    fit = sample_of_fit(of_run);
    of_fit = survey_of_fit(fit, of_run.frame);
    of_fit.products.edit<ResultTables>() = of_run.products.get<ResultTables>();
  }
  // Through its text, so that it is just what a later review reads.
  const nlohmann::json record = parse_record(json_text());
  Report made = make_report({is_measured ? of_run : of_fit, record, review_with_dates({}, record)});
  regions_told = std::move(made.regions);
  return std::move(made.html);
}

std::string RunRecord::json_text() const {
  // A file's name need not be valid UTF-8.
  return stillpoint::json_text(json());
}

}  // namespace stillpoint
