#include "surface_matcher.hpp"

namespace stillpoint {

SurfaceMatcher::SurfaceMatcher(const Probes& probes, Survey& survey, std::span<const std::uint8_t> among,
                               const std::optional<Length>& max_distance)
    : probes_(probes),
      reference_(survey.reference),
      current_scanners_(survey.current.scanners),
      among_(among),
      max_distance_(static_cast<float>(max_distance ? max_distance->in(reference_.scale())
                                                    : std::max(0.2 * MotionBasis::around(reference_.points()).radius,
                                                               6 * reference_.scale().spacing))),
      fits_(probes.last_matches.fits),
      planes_(probes.last_matches.planes) {}

void SurfaceMatcher::match(const Pose& pose, std::vector<Match>& matches) {
  std::vector<Point> moved(probes_.size());
  parallel_for(moved.size(),
               [&](std::size_t i) { moved[i] = (pose * probes_.points()[i].cast<double>()).cast<float>(); });
  const auto slack = static_cast<float>(0.1 * reference_.scale().spacing);
  const std::vector<Index> stale = indices_where(moved.size(), [&](Index i) {
    return (among_.empty() || among_[i] != 0) && !((moved[i] - planes_[i].source).norm() < slack);
  });

  // Then it is the front of a wall in one scan, and its back in the other.
  const auto seen_from_both_sides = [&](Index probe, const Match& match) {
    if (current_scanners_.empty() || reference_.scanners.empty()) return false;
    const auto facing = [&](const Eigen::Vector3d& scanner) {
      return match.normal.dot((scanner.cast<float>() - match.target).normalized());
    };
    return facing(pose * current_scanners_[probes_.stations[probe]]) *
               facing(reference_.scanners[reference_.station(match.target_index)]) <
           -0.05F;
  };
  std::vector<Match> nearest;
  match_points(gather<Point>(moved, stale), Pose::Identity(), reference_, Residual::kPlane, max_distance_, nearest);
  std::vector<Index> found;
  std::vector<Point> queries;
  std::vector<Point> directions;
  for (Index k = 0; k < stale.size(); ++k) {
    planes_[stale[k]] = Match::none(moved[stale[k]]);
    if (!nearest[k].found() || seen_from_both_sides(stale[k], nearest[k])) continue;
    found.push_back(k);
    queries.push_back(nearest[k].source);
    directions.push_back(nearest[k].normal);
  }
  const std::vector<SurfaceFit> fits = fit_surfaces(reference_.tree(), queries, directions, probes_.fit_count);
  for (std::size_t n = 0; n < found.size(); ++n) {
    if (!fits[n].covers_query()) continue;
    const Index i = stale[found[n]];
    fits_[i] = fits[n];
    planes_[i] = Match::to_plane(queries[n], queries[n] + fits[n].height * directions[n], fits[n].normal,
                                 nearest[found[n]].target_index);
  }

  matches.resize(moved.size());
  parallel_for(moved.size(), [&](std::size_t i) {
    const Match& plane = planes_[i];
    matches[i] = plane.found() ? Match::to_plane(moved[i], plane.target, plane.normal, plane.target_index)
                               : Match::none(moved[i]);
  });
}

}  // namespace stillpoint
