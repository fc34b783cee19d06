#include <algorithm>

#include "stillpoint/stage/status.hpp"
#include "tile_files.hpp"

namespace stillpoint {
namespace {

/// In a scan's own rows, those that no other tile answers for.
PointUse use_of(const Epoch& epoch, std::span<const Index> point_of_row, std::span<const std::uint8_t> roles) {
  PointUse use;
  for (Index row = 0; row < roles.size(); ++row) {
    if (roles[row] == kHalo || point_of_row[row] == kNoIndex) continue;
    ++(epoch.rows()[point_of_row[row]] == row ? use.used : use.duplicates);
  }
  return use;
}

void note_regions(const Survey& survey, std::span<const Index> rows, TileSummary& summary) {
  const Epoch& reference = survey.reference;
  summary.regions = survey.products.get<Regions>();
  if (summary.regions.sums.empty()) return;
  const Roles roles(reference);
  const std::span<const Index> region = reference.columns.get(keys::kRegion);
  for (const Index i : indices_where(region.size(), [&](Index j) { return region[j] != 0 && roles[j] != kInner; })) {
    (roles[i] == kHalo ? summary.touched : summary.shared).emplace_back(rows[reference.rows()[i]], region[i] - 1);
  }
}

}  // namespace

PerScan<TilePoints> load_tile(const Workspace& workspace, std::size_t tile) {
  PerScan<TilePoints> both;
  const auto load = [&](std::size_t scan) {
    const std::filesystem::path path = workspace.points(tile, static_cast<int>(scan));
    std::vector<Scan> pieces;
    std::vector<std::vector<Index>> rows;
    std::vector<std::vector<std::uint8_t>> roles;
    if (std::filesystem::exists(path)) {
      for (RecordReader file(path); !file.at_end();)
        file.read(pieces.emplace_back(), rows.emplace_back(), roles.emplace_back());
    }
    both[scan] = {std::make_shared<Scan>(joined(std::move(pieces))), concatenated(std::move(rows)),
                  concatenated(std::move(roles))};
  };
  parallel_for(2, load, 1);
  return both;
}

void measure_tile(const Workspace& workspace, const Pipeline& pipeline, const Plan& plan, std::size_t tile) {
  if (workspace.is_measured(tile)) return;
  PerScan<TilePoints> points = load_tile(workspace, tile);
  points[1].rows = std::vector<Index>();
  const AlignmentPtr& alignment = plan.outcome.alignment;
  Survey survey =
      start_part({points[0].scan, std::move(points[1].scan)}, *alignment, pipeline.settings, plan.origins.at(tile));
  Epoch& reference = survey.reference;
  reference.columns.set({keys::kRole, gather<std::uint8_t>(points[0].roles, reference.rows())});
  TileSummary summary;
  for (const StepRecord& step : measure(survey, pipeline, alignment)) summary.seconds.push_back(step.seconds);
  if (!reference.columns.contains(keys::kStatus))
    std::ranges::fill(add_status(reference.columns, reference.size()), kUnobserved);
  summary.uses[1] = use_of(survey.current, survey.current.point_of_each_row(), points[1].roles);
  survey.current = {};
  points[1] = {};

  const std::vector<Index>& rows = points[0].rows;
  const std::vector<Index> point_of_row = reference.point_of_each_row();
  summary.uses[0] = use_of(reference, point_of_row, points[0].roles);
  note_regions(survey, rows, summary);
  std::vector<Column> kept;
  for (const std::string& name : plan.kept_columns) {
    if (reference.columns.contains(name)) kept.push_back(reference.columns.take(name));
  }
  drop_working_columns(reference.columns);
  for (Column& column : kept) reference.columns.set(std::move(column));
  const Columns columns = reference.by_row(reference.take_columns());
  const std::vector<Index> answered =
      indices_where(rows.size(), [&](Index row) { return points[0].roles[row] != kHalo; });

  write_whole(workspace.result(tile), [&](const std::filesystem::path& draft) {
    append_record(draft, summary);
    for (std::span<const Index> rest = answered; !rest.empty();) {
      const Index piece_end = *std::ranges::upper_bound(plan.piece_starts, rows[rest.front()]);
      const std::size_t count =
          std::ranges::partition_point(rest, [&](Index row) { return rows[row] < piece_end; }) - rest.begin();
      append_record(draft, gather<Index>(rows, rest.first(count)));
      append_record(draft, columns.gather(rest.first(count)));
      rest = rest.subspan(count);
    }
  });
}

}  // namespace stillpoint
