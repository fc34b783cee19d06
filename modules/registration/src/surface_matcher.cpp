#include "surface_matcher.hpp"

#include "stillpoint/geometry/normals.hpp"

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
      last_(probes.last_matches) {
  ensure_normals(reference_);
}

bool SurfaceMatcher::is_seen_from_both_sides(Index probe, const Match& match, const Pose& pose) const {
  if (current_scanners_.empty() || reference_.scanners.empty()) return false;
  const auto facing = [&](const Eigen::Vector3d& scanner) {
    return match.normal.dot((scanner.cast<float>() - match.target).normalized());
  };
  return facing(pose * current_scanners_[probes_.stations[probe]]) *
             facing(reference_.scanners[reference_.station(match.target_index)]) <
         -0.05F;
}

void SurfaceMatcher::refit(std::span<const Index> stale, std::span<const Point> moved, const Pose& pose) {
  // A fit holds while its probe moves by a small share of the spacing there, or of its distance from the surface.
  constexpr float kSlack = 0.1F;
  const auto spacing = static_cast<float>(reference_.scale().spacing);
  std::vector<Match> nearest;
  match_points(gather(moved, stale), Pose::Identity(), reference_, Residual::kPlane, max_distance_, nearest);
  std::vector<Index> found;
  std::vector<Point> queries;
  std::vector<Point> directions;
  for (Index k = 0; k < stale.size(); ++k) {
    const Match& match = nearest[k];
    last_.planes[stale[k]] = Match::none(match.source);
    last_.slack[stale[k]] =
        kSlack * std::max(spacing, match.found() ? (match.source - match.target).norm() : max_distance_);
    if (!match.found() || is_seen_from_both_sides(stale[k], match, pose)) continue;
    found.push_back(k);
    queries.push_back(match.source);
    directions.push_back(match.normal);
  }
  const std::vector<SurfaceFit> fits = fit_surfaces(reference_.tree(), queries, directions, probes_.fit_count);
  for (std::size_t n = 0; n < found.size(); ++n) {
    const Index i = stale[found[n]];
    last_.slack[i] = std::fmax(last_.slack[i], kSlack * fits[n].radius / 2);
    if (!fits[n].covers_query()) continue;
    last_.fits[i] = fits[n];
    last_.planes[i] = Match::to_plane(queries[n], queries[n] + fits[n].height * directions[n], fits[n].normal,
                                      nearest[found[n]].target_index);
  }
}

void SurfaceMatcher::match(const Pose& pose, std::vector<Match>& matches) {
  std::vector<Point> moved(probes_.size());
  parallel_for(moved.size(),
               [&](std::size_t i) { moved[i] = (pose * probes_.points()[i].cast<double>()).cast<float>(); });
  const std::vector<Index> stale = indices_where(moved.size(), [&](Index i) {
    return (among_.empty() || among_[i] != 0) && !((moved[i] - last_.planes[i].source).norm() < last_.slack[i]);
  });
  parallel_blocks(stale.size(), kBatchesPerTask * kLeafSize, [&](std::size_t begin, std::size_t end) {
    refit(std::span(stale).subspan(begin, end - begin), moved, pose);
  });

  matches.resize(moved.size());
  parallel_for(moved.size(), [&](std::size_t i) {
    const Match& plane = last_.planes[i];
    matches[i] = plane.found() ? Match::to_plane(moved[i], plane.target, plane.normal, plane.target_index)
                               : Match::none(moved[i]);
  });
}

}  // namespace stillpoint
