#include "stillpoint/tiles/budget.hpp"

#include <algorithm>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/deliverables/table_stage.hpp"
#include "stillpoint/pipeline/run.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

// The peaks that the shipped pipelines were measured to have, with a margin.

/// The program itself, the sample's probes and the report's pictures.
constexpr std::size_t kFixedBytes = 70e6;
/// PROJ, GDAL and PDAL, once they are loaded.
constexpr std::size_t kBytesOfGisLibraries = 40e6;
/// Each row may have a word of its own.
constexpr std::size_t kBytesPerWord = 150;
constexpr std::size_t kBytesPerPoint = 85;
/// While the scans are aligned, and nothing is measured yet.
constexpr std::size_t kBytesPerAlignedPoint = 95;
/// For each column that the pipeline adds. It also stands for what a stage needs to make one.
constexpr std::size_t kBytesPerColumn = 9;

/// Larger tiles would save little halo, and leave too few to resume from or to hand out.
constexpr std::size_t kLargestTile = 16'000'000;
constexpr std::size_t kSmallestTile = 100'000;
constexpr std::size_t kLargestPiece = 2'000'000;

/// The lowest limit on the way from this process's control group to the root. Containers and Slurm set one.
std::size_t control_group_limit() {
  std::size_t limit = SIZE_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":memory:") == std::string::npos) continue;
    const fs::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (fs::path group = fs::path(line.substr(line.rfind(':') + 1)).relative_path();; group = group.parent_path()) {
      if (std::size_t bytes = 0;
          std::ifstream(root / group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> bytes)
        limit = std::min(limit, bytes);
      if (group.empty()) break;
    }
  }
  return limit;
}

std::size_t bytes_per_row(const Columns& columns) {
  std::size_t bytes = 0;
  for (const Column& column : columns)
    bytes += column.words.empty() ? std::visit([](const auto& values) { return sizeof values[0]; }, column.values)
                                  : kBytesPerWord;
  return bytes;
}

}  // namespace

std::size_t default_memory() {
  std::size_t limit = std::min<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), control_group_limit());
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit own{}; getrlimit(resource, &own) == 0) limit = std::min<std::size_t>(limit, own.rlim_cur);
  }
  return limit / 4 * 3;
}

Budget::Budget(const Pipeline& pipeline, std::span<const ScanOutline> outlines)
    : bytes_(pipeline.settings.memory.value_or(default_memory())) {
  std::size_t per_point = kBytesPerPoint;
  for (const Step& step : pipeline.steps) {
    // The vectors come after the peak, and take the room that the surface fits have left.
    const Contract contract = step.stage->contract();
    if (!contract.adds_column(keys::kMotionLod95)) per_point += kBytesPerColumn * contract.adds.size();
  }
  const bool has_crs =
      std::ranges::any_of(outlines, [](const ScanOutline& outline) { return !outline.empty.crs.empty(); });
  const bool writes_only_tables = std::ranges::all_of(
      pipeline.exports(), [](const ExportStage* stage) { return dynamic_cast<const TableStage*>(stage) != nullptr; });
  const std::size_t fixed = kFixedBytes + (has_crs || !writes_only_tables ? kBytesOfGisLibraries : 0);
  std::size_t whole = fixed;
  std::size_t all_attributes = 0;
  std::size_t needed_attributes = 0;
  for (ScanOutline outline : outlines) {
    whole += outline.records * (per_point + bytes_per_row(outline.empty.attributes));
    all_attributes = std::max(all_attributes, bytes_per_row(outline.empty.attributes));
    keep_needed_attributes(outline.empty, pipeline);
    needed_attributes = std::max(needed_attributes, bytes_per_row(outline.empty.attributes));
  }
  holds_the_scans_ = whole <= bytes_;

  const std::size_t room = bytes_ - std::min(bytes_, fixed);
  const std::size_t points = room / (per_point + needed_attributes);
  if (!holds_the_scans_ && points < kSmallestTile) {
    const std::size_t least = std::min(whole, fixed + kSmallestTile * (per_point + needed_attributes));
    throw InputError("{} MB of memory is too little: give --memory {}MB or more", bytes_ / 1'000'000,
                     least / 1'000'000 + 1);
  }
  tile_points_ = std::min(points, kLargestTile);
  const auto wanted = static_cast<std::size_t>(pipeline.settings.sample);
  sample_points_ =
      holds_the_scans_ ? wanted : std::min(wanted, room / (2 * (kBytesPerAlignedPoint + needed_attributes)));
  piece_points_ = std::min(room / (8 * (per_point + all_attributes)), kLargestPiece);
}

double reach_of_floats(const Scale& scale) {
  // Up to there, their step is 0.12 mm, or a thousandth of the spacing.
  return std::max(2048 / scale.metres_per_unit, 8192 * scale.spacing);
}

bool is_too_wide(const Scan& scan, const Frame& units, std::size_t points) {
  constexpr double kEnough = 20'000;
  const auto sample = std::make_shared<Scan>(
      Scan{gather<Eigen::Vector3d>(scan.points, even_sample(static_cast<Index>(scan.points.size()), kEnough))});
  Frame frame = units;
  frame.origin = median_point(sample->points);
  const auto distance = [&](std::size_t i) { return frame.to_local(sample->points[i]).cwiseAbs().maxCoeff(); };
  const double radius = quantile(sample_of(sample->points.size(), distance), 0.99);
  if (radius <= reach_of_floats({units.metres_per_unit, 0})) return false;

  sample->points = gather<Eigen::Vector3d>(
      scan.points, sample_by_place(scan.points, 10 * kEnough / static_cast<double>(scan.points.size())));
  const double share = static_cast<double>(sample->points.size()) / static_cast<double>(points);
  return radius > reach_of_floats({units.metres_per_unit, Epoch(sample, frame).scale().spacing * std::sqrt(share)});
}

void keep_needed_attributes(Scan& scan, const Pipeline& pipeline) {
  const std::vector<std::string> needed = attributes_read_by(pipeline.steps);
  if (std::ranges::count(needed, Reads::kEveryAttribute) > 0) return;
  for (Column& column : std::exchange(scan.attributes, {}).release()) {
    if (std::ranges::count(needed, column.name) > 0) scan.attributes.set(std::move(column));
  }
}

}  // namespace stillpoint
