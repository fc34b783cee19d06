#include "site.hpp"

#include <bit>
#include <fstream>

#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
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

const Input& Site::input() {
  if (input_) return *input_;
  const ReadOptions reading = pipeline().settings.reading;
  input_ = read_input(store.file(reference, copy_name(reference)), reading);
  // The arrays have a row for each of the reference's. Version 0.1.0 read a mesh's vertices alone, and no-data as
  // points.
  const nlohmann::json::json_pointer rows("/inputs/reference/points");
  if (const nlohmann::json record = first_record(store); record.contains(rows) && record[rows] != input_->points)
    input_ = read_input(input_->path, reading.verbatim());
  if (input_->sha256 != reference.sha256)
    throw InputError("{}: it has changed, and the series rests on it", input_->path.string());
  return *input_;
}

Units Site::units() {
  Units units = common_units(input(), input(), pipeline().settings);
  units.apply(*input().scan, 0);
  if (is_too_wide(*input().scan, units.frame, input().points)) {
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
  Survey prepared = start_survey({{input().scan}, units().frame}, steps.settings);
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

Columns Site::read(const EpochRecord& epoch, const char* name) {
  return read_columns(store.file(epoch, name), input().points).gather(survey().reference.rows());
}

void Site::write(const Columns& columns, const EpochRecord& epoch, const char* name) {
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
    const std::span<float> values = columns.edit<float>(column.name);
    parallel_for(values.size(), [&](std::size_t i) {
      if (std::isfinite(values[i]))
        values[i] = std::bit_cast<float>((std::bit_cast<std::uint32_t>(values[i]) + 0x80U) & ~0xffU);
    });
  }
}

}  // namespace stillpoint::series
