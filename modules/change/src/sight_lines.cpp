#include "sight_lines.hpp"

#include <algorithm>

#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::large;

bool is_flat(const Extent& extent) { return extent.normals.norm() > kFlat * extent.area; }

std::vector<Point> centres_of(const Areas& areas) {
  std::vector<Point> centres(areas.size());
  std::ranges::transform(areas, centres.begin(), [](const Area& area) { return area.extent.centre(); });
  return centres;
}

}  // namespace

SightLines::SightLines(const SurfacePairs& pairs, const NewSurface& surface)
    : pairs_(pairs), new_(surface), centres_(centres_of(surface.areas)) {}

void SightLines::from(const Area& area, float range, const std::function<void(Index, const Point&)>& aim) const {
  Group points = area.points;
  const Area* twin = points.size() >= kFewestInOutline && is_flat(area.extent) ? twin_of(area, range) : nullptr;
  if (twin == nullptr) return along_mean_normals(points, aim);
  const Point way = way_to(*twin, area);
  for (const Index i : points) aim(i, way);
}

/// The nearest new area of about the same size that lies before or behind this one.
const Area* SightLines::twin_of(const Area& area, float range) const {
  const Area* twin = nullptr;
  float least = kUnbounded;
  BatchSearch(centres_).for_each_near(area.extent.centre(), Neighbourhood::within(range), [&](Index c) {
    const Area& other = new_.areas[centres_.input_index()[c]];
    const Point step = centres_.points()[c] - area.extent.centre();
    const double ratio = other.extent.area / area.extent.area;
    if (std::max(ratio, 1 / ratio) > kMostUnequal || step.norm() >= least) return;
    if (2 * step.cross(area.extent.normal()).norm() > area.extent.width() + step.norm()) return;
    twin = &other;
    least = step.norm();
  });
  return twin;
}

/// Leans the normal until the twin lies within the area's outline. A scar's walls are seldom square to the face, and
/// lines along the normal would miss what is undercut.
Point SightLines::way_to(const Area& twin, const Area& area) const {
  constexpr std::size_t kSample = 1000;
  constexpr int kMostSteps = 12;
  const auto sample = [&](const Epoch& epoch, const Group& of, std::size_t most) {
    std::vector<Point> points =
        gather(epoch.points(), gather<Index>(of, even_sample(static_cast<Index>(of.size()), most)));
    for (Point& point : points) point -= area.extent.centre();
    return points;
  };
  const std::vector<Point> own = sample(pairs_.reference, area.points, 4 * kSample);
  const std::vector<Point> others = sample(new_.epoch, twin.points, kSample);
  const double within = 2 * std::sqrt(area.extent.area / static_cast<double>(own.size()));
  const Point normal = area.extent.normal();
  Point way = normal;
  const auto flattened = [&](std::vector<Point> points) {
    for (Point& point : points) point -= point.dot(normal) * way;
    return points;
  };
  for (int step = 0; step < kMostSteps; ++step) {
    const KdTree outline(flattened(own));
    const std::vector<Point> flat = flattened(others);
    const std::vector<Nearest> nearest = find_nearest(outline, flat);
    Point pull = Point::Zero();
    float weight = 0;
    std::size_t outside = 0;
    for (std::size_t k = 0; k < flat.size(); ++k) {
      if (nearest[k].squared_distance < within * within) continue;
      const float depth = (others[k] - own[outline.input_index()[nearest[k].index]]).dot(normal);
      pull += depth * (flat[k] - outline.points()[nearest[k].index]);
      weight += depth * depth;
      ++outside;
    }
    // A few always lie outside, behind the area's own shadows.
    constexpr std::size_t kOneIn = 20;
    if (!(weight > 0) || kOneIn * outside < flat.size()) break;
    way += pull / weight;
    if (way.norm() > 1 / kFlat) return normal;
  }
  return way.normalized();
}

/// Halves the points until each part is flat enough.
void SightLines::along_mean_normals(std::span<Index> points,
                                    const std::function<void(Index, const Point&)>& aim) const {
  const std::span<const Point> places = pairs_.reference.points();
  Extent extent;
  for (const Index i : points) extent.add(places[i], pairs_.reference.normals[i], pairs_.own[i].area_per_point);
  if (is_flat(extent) || points.size() < kFewestInOutline) {
    for (const Index i : points) aim(i, extent.normal());
    return;
  }
  const Point axis = extent.long_axis();
  const std::size_t half = points.size() / 2;
  std::ranges::nth_element(points, points.subspan(half).begin(), {}, [&](Index i) { return places[i].dot(axis); });
  along_mean_normals(points.first(half), aim);
  along_mean_normals(points.subspan(half), aim);
}

}  // namespace stillpoint
