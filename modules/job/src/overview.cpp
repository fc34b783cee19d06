#include "overview.hpp"

#include <algorithm>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/deliverables/table_stage.hpp"
#include "stillpoint/geometry/vegetation.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

bool draws_map(const ExportStage* stage) {
  return !stage->contract().writes_moved_scan && dynamic_cast<const TableStage*>(stage) == nullptr;
}

Overview::Overview(const Plan& plan, const Pipeline& pipeline, const Columns& regions)
    : plan_(plan), regions_(regions), is_shown_(regions.rows() + 1, false) {
  const auto room = static_cast<double>(plan.overview_points);
  const double share = std::min(1.0, 0.9 * room / static_cast<double>(plan.scans[0].points));
  constexpr double kEnoughForRegion = 300;
  const double per_region = std::min(kEnoughForRegion, 0.1 * room / static_cast<double>(is_shown_.size()));
  shares_.push_back(share);
  for (std::size_t r = 0; r < regions.rows(); ++r)
    shares_.push_back(std::max(share, per_region / regions.find("points")->number(r)));

  const Alignment& alignment = *plan.outcome.alignment;
  std::vector<Point> centres;
  for (const ExportStage* stage : pipeline.exports()) {
    const auto* table = dynamic_cast<const TableStage*>(stage);
    const TableStage::Places places =
        table ? table->places(alignment.frame, alignment.spacing[0]) : TableStage::Places();
    centres.insert(centres.end(), places.centres.begin(), places.centres.end());
    reach_of_places_ = std::max(reach_of_places_, places.radius);
  }
  // Very many places would take in the whole site. Each point covers a square of the spacing's size.
  const double fills_the_room = alignment.spacing[0] * std::sqrt(room / (8.0 * static_cast<double>(centres.size())));
  reach_of_places_ = static_cast<float>(std::min<double>(reach_of_places_, fills_the_room));
  if (!centres.empty()) places_ = KdTree(centres);
}

std::vector<std::uint8_t> Overview::wanted_rows(const Scan& piece) const {
  std::vector<std::uint8_t> flags(piece.points.size(), 0);
  if (places_.size() == 0) return flags;
  std::vector<Point> points(flags.size());
  const Frame& frame = plan_.outcome.alignment->frame;
  parallel_for(points.size(), [&](std::size_t row) { points[row] = frame.to_local(piece.points[row]).cast<float>(); });
  std::ranges::transform(find_nearest(places_, points, reach_of_places_), flags.begin(),
                         [](const Nearest& nearest) { return nearest.index != kNoIndex; });
  return flags;
}

void Overview::add(const Scan& piece, const Columns& results) {
  const std::span<const std::uint8_t> status = results.get(keys::kStatus);
  const auto region = regions_.rows() > 0 ? results.get(keys::kRegion) : std::span<const Index>();
  Random random(pieces_.size());
  const std::vector<std::uint8_t> is_wanted = wanted_rows(piece);
  std::vector<Index> rows;
  for (Index row = 0; row < status.size(); ++row) {
    const Index number = region.empty() ? 0 : region[row];
    if (status[row] == kMasked || (is_shown_[number] && is_wanted[row] == 0 && random.uniform() >= shares_[number]))
      continue;
    if (status[row] == kVegetation) {
      plants_.push_back(piece.points[row]);
      continue;
    }
    is_shown_[number] = true;
    rows.push_back(row);
  }
  Columns shown = results.gather(rows);
  shown.set({keys::kStatus, shown.take(keys::kStatus).values});  // Its codes stay as they are only without its words.
  pieces_.push_back({gather<Eigen::Vector3d>(piece.points, rows), std::move(shown), piece.crs});
}

Survey Overview::survey(Scan current, const Settings& settings) {
  const auto reference = std::make_shared<Scan>(joined(std::move(pieces_)));
  reference->time = plan_.scans[0].extremes.time;
  current.time = plan_.scans[1].extremes.time;
  std::vector<Column> results = std::exchange(reference->attributes, {}).release();
  Survey survey =
      start_part({reference, std::make_shared<Scan>(std::move(current))}, *plan_.outcome.alignment, settings);
  for (Epoch* epoch : {&survey.reference, &survey.current}) {
    epoch->set_spacing(point_spacing(epoch->tree()));
    epoch->site = {};
  }
  Columns columns;
  for (Column& column : results) columns.set(std::exchange(column, {}).gather(survey.reference.rows()));
  columns.set(status_column(columns.take(keys::kStatus).values));
  survey.reference.set_columns(std::move(columns));
  survey.adopt(plan_.outcome.alignment);
  survey.products.edit<Regions>().table = regions_;
  std::vector<Point>& plants = survey.products.edit<Plants>().points;
  for (const Eigen::Vector3d& plant : plants_) plants.emplace_back(survey.frame.to_local(plant).cast<float>());
  return survey;
}

}  // namespace stillpoint
