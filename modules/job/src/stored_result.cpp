#include "stillpoint/job/stored_result.hpp"

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/outputs.hpp"
#include "stillpoint/io/paths.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/run_record.hpp"
#include "stillpoint/report/caveats.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// Text and PCD keep the numbers, but not their type.
template <class T>
void restore_type(Columns& columns, ColumnKey<T> key) {
  const Column* column = columns.find(key);
  if (column == nullptr || std::holds_alternative<std::vector<T>>(column->values)) return;
  std::vector<T> values(column->size());
  parallel_for(values.size(), [&](std::size_t i) {
    const double number = column->number(i);
    values[i] =
        static_cast<T>(std::is_integral_v<T> ? std::fmin(std::fmax(number, 0), std::numeric_limits<T>::max()) : number);
  });
  columns.set({key, std::move(values)});
}

Eigen::Vector3d vector_from(const std::array<double, 3>& numbers) { return Eigen::Vector3d(numbers.data()); }

template <int kSize>
Eigen::Matrix<double, kSize, kSize> matrix_from(const nlohmann::json& rows) {
  return Eigen::Matrix<double, kSize, kSize>::NullaryExpr(
      [&](Eigen::Index row, Eigen::Index column) -> double { return rows.at(row).at(column); });
}

Warp warp_from(const nlohmann::json& stored) {
  Warp warp{vector_from(stored.at("centre")),
            matrix_from<3>(stored.at("stretch")),
            matrix_from<3>(stored.at("dome")),
            vector_from(stored.at("dome_axis")),
            {stored.at("strips_are_stations")}};
  for (const nlohmann::json& strip : stored.at("strips")) {
    warp.strips.names.push_back(vector_from(strip.at("name")));
    warp.strip_motions.emplace_back() << vector_from(strip.at("turn")), vector_from(strip.at("shift"));
  }
  return warp;
}

}  // namespace

nlohmann::json parse_record(const std::string& text) {
  return nlohmann::json::parse(text, [](int /*depth*/, nlohmann::json::parse_event_t event, nlohmann::json& value) {
    if (event == nlohmann::json::parse_event_t::value && value.is_null()) value = kUnknown;
    return true;
  });
}

StoredResult::StoredResult(const fs::path& folder) : folder_(folder) {
  const fs::path file = folder / "run.json";
  if (!fs::is_regular_file(file)) {
    throw InputError("{}: it has no run.json. Name a folder that `compare` or `align` wrote.", folder.string());
  }
  try {
    record = parse_record(read_bytes(file));
    if (record.at("format_version") > RunRecord::kFormatVersion)
      throw InputError("a newer version of Stillpoint wrote it");
    verdict = record.at("verdict");
    reasons = record.at("reasons");
    aligned = record.at("registration").at("aligned");
    const std::array<double, 3> origin = record.at("origin");
    frame = {Eigen::Vector3d(origin.data()), 1, length_of_unit(record, "unit")};
    frame.height_scale = length_of_unit(record, "height_unit") / frame.metres_per_unit;
    if (record.contains("axes")) frame.axes = matrix_from<3>(record["axes"]);
    frame.zero_level = record.value("zero_level", 0.0);
    const nlohmann::json& registration = record.at("registration");
    pose = nearest_rigid(frame.motion_to_local(matrix_from<4>(registration.at("current_to_reference"))));
    if (registration.contains("warp")) warp_ = warp_from(registration["warp"]);
    const nlohmann::json& inputs = record.at("inputs");
    spacing = inputs.at("reference").at("spacing");
    ReadOptions reading;
    if (record.contains("camera"))
      reading = {record["camera"].at("intrinsics"), record["camera"].at("depth_unit").get<double>()};
    Parameters choices;
    reading.declare(choices);
    for (const auto& [name, value] : record.value("reading", std::map<std::string, std::string>()))
      choices.set(name, value);
    reference_ = {inputs.at("reference").at("path"), inputs.at("reference").at("sha256"), folder, reading};
    current_ = {inputs.at("current").at("path"), inputs.at("current").at("sha256"), folder, reading};
    if (inputs["current"].contains("converted")) {
      const nlohmann::json& converted = inputs["current"]["converted"];
      const std::array<double, 3> factors = converted.at("factors");
      const std::string crs = converted.at("crs");
      current_.conversion = {Eigen::Vector3d(factors.data()), crs,
                             crs.empty() ? crs : converted.value("to_crs", record.at("crs").get<std::string>()),
                             converted.at("from")};
    }
    const std::vector<std::string> outputs = record.at("outputs");
    for (const std::string& format : writable_formats()) {
      if (std::ranges::count(outputs, "change." + format) > 0) change_map_ = folder / ("change." + format);
    }
  } catch (const std::exception& error) {
    throw InputError("{}: this is no record of `compare` or `align` that can be read: {}", file.string(), error.what());
  }
}

std::optional<Scan> StoredResult::change_map() const {
  if (change_map_.empty()) return std::nullopt;
  Scan scan = read_scan(change_map_, ReadOptions().verbatim());
  restore(scan.attributes);
  return scan;
}

void StoredResult::restore(Columns& columns) const {
  for (const char* name : {keys::kDisplacement.name, keys::kLod95.name, keys::kStatus.name}) {
    if (!columns.contains(name)) throw InputError("{}: it has no column '{}'", change_map_.string(), name);
  }
  columns.set(status_column(status_codes(*columns.find(keys::kStatus))));
  restore_type(columns, keys::kDisplacement);
  restore_type(columns, keys::kLod95);
  restore_type(columns, keys::kRegion);
  for (const ColumnKey<float> key : keys::kMotion) restore_type(columns, key);
  restore_type(columns, keys::kMotionLod95);
  restore_type(columns, keys::kStable);
  for (const char* name : {"NormalX", "NormalY", "NormalZ", "normal_displacement"})
    restore_type(columns, ColumnKey<float>{name});
}

std::vector<std::string> StoredResult::edited_files() const {
  std::vector<std::string> names;
  for (const auto& [name, hash] : outputs_in(folder_).hashes) {
    const fs::path file = folder_ / name;
    const bool is_read = file == change_map_ || file.extension() == ".csv";
    if (is_read && !hash.empty() && fs::is_regular_file(file) && sha256(file) != hash) names.push_back(name);
  }
  return names;
}

Scan StoredResult::current() const {
  Scan scan = current_.read();
  if (warp_.is_none()) return scan;
  const std::vector<std::uint16_t> strips = warp_.strips.of_rows(scan);
  parallel_for(scan.points.size(), [&](std::size_t i) {
    scan.points[i] = frame.to_file(warp_.corrected(frame, scan.points[i], strips.empty() ? Strips::kNone : strips[i]));
  });
  return scan;
}

Scan StoredResult::Source::read() const {
  for (const fs::path& place :
       {follow_move(path, result_folder), result_folder / path.filename(), result_folder / ".." / path.filename()}) {
    try {
      const Input input = read_input(place, reading);
      if (input.sha256 != sha256) continue;
      convert(*input.scan, conversion);
      return std::move(*input.scan);
    } catch (const InputError&) {
      continue;  // Whatever is there, it is not the scan.
    }
  }
  throw InputError("{} has {} since the run", path.string(), fs::exists(path) ? "changed" : "gone");
}

}  // namespace stillpoint
