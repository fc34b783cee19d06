#include <algorithm>

#include "seams.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

/// One tile's result, read as far as the pieces have come.
struct ResultCursor {
  RecordReader file;
  /// Those of the next record. Empty at the end.
  std::vector<Index> rows;

  void look_ahead() {
    rows.clear();
    if (!file.at_end()) file.read(rows);
  }
};

namespace {

void apply_fates(std::span<const Fate> fates, Columns& columns) {
  if (fates.empty()) return;
  const std::span<Index> region = columns.edit(keys::kRegion);
  const std::span<std::uint8_t> status = columns.edit(keys::kStatus);
  for (std::size_t i = 0; i < region.size(); ++i) {
    if (region[i] == 0) continue;
    const Fate& fate = fates[region[i] - 1];
    region[i] = fate.region;
    status[i] = fate.changed ? kChanged : kUnchanged;
  }
}

}  // namespace

struct TileResults::State {
  const Workspace& workspace;
  const Plan& plan;
  std::vector<StepRecord> steps;
  PerScan<PointUse> uses;
  JoinedRegions regions;
  std::vector<ResultCursor> cursors;
  std::size_t piece = 0;
};

TileResults::TileResults(const Workspace& workspace, const Pipeline& pipeline, const Plan& plan)
    : state_(std::make_unique<State>(workspace, plan, plan.steps)) {
  const std::size_t tiles = plan.origins.size();
  for (std::size_t tile = 0; tile < tiles; ++tile) {
    ResultCursor& cursor = state_->cursors.emplace_back(RecordReader(workspace.result(tile)));
    TileSummary summary;
    cursor.file.read(summary);
    cursor.look_ahead();
    for (std::size_t k = 0; k < summary.seconds.size(); ++k) state_->steps[k].seconds += summary.seconds[k];
    for (int scan = 0; scan < 2; ++scan) {
      state_->uses[scan].duplicates += summary.uses[scan].duplicates;
      state_->uses[scan].used += summary.uses[scan].used;
    }
  }

  state_->regions.fates.resize(tiles);
  for (std::size_t k = pipeline.steps.size(); k-- > 0;) {
    if (!pipeline.steps[k].stage->contract().adds_column(keys::kRegion)) continue;
    const auto summary_of = [&](std::size_t tile) {
      TileSummary summary;
      RecordReader(workspace.result(tile)).read(summary);
      return summary;
    };
    state_->regions = join_regions(tiles, summary_of, plan.example);
    state_->steps[k].findings = {{{"regions", static_cast<double>(regions().rows())}}};
    state_->regions.untold.tell(plan.outcome.alignment->frame, state_->steps[k].findings);
    break;
  }
}

TileResults::~TileResults() = default;

const Columns& TileResults::regions() const { return state_->regions.table; }
const PerScan<PointUse>& TileResults::uses() const { return state_->uses; }
const std::vector<StepRecord>& TileResults::steps() const { return state_->steps; }

Columns TileResults::next_piece() {
  const Index begin = state_->plan.piece_starts.at(state_->piece);
  const Index end = state_->plan.piece_starts.at(++state_->piece);

  std::vector<Column> all = state_->plan.example.gather(std::vector(end - begin, kNoIndex)).release();
  const auto fill_from = [&](std::size_t tile) {
    ResultCursor& cursor = state_->cursors[tile];
    if (cursor.rows.empty() || cursor.rows.front() >= end) return;
    Columns own;
    cursor.file.read(own);
    apply_fates(state_->regions.fates[tile], own);
    for (Column& column : all) {
      if (!own.contains(column.name)) continue;
      std::visit(
          [&]<class T>(std::vector<T>& values) {
            const std::span<const T> source = own.get<T>(column.name);
            for (std::size_t i = 0; i < source.size(); ++i) values[cursor.rows[i] - begin] = source[i];
          },
          column.values);
    }
    cursor.look_ahead();
  };
  parallel_for(state_->cursors.size(), fill_from, 1);
  Columns columns;
  for (Column& column : all) columns.set(std::move(column));
  return columns;
}

Scan TileResults::overview_of_current() const {
  Scan scan;
  RecordReader(state_->workspace.overview_of_current()).read(scan);
  return scan;
}

}  // namespace stillpoint
