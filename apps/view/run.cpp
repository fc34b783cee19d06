#include "run.hpp"

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/job/stored_result.hpp"

namespace stillpoint::viewer {

Run::Run(const std::filesystem::path& folder, const std::optional<Frame>& shared) {
  const StoredResult result(folder);
  heading = fmt::format("{}: {}", std::filesystem::canonical(folder).filename().string(),
                        result.verdict == "accepted" && !result.aligned ? "not aligned" : result.verdict);
  if (result.verdict == "refused" || result.verdict == "ambiguous")
    refusal = fmt::to_string(fmt::join(result.reasons, " "));
  if (shared && std::abs(shared->metres_per_unit / result.frame.metres_per_unit - 1) > 1e-5) {
    throw InputError("{} is in {}, and the result beside it in {}", folder.string(),
                     unit_name(result.frame.metres_per_unit), unit_name(shared->metres_per_unit));
  }
  frame = shared.value_or(result.frame);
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
  if (std::ranges::all_of(kNormalAttributes, [&](std::string_view name) { return columns.contains(name); })) {
    normals.resize(points.size());
    for (int axis = 0; axis < 3; ++axis) {
      const Column values = columns.take(kNormalAttributes[axis]);
      parallel_for(normals.size(), [&](std::size_t i) { normals[i][axis] = static_cast<float>(values.number(i)); });
    }
  }
  if (!measured() || !columns.contains("region")) return;
  const std::span<const Index> numbers = columns.get<Index>("region");
  const std::span<const float> displacement = columns.get<float>("displacement");
  for (Index i = 0; i < numbers.size(); ++i) {
    if (numbers[i] == 0 || numbers[i] > numbers.size()) continue;
    if (numbers[i] > regions.size()) regions.resize(numbers[i]);
    Region& region = regions[numbers[i] - 1];
    region.box.extend(points[i]);
    ++region.points;
    if (!normals.empty() && !normals[i].hasNaN()) region.facing += normals[i];
    if (std::abs(displacement[i]) > std::abs(region.peak)) region.peak = displacement[i];
  }
  regions.erase(std::ranges::find(regions, 0, &Region::points), regions.end());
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
    const bool is_length = column.name == "displacement" || column.name == "lod95";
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
