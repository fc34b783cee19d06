#include "unmatched.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method;
using namespace method::large;

template <class IsGround>
Areas areas_of(Epoch& epoch, std::span<const Index> members, std::span<const Sheet> sheets,
               std::span<const float> radius, const IsGround& is_ground) {
  const std::span<const Point> points = epoch.points();
  // The neighbours of a loose scrap lie on other surfaces.
  const auto touch = [&](Index i, Index j) {
    return (points[i] - points[j]).norm() < 2 * std::min(radius[i], radius[j]);
  };
  Areas areas;
  for (Group& group : connected_groups(epoch, members, touch)) {
    if (group.size() >= kFewestPoints) areas.push_back({std::move(group)});
  }
  areas.of_point.assign(epoch.size(), kNoIndex);
  if (areas.empty()) return areas;
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  const auto measure = [&](Index a) {
    Area& area = areas[a];
    for (const Index i : area.points) {
      areas.of_point[i] = a;
      area.extent.add(points[i], epoch.normals[i], sheets[i].area_per_point);
      float ground = 0;
      bool flush = true;
      graph.for_each(i, [&](Index j) {
        if (!is_ground(j)) return;
        ground += 1;
        flush = flush && std::abs(epoch.normals[i].dot(epoch.normals[j])) > kGentleBend;
      });
      if (flush) area.flush_outline += outline_per_outsider(sheets[i].area_per_point) * ground;
    }
    constexpr std::size_t kMostFacets = 256;
    float sampled = 0;
    for (const Index k : even_sample(static_cast<Index>(area.points.size()), kMostFacets)) {
      const Index i = area.points[k];
      area.facets.emplace_back(sheets[i].area_per_point * epoch.normals[i]);
      sampled += sheets[i].area_per_point;
    }
    for (Point& facet : area.facets) facet *= static_cast<float>(area.extent.area) / sampled;
  };
  parallel_for(areas.size(), measure, 1);
  return areas;
}

/// The current points that lie farther from the reference than its fits reach, and those among them that lie by a
/// little.
struct Apart {
  std::vector<std::uint8_t> flags;
  std::vector<Index> rim;

  Apart(const Epoch& current, const SurfacePairs& pairs) : flags(current.size(), 1) {
    constexpr float kRim = 2;
    const std::span<const Point> points = current.points();
    // A search from afar is slow, so one point speaks for a leaf that is far off as a whole.
    std::vector<Point> probes(batch_count(points.size()));
    parallel_for(probes.size(), [&](std::size_t leaf) { probes[leaf] = points[leaf * kLeafSize]; });
    const std::vector<Nearest> by_leaf = find_nearest(pairs.reference.tree(), probes);
    const std::vector<Index> open = indices_where(points.size(), [&](Index i) {
      const auto [j, squared_distance] = by_leaf[i / kLeafSize];
      const float distance = std::sqrt(squared_distance);
      const float step = (points[i] - probes[i / kLeafSize]).norm();
      if (distance + step < pairs.radius[j]) flags[i] = 0;
      return flags[i] != 0 && distance - step < kRim * pairs.radius[j];
    });
    const std::vector<Nearest> nearest = find_nearest(pairs.reference.tree(), gather(points, open));
    for (std::size_t k = 0; k < open.size(); ++k) {
      const float radii = std::sqrt(nearest[k].squared_distance) / pairs.radius[nearest[k].index];
      flags[open[k]] = radii > 1 ? 1 : 0;
      if (radii > 1 && radii < kRim) rim.push_back(open[k]);
    }
  }
};

}  // namespace

void Extent::add(const Point& place, const Point& normal, double its_area) {
  const Eigen::Vector3d at = place.cast<double>();
  area += its_area;
  places += its_area * at;
  products.noalias() += (its_area * at) * at.transpose();
  normals += its_area * normal.cast<double>();
}

Point Extent::long_axis() const {
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> axes;
  axes.computeDirect(products / area - places * places.transpose() / (area * area));
  return (std::sqrt(12 * std::max(0.0, axes.eigenvalues()[2])) * axes.eigenvectors().col(2)).cast<float>();
}

double Area::seen_along(const Point& direction) const {
  double seen = 0;
  for (const Point& facet : facets) seen += std::abs(facet.dot(direction));
  return seen;
}

VacatedSurface::VacatedSurface(Survey& survey, const SurfacePairs& pairs) : clearance(pairs.own.size(), kUnknown) {
  const auto measure_clearance = [&](std::span<const Index> points) {
    const std::vector<Nearest> nearest = pairs.nearest_to(survey.current, points, 1);
    parallel_for(points.size(), [&](std::size_t k) { clearance[points[k]] = std::sqrt(nearest[k].squared_distance); });
  };
  measure_clearance(indices_where(clearance.size(),
                                  [&](Index i) { return !pairs.is_covered(i) || pairs.is_far(i, pairs.found[i]); }));
  const auto is_vacated = [&](Index i) { return clearance[i] > pairs.widest_gap(i); };
  areas = areas_of(survey.reference,
                   indices_where(clearance.size(), [&](Index i) { return is_vacated(i) && pairs.own[i].exists(); }),
                   pairs.own, pairs.radius, [&](Index j) { return !is_vacated(j); });
  if (areas.empty()) return;

  // The fits of the ground around reach into an area, so its true rim lies among the points that they cover.
  const FlaggedPoints inside(clearance.size(), [&](Index i) { return areas.of_point[i] != kNoIndex; });
  const NeighbourGraph& graph = survey.reference.neighbours(kDefaultNeighbours);
  measure_clearance(indices_where(clearance.size(), [&](Index i) {
    return std::isnan(clearance[i]) && pairs.is_loosely_covered(i) &&
           inside.count_around(graph.batch_with(i), i % kLeafSize) > 0;
  }));
}

NewSurface::NewSurface(const Survey& survey, const SurfacePairs& pairs, int count) {
  const Epoch& current = survey.current;
  const Apart apart(current, pairs);
  std::vector<std::uint8_t> taken = apart.flags;
  search_batches(current.tree(), gather(current.points(), apart.rim), Neighbourhood::nearest(3 * kDefaultNeighbours),
                 [&](const NeighbourBatch& batch) {
                   for (Index lane = 0; lane < batch.queries; ++lane)
                     batch.for_each(lane,
                                    [&](Index j) { std::atomic_ref(taken[j]).store(1, std::memory_order_relaxed); });
                 });
  const std::vector<Index> chosen = indices_where(taken.size(), [&](Index i) { return taken[i] != 0; });
  if (chosen.size() < kFewestPoints) return;
  auto scan = std::make_shared<Scan>();
  scan->points.resize(chosen.size());
  parallel_for(chosen.size(), [&](std::size_t k) { scan->points[k] = current.points()[chosen[k]].cast<double>(); });
  epoch = Epoch(std::move(scan), Frame{});
  const std::vector<Index> source = gather<Index>(chosen, epoch.rows());

  sheets.resize(epoch.size());
  radius_.resize(epoch.size());
  for_each_own_fit(epoch, count, [&](Index i, const SurfaceFit& fit) {
    radius_[i] = fit.radius;
    if (fit.covers_query()) sheets[i] = Sheet::of(fit, current.resolution());
  });
  const auto is_ground = [&](Index i) { return apart.flags[source[i]] == 0; };
  areas = areas_of(epoch, indices_where(epoch.size(), [&](Index i) { return sheets[i].exists() && !is_ground(i); }),
                   sheets, radius_, is_ground);
  has_side_.resize(epoch.size());
  if (!current.scanners.empty() && !survey.reference.scanners.empty()) {
    face_scanners(current, source);
  } else {
    face_like_ground(survey.reference, indices_where(epoch.size(), is_ground));
  }
}

void NewSurface::turn_over(Index point) {
  epoch.normals[point] *= -1;
  sheets[point].height *= -1;
}

void NewSurface::face_scanners(const Epoch& current, std::span<const Index> source) {
  parallel_for(epoch.size(), [&](std::size_t i) {
    const Point beam = (current.scanners[current.station(source[i])].cast<float>() - epoch.points()[i]).normalized();
    if (epoch.normals[i].dot(beam) < 0) turn_over(i);
    has_side_[i] = std::isnan(epoch.normals[i].dot(beam)) ? 0 : 1;
  });
}

/// Carries the reference's side from the common ground along the surface, each point from the ground nearest to it, so
/// that a wrong turn spoils little. It jumps no step: the floor of a scar would pass for the back of a plate.
void NewSurface::face_like_ground(const Epoch& reference, std::span<const Index> collar) {
  std::vector<Index> reached;
  const auto follow = [&](Index i, const Point& place, const Point& normal) {
    const float cosine = epoch.normals[i].dot(normal);
    const Point step = epoch.points()[i] - place;
    const bool along = std::abs(step.dot(normal + std::copysign(1.0F, cosine) * epoch.normals[i])) < radius_[i] / 2;
    if (!(std::abs(cosine) > kGentleBend) || !along) return;
    if (cosine < 0) turn_over(i);
    has_side_[i] = 1;
    reached.push_back(i);
  };
  for (std::size_t k = 0; const Nearest& same : find_nearest(reference.tree(), gather(epoch.points(), collar)))
    follow(collar[k++], reference.points()[same.index], reference.normals[same.index]);
  const NeighbourGraph& graph = epoch.neighbours(kDefaultNeighbours);
  for (std::size_t next = 0; next < reached.size();) {  // It grows meanwhile.
    const Index from = reached[next++];
    graph.for_each(from, [&](Index i) {
      if (has_side_[i] == 0) follow(i, epoch.points()[from], epoch.normals[from]);
    });
  }
}

bool NewSurface::is_back(Index point, const Point& direction) const {
  return has_side_[point] != 0 && epoch.normals[point].dot(direction) < -kGrazing;
}

Index NewSurface::met_by(const LineStretch& sight) const {
  if (areas.empty()) return kNoIndex;
  return nearest_to_line(epoch.tree(), sight, [this, &sight](Index i, float squared_distance) {
    return areas.of_point[i] != kNoIndex && squared_distance <= radius_[i] * radius_[i] && !is_back(i, sight.direction);
  });
}

}  // namespace stillpoint
