#include "rims.hpp"

#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

struct Trial {
  Index point;
  Index cell;
  Index mover;
  /// Where it lies, and under the mover's motion.
  std::array<float, 2> costs;
};

/// For a cell on a rim: itself if it slid, and else the nearest that did. kNoIndex for any other.
Index mover_at(const Cells& cells, std::span<const CellFate> fates, Index cell) {
  if (fates[cell] == CellFate::kCarried || fates[cell] == CellFate::kLifted) return kNoIndex;
  Index nearest = kNoIndex;
  bool has_outsider = false;
  const auto distance = [&](Index other) { return (cells.centre(other) - cells.centre(cell)).squaredNorm(); };
  cells.for_each_around(cell, kSmallWindow, [&](Index other) {
    has_outsider = has_outsider || (fates[other] != CellFate::kSlid && fates[other] != CellFate::kCarried);
    if (fates[other] == CellFate::kSlid && (nearest == kNoIndex || distance(other) < distance(nearest)))
      nearest = other;
  });
  return has_outsider ? nearest : kNoIndex;
}

std::vector<Trial> try_both(const Survey& survey, const Cells& cells, std::span<const CellMotion> found, Index cell,
                            Index mover) {
  const LocalMotion& motion = found[mover].estimate.motion;
  const std::vector<Index> points(cells.points(cell).begin(), cells.points(cell).end());
  const std::vector<std::array<float, 2>> costs =
      costs_at_rest_and_under(survey, points, motion, cells.centre(mover), found[mover].spacing);
  std::vector<Trial> trials;
  for (std::size_t k = 0; k < points.size(); ++k) {
    if (!std::isnan(costs[k][0])) trials.push_back({points[k], cell, mover, costs[k]});
  }
  return trials;
}

}  // namespace

std::vector<RimPoint> sort_out_rims(const Survey& survey, const Cells& cells, std::span<const CellMotion> found,
                                    std::span<const CellFate> fates) {
  if (std::ranges::count(fates, CellFate::kSlid) == 0) return {};
  std::vector<std::vector<Trial>> of_cells(cells.size());
  const auto try_cell = [&](Index cell) {
    if (const Index mover = mover_at(cells, fates, cell); mover != kNoIndex)
      of_cells[cell] = try_both(survey, cells, found, cell, mover);
  };
  parallel_for(cells.size(), try_cell, 32);
  const std::vector<Trial> unordered = concatenated(std::move(of_cells));
  if (unordered.empty()) return {};
  std::vector<Point> places(unordered.size());
  std::ranges::transform(unordered, places.begin(),
                         [&](const Trial& trial) { return survey.reference.points()[trial.point]; });
  const KdTree tree(places);
  const std::vector<Trial> trials = gather<Trial>(unordered, tree.input_index());

  std::vector<std::uint8_t> defects(trials.size());
  search_batches(tree, tree.points(), Neighbourhood::nearest(kDefaultNeighbours), [&](const NeighbourBatch& batch) {
    for (Index lane = 0, k = batch.first_query; lane < batch.queries; ++lane, ++k) {
      Eigen::Array2f mean = Eigen::Array2f::Zero();
      batch.for_each(lane, [&](Index j) { mean += Eigen::Array2f(trials[j].costs.data()); });
      mean /= static_cast<float>(batch.count(lane));
      const Trial& trial = trials[k];
      const float gain = mean[0] - mean[1];
      defects[k] = trial.cell == trial.mover ? gain < -kSureGain
                                             : gain > kSureGain && mean[1] < found[trial.mover].misfit + kNearlyAsWell;
    }
  });
  std::vector<RimPoint> rim;
  for (std::size_t k = 0; k < trials.size(); ++k) {
    if (defects[k] != 0)
      rim.push_back({trials[k].point, trials[k].cell == trials[k].mover ? kNoIndex : trials[k].mover});
  }
  return rim;
}

}  // namespace stillpoint
