#include <algorithm>

#include "mosaic.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/tiles/budget.hpp"
#include "tile_files.hpp"

namespace stillpoint {
namespace {

/// A stage's longest length may be used across and along a normal, and one stage builds on another.
double reach_of_stages(const Pipeline& pipeline, const Scale& scale) {
  double reach = 0;
  for (const Step& step : pipeline.steps) {
    if (step.is(StageKind::kRegistration) || step.is(StageKind::kExport)) continue;
    double longest = 0;
    for (const Length& length : step.stage->reads().reach) longest = std::max(longest, length.in(scale));
    reach += 1.5 * longest;
  }
  return reach;
}

Partition::Limits limits_of(const Pipeline& pipeline, const Survey& sample, const Plan& plan, double tile_points,
                            bool is_wide) {
  const Scale unfiltered{sample.frame.metres_per_unit, plan.outcome.alignment->spacing[0]};
  const double share =
      static_cast<double>(sample.reference.scan().points.size()) / static_cast<double>(plan.scans[0].points);
  const double filtered = sample.reference.scale().spacing * std::sqrt(share);
  const double least_spacing = filtered > 1.1 * unfiltered.spacing ? filtered : 0;
  return {.tile_points = tile_points,
          .tile_extent = is_wide ? reach_of_floats(unfiltered) / 2 : HUGE_VAL,
          .reach = reach_of_stages(pipeline, {unfiltered.metres_per_unit, std::max(filtered, unfiltered.spacing)}),
          .least_spacing = least_spacing};
}

void deal_out(const Workspace& workspace, const Partition& partition, const Alignment& alignment, int scan,
              const Scan& piece, Index first_row) {
  constexpr std::size_t kBlock = 1 << 15;
  std::vector<std::vector<Partition::Entry>> blocks(piece.points.size() / kBlock + 1);
  parallel_blocks(piece.points.size(), kBlock, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row)
      partition.enter(on_site(alignment, scan, piece.points[row]), row, blocks[begin / kBlock]);
  });
  std::vector<std::vector<Index>> rows(partition.mosaic() + 1);
  std::vector<std::vector<std::uint8_t>> roles(rows.size());
  for (const std::vector<Partition::Entry>& block : blocks) {
    for (const Partition::Entry& entry : block) {
      rows[entry.tile].push_back(entry.row);
      roles[entry.tile].push_back(entry.role);
    }
  }
  const auto append = [&](std::size_t tile) {
    if (rows[tile].empty()) return;
    const Scan points = piece.select(rows[tile]);
    for (Index& row : rows[tile]) row += first_row;
    append_record(workspace.points(tile, scan), points, rows[tile], roles[tile]);
  };
  parallel_for(rows.size(), append, 1);
}

}  // namespace

Scan take_sample(const ScanSource& source, double share, const Pipeline& pipeline, ScanFacts& facts,
                 const std::filesystem::path& kept) {
  if (!kept.empty()) std::filesystem::create_directories(kept);
  std::vector<Scan> extremes;
  std::vector<Scan> samples;
  source([&](Scan piece) {
    facts.points += piece.points.size();
    ++facts.pieces;
    extremes.push_back(extremes_of(piece));
    keep_needed_attributes(piece, pipeline);
    if (!kept.empty()) append_record(kept / std::to_string(samples.size()), piece);
    samples.push_back(piece.select(sample_by_place(piece.points, share)));
  });
  facts.extremes = joined(std::move(extremes));
  facts.extremes.drop_unused_attributes();
  Scan sample = joined(std::move(samples));
  sample.drop_unused_attributes();
  return sample;
}

void prepare_tiles(const Workspace& workspace, const Pipeline& pipeline, Survey sample, std::size_t tile_points,
                   Plan& plan, const Progress& progress) {
  const bool is_wide = is_too_wide(sample.reference.scan(), sample.frame, plan.scans[0].points);
  Partition partition =
      partition_of(sample, *plan.outcome.alignment, {plan.scans[0].points, plan.scans[1].points}, pipeline.settings);
  partition.cut_tiles(limits_of(pipeline, sample, plan, static_cast<double>(tile_points), is_wide));
  // With the site's own origin, a tile has the very floats that the whole would have.
  for (const Eigen::Vector3d& centre : partition.centres())
    plan.origins.push_back(is_wide ? plan.outcome.alignment->frame.to_file(centre)
                                   : plan.outcome.alignment->frame.origin);
  const std::vector<Index> shown =
      gather(sample.current.rows(), even_sample(sample.current.size(), plan.overview_points));
  append_record(workspace.overview_of_current(), sample.current.scan().select(shown));
  sample = {};

  for (int scan = 0; scan < 2; ++scan) {
    Index row = 0;
    for (std::size_t number = 0; number < plan.scans[scan].pieces; ++number) {
      if (progress)
        progress("cutting tiles", scan * plan.scans[0].points + row, plan.scans[0].points + plan.scans[1].points);
      if (scan == 0) plan.piece_starts.push_back(row);
      const std::filesystem::path file = workspace.uncut(scan) / std::to_string(number);
      Scan piece;
      RecordReader(file).read(piece);
      std::filesystem::remove(file);
      deal_out(workspace, partition, *plan.outcome.alignment, scan, piece, row);
      row += static_cast<Index>(piece.points.size());
    }
    if (scan == 0) plan.piece_starts.push_back(row);
  }
  const PerScan<TilePoints> mosaic = load_tile(workspace, partition.mosaic());
  MeasuredMosaic measured = measure_mosaic(pipeline, {mosaic[0].scan, mosaic[1].scan}, plan.outcome.alignment);
  plan.outcome.alignment = measured.alignment;
  plan.steps = std::move(measured.steps);
  plan.example = std::move(measured.example);
}

}  // namespace stillpoint
