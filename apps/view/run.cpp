#include "run.hpp"

#include <map>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint::viewer {

Run::Run(const std::filesystem::path& folder, const std::optional<Frame>& shared) {
  is_series(folder) ? open_series(folder, shared) : open_result(folder, shared);
}

void Run::choose_frame(const std::filesystem::path& folder, const Frame& own, const std::optional<Frame>& shared) {
  if (shared && std::abs(shared->metres_per_unit / own.metres_per_unit - 1) > 1e-5) {
    throw InputError("{} is in {}, and the result beside it in {}", folder.string(), unit_name(own.metres_per_unit),
                     unit_name(shared->metres_per_unit));
  }
  frame = shared.value_or(own);
}

void Run::open_series(const std::filesystem::path& folder, const std::optional<Frame>& shared) {
  EpochMaps maps(folder);
  choose_frame(folder, maps.frame, shared);
  spacing = maps.spacing;
  points = std::move(maps.points);
  for (Point& point : points) point = frame.to_local(maps.frame.to_file(point.cast<double>())).cast<float>();
  normals = std::move(maps.normals);
  epochs = std::move(maps.epochs);
  show_epoch(epochs.size() - 1);
}

void Run::show_epoch(std::size_t place) {
  columns = epochs[place].columns();
  epoch = place;
  heading = fmt::format("{} ({} of {})", epochs[place].heading, place + 1, epochs.size());
  read_current_ = epochs[place].scan;
  current_.clear();
  find_regions();
}

void Run::open_result(const std::filesystem::path& folder, const std::optional<Frame>& shared) {
  const StoredResult result(folder);
  heading = fmt::format("{}: {}", std::filesystem::canonical(folder).filename().string(),
                        result.verdict == "accepted" && !result.aligned ? "not aligned" : result.verdict);
  if (result.verdict == "refused" || result.verdict == "ambiguous")
    refusal = fmt::to_string(fmt::join(result.reasons, " "));
  choose_frame(folder, result.frame, shared);
  spacing = result.spacing;
  pose = nearest_rigid(frame.motion_to_local(result.frame.motion_to_file(result.pose)));
  read_current_ = [result] { return result.current(); };
  std::optional<Scan> map = result.change_map();
  take(map ? *std::move(map) : Scan{result.reference().points});
}

std::vector<Point> Run::in_frame(const Scan& scan) const {
  std::vector<Point> local(scan.points.size());
  parallel_for(local.size(), [&](std::size_t i) { local[i] = frame.to_local(scan.points[i]).cast<float>(); });
  return local;
}

void Run::take(Scan reference) {
  points = in_frame(reference);
  columns = std::move(reference.attributes);
  turn_vectors(columns, frame.turn_to_file().transpose());
  if (std::ranges::all_of(kNormalAttributes, [&](std::string_view name) { return columns.contains(name); })) {
    normals.resize(points.size());
    for (int axis = 0; axis < 3; ++axis) {
      const Column values = columns.take(kNormalAttributes[axis]);
      parallel_for(normals.size(), [&](std::size_t i) { normals[i][axis] = static_cast<float>(values.number(i)); });
    }
    const Eigen::Matrix3f turn = frame.turn_to_file().transpose().cast<float>();
    if (!frame.is_upright()) parallel_for(normals.size(), [&](std::size_t i) { normals[i] = turn * normals[i]; });
  }
  find_regions();
}

void Run::find_regions() {
  if (!measured() || !columns.contains(keys::kRegion)) return;
  const std::span<const Index> numbers = columns.get(keys::kRegion);
  const std::span<const float> displacement = columns.get(keys::kDisplacement);
  std::map<Index, Region> found;
  std::map<Index, std::vector<float>> values;
  for (Index i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0) continue;
    Region& region = found.try_emplace(numbers[i], numbers[i]).first->second;
    region.box.extend(points[i]);
    ++region.points;
    if (!normals.empty() && !normals[i].hasNaN()) region.facing += normals[i];
    values[numbers[i]].push_back(displacement[i]);
  }
  regions.clear();
  for (const auto& [number, region] : found)
    regions.emplace_back(region).median_displacement = median(std::move(values[number]));
}

std::span<const Point> Run::current() {
  if (current_.empty()) current_ = in_frame(read_current_());
  return current_;
}

std::string Run::describe(Index point) const {
  std::string text = fmt::format("x, y, z: {:.4f}", fmt::join(frame.to_file(points[point].cast<double>()), ", "));
  // What a LAS file has for every point comes before the results there, and matters less here.
  std::vector<const Column*> shown;
  for (const Column& column : columns) shown.push_back(&column);
  std::ranges::rotate(shown, std::ranges::find(shown, "displacement", &Column::name));
  for (const Column* each : shown) {
    const Column& column = *each;
    const double value = column.number(point);
    const bool is_word = value >= 0 && value < static_cast<double>(column.words.size());
    const bool is_length =
        column.name.ends_with("displacement") || column.name.ends_with("lod95") || column.name.starts_with("motion_");
    text += fmt::format("\n{}: ", column.name);
    if (is_word || std::isnan(value)) {
      text += is_word ? column.words[static_cast<std::size_t>(value)] : "none";
    } else {
      text += fmt::format("{:.{}g}{}", value, std::abs(value) < 1000 ? 4 : 15,
                          is_length ? " " + unit_name(frame.metres_per_unit) : "");
    }
  }
  return text;
}

}  // namespace stillpoint::viewer
