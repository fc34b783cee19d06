#include "stillpoint/maps/arrows.hpp"

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/drawing/svg.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

Arrows::Arrows(const Columns& change) : vectors_(change), status_(change.get_or_empty(keys::kStatus)) {
  if (!vectors_.exist()) return;
  const std::vector<Index> drawn = indices_where(status_.size(), [&](Index i) { return has(i); });
  if (drawn.empty()) return;
  // The next round step is up to 2.5 times as long, so it starts below the long vectors.
  key_ = round_step(0.7 *
                    quantile(sample_of(drawn.size(), [&](std::size_t k) { return vectors_[drawn[k]].norm(); }), 0.9));
}

bool Arrows::has(Index point) const { return vectors_.is_significant(point) && status_[point] == kChanged; }

std::optional<Eigen::Vector2d> Arrows::of(Index point, const Eigen::Matrix3f& axes) const {
  if (!has(point)) return {};
  const Eigen::Vector2d seen = (axes * vectors_[point]).head<2>().cast<double>();
  if (seen.norm() < vectors_.lod95(point)) return {};
  return kKeyPixels / *key_ * seen;
}

std::array<Eigen::Vector2d, 5> Arrows::stroke(const Eigen::Vector2d& arrow) {
  const Eigen::Vector2d back = -std::min(0.45, 6 / arrow.norm()) * arrow;
  const Eigen::Vector2d aside = 0.45 * Eigen::Vector2d(-back.y(), back.x());
  return {Eigen::Vector2d::Zero(), arrow, arrow + back + aside, arrow, arrow + back - aside};
}

}  // namespace stillpoint
