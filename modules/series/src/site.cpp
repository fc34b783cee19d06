#include "site.hpp"

#include <fstream>

#include <nlohmann/json.hpp>

#include "stillpoint/core/digits.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/deliverables/along.hpp"
#include "stillpoint/deliverables/check_points.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/io/scan_files.hpp"
#include "stillpoint/job/units.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/report/caveats.hpp"
#include "stillpoint/series/times.hpp"
#include "stillpoint/tiles/budget.hpp"

namespace stillpoint::series {
namespace {

/// The run record of the first epoch that was measured, if there is one that can be read.
nlohmann::json first_record(Store& store) {
  const auto measured = store.first<EpochRecord>("WHERE rank > 0 ORDER BY time");
  return measured ? nlohmann::json::parse(std::ifstream(store.file(*measured, "run.json")), nullptr, false)
                  : nlohmann::json();
}

/// Whether the epochs so far got their sign without a station from the reference's raster, as those of 0.1.0 did.
bool has_sign_without_station(Store& store) {
  const nlohmann::json record = first_record(store);
  return record.contains("stages") && std::ranges::none_of(record["stages"], [](const nlohmann::json& stage) {
           return stage.contains(NormalStage::kFoundStation);
         });
}

/// What a run took for granted of the unit and of the positive side.
std::vector<std::string> assumptions_in(const nlohmann::json& record) {
  std::vector<std::string> lines = record.value("remarks", std::vector<std::string>());
  if (record.at("unit_source") == "assumed" && record.at("crs").get<std::string>().empty())
    lines.emplace_back("The files name no unit, and are taken to be in metres.");
  for (const nlohmann::json& stage : record.at("stages")) {
    if (stage.contains("orientation") || stage.contains("reference_orientation"))
      std::ranges::copy(stage.value("notes", std::vector<std::string>()), std::back_inserter(lines));
  }
  return lines;
}

}  // namespace

std::string copy_name(const EpochRecord& reference) { return "scan" + extension_of_scan(reference.source); }

Site::Site(Store& opened) : store(opened), reference(*store.first<EpochRecord>("ORDER BY time")) {}

Pipeline Site::pipeline() {
  Pipeline stored = load_pipeline(store.file(reference, kPipelineFile), catalogue_);
  for (const Step& step : stored.steps) {
    if (auto* normals = dynamic_cast<NormalStage*>(step.stage.get()))
      normals->looks_for_station = !has_sign_without_station(store);
  }
  return stored;
}

std::optional<std::string> Site::direction() {
  for (const Step& step : pipeline().steps) {
    if (const auto* along = dynamic_cast<const AlongStage*>(step.stage.get())) return along->options.direction;
  }
  return std::nullopt;
}

Pipeline Site::pipeline_to_run() {
  Pipeline steps = pipeline();
  const auto is_along = [](const Step& step) { return step.entry.name == AlongStage::kName; };
  if (std::erase_if(steps.steps, is_along) == 0) return steps;
  for (ExportStage* stage : steps.exports()) {
    auto* points = dynamic_cast<CheckPointStage*>(stage);
    if (points != nullptr && points->options.along == "auto") points->options.along = direction().value_or("auto");
  }
  return steps;
}

const Held& Site::held() {
  if (held_) return *held_;
  const Pipeline steps = pipeline();
  Held read = read_followed(store.file(reference, copy_name(reference)), steps, reference.followed);
  // The arrays have a row for each of the reference's. Version 0.1.0 read a mesh's vertices alone, and no-data as
  // points.
  const nlohmann::json::json_pointer rows("/inputs/reference/points");
  if (const nlohmann::json record = first_record(store); record.contains(rows) && record[rows] != read.all_points) {
    const Input verbatim = read_input(read.input.path, steps.settings.reading.verbatim());
    read = {.input = verbatim, .all_points = verbatim.points};
  }
  if (read.input.sha256 != reference.sha256)
    throw InputError("{}: it has changed, and the series rests on it", read.input.path.string());
  return held_.emplace(std::move(read));
}

Units Site::units() {
  Units units = common_units(input(), input(), pipeline().settings);
  units.apply(*input().scan, 0);
  if (is_too_wide(*input().scan, units.frame, held().all_points)) {
    throw InputError(
        "{}: it reaches too far from its middle for a series, which would round its points by more than their noise. "
        "Cut it into stretches of up to 4 km with a series each, or use `compare`, which works in tiles.",
        reference.source);
  }
  return units;
}

Survey& Site::survey() {
  if (survey_) return *survey_;
  const Pipeline steps = pipeline();
  Survey prepared = start_survey({{input().scan}, units().frame, {}, {held().share, 1}}, steps.settings);
  for (const Step& step : steps.steps) {
    Findings unused;
    if (step.is(StageKind::kFilter) || step.is(StageKind::kSurface)) step.stage->run(prepared, unused);
  }
  adopt(std::move(prepared));
  return *survey_;
}

void Site::adopt(Survey measured) {
  measured.current = {};
  measured.reference.columns = {};
  measured.reference.site = {};
  survey_ = std::move(measured);
}

SharedColumns Site::keep(const std::string& key, SharedColumns columns) {
  // An epoch's three, and its predecessor's cumulative ones.
  constexpr std::size_t kMostAtHand = 4;
  std::erase_if(at_hand_, [&](const auto& entry) { return entry.first == key; });
  at_hand_.emplace(at_hand_.begin(), key, columns);
  at_hand_.resize(std::min(at_hand_.size(), kMostAtHand));
  return columns;
}

SharedColumns Site::read(const EpochRecord& epoch, const char* name) {
  const std::string key = epoch.name + "/" + name;
  const auto known = std::ranges::find(at_hand_, key, [](const auto& entry) { return entry.first; });
  return keep(key, known != at_hand_.end() ? known->second : std::make_shared<const Columns>(read_once(epoch, name)));
}

void Site::write(Columns columns, const EpochRecord& epoch, const char* name) {
  write_once(columns, epoch, name);
  keep(epoch.name + "/" + name, std::make_shared<const Columns>(std::move(columns)));
}

Columns Site::read_once(const EpochRecord& epoch, const char* name) {
  return read_columns(store.file(epoch, name), input().points).gather(survey().reference.rows());
}

void Site::write_once(const Columns& columns, const EpochRecord& epoch, const char* name) {
  write_columns(survey().reference.by_row(columns), store.staging(epoch) / name);
}

EpochRecord Site::predecessor(double time) const {
  return *store.first<EpochRecord>("WHERE time < ? AND rank IS NOT NULL ORDER BY time DESC", time);
}

EpochRecord Site::epoch_called(const std::string& name) const {
  for (const std::string& tried : {name, std::filesystem::path(name).stem().string()}) {
    if (const auto epoch = store.first<EpochRecord>("WHERE name = ?", tried)) return *epoch;
  }
  throw InputError("{}: it has no epoch '{}'. Their names are those of the folders in {}.", store.folder().string(),
                   name, (store.folder() / "epochs").string());
}

std::vector<std::string> Site::caveats(const EpochRecord& measured) const {
  if (measured.is_reference()) return {};
  const std::filesystem::path file = store.file(measured, "run.json");
  try {
    const nlohmann::json record = nlohmann::json::parse(std::ifstream(file));
    std::vector<std::string> lines{caveat_on_whole_scene(record), what_could_be_found(record)};
    std::ranges::copy(assumptions_in(record), std::back_inserter(lines));
    if (reference.followed < 1) {
      lines.push_back(
          fmt::format("All points are measured, but the memory lets the series follow only {:.0f} % of them, so its "
                      "smallest region "
                      "is {:.2g} times as large as that of a pair.",
                      100 * reference.followed, 1 / reference.followed));
    }
    std::erase(lines, "");
    return lines;
  } catch (const nlohmann::json::exception&) {
    // This must not keep an alarm from being told.
    return {fmt::format("What could have been found is not known, since {} cannot be read.", file.filename().string())};
  }
}

// An undated reference is placed before 1970, where no date is.
bool Site::is_dated() const { return reference.time >= 0; }

std::string Site::exact(double time) const {
  return is_dated() ? iso_time(time) : fmt::to_string((time - reference.time) / kSecondsPerDay);
}

std::string Site::readable(double time) const {
  return is_dated() ? iso_time(time).substr(0, 16).replace(10, 1, " ") : "epoch " + exact(time);
}

double Site::metres_per_unit() const { return store.number("SELECT metres_per_unit FROM site"); }

void shorten(Columns& columns) {
  for (const Column& column : columns) {
    if (!std::holds_alternative<std::vector<float>>(column.values)) continue;
    drop_last_byte(columns.edit<float>(column.name));
  }
}

}  // namespace stillpoint::series
