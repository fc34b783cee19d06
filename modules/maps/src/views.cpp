#include "stillpoint/maps/views.hpp"

#include <algorithm>
#include <numbers>

#include <Eigen/Eigenvalues>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Kind = Projection::Kind;

constexpr std::size_t kMostFacets = 6000;
/// The tangent of 50°. A slope up to that is drawn in plan, whose axes are coordinates.
constexpr float kPlanPreferred = 1.19F;
/// The cosine of 65°. At a flatter glance than that, a surface is shortened so much that its map cannot be read.
constexpr float kEdgeOn = 0.42F;
/// What changed counts this many times as much as all of the site together, however small it is.
constexpr float kChangeMatters = 2;
/// The share of the area that is worth a view of its own.
constexpr float kWorthAView = 0.1F;
/// The cosine of 25°: a surface that faces down more squarely is a soffit or a ceiling, and no overhanging rock.
constexpr float kOverhead = 0.9F;
/// The sine of 3°. A face that runs so nearly along x or y is seen along the other, which shortens it by 0.1 %.
constexpr float kAlongAxis = 0.052F;

struct Facet {
  Point place;
  Point normal;
  /// Of the area that all facets stand for. By count, the ground at a scanner's feet would outweigh any wall.
  float share;
};
using Facets = std::vector<Facet>;

Facets facets_of(const Epoch& epoch, std::span<const float> spacings, std::span<const Index> chosen) {
  Facets facets;
  float total = 0;
  for (const Index i : chosen) {
    if (epoch.normals.empty() || !(epoch.normals[i].squaredNorm() > 0.5F)) continue;
    facets.push_back({epoch.points()[i], epoch.normals[i], spacings[i / kLeafSize] * spacings[i / kLeafSize]});
    total += facets.back().share;
  }
  for (Facet& facet : facets) facet.share /= total;
  return facets;
}

/// The mean over the area.
template <class Value>
float mean_of(const Facets& facets, const Value& value) {
  float sum = 0;
  for (const Facet& facet : facets) sum += facet.share * static_cast<float>(value(facet.normal));
  return sum;
}

Point level_direction(double degrees) {
  return Eigen::Vector3d(std::sin(degrees * kRadiansPerDegree), std::cos(degrees * kRadiansPerDegree), 0).cast<float>();
}

/// What a site looks like, as far as that decides on its views.
class Site {
 public:
  Site(const Epoch& epoch, std::span<const float> spacings)
      : all_(facets_of(epoch, spacings, even_sample(epoch.size(), kMostFacets))) {
    const std::span<const std::uint8_t> status = epoch.columns.get_or_empty(keys::kStatus);
    const std::vector<Index> changed = indices_where(status.size(), [&](Index i) { return status[i] == kChanged; });
    changed_ = facets_of(epoch, spacings, gather<Index>(changed, even_sample(changed.size(), kMostFacets)));
  }

  [[nodiscard]] bool has_overhead() const {
    return score([](const Point& normal) { return normal.z() < -kOverhead; }) > kWorthAView / 2;
  }

  /// Towards those who see it best, in the order of that.
  [[nodiscard]] std::vector<Point> directions() const {
    const Point up = Point::UnitZ();
    if (has_overhead()) return {up, squared_up(across_span())};
    const Point side = squared_up(main_side());
    const bool plan_first = kPlanPreferred * score([](const Point& normal) { return std::abs(normal.z()); }) >=
                            score([&](const Point& normal) { return std::max(0.0F, normal.dot(side)); });
    const auto [first, second] = plan_first ? std::pair(up, side) : std::pair(side, up);
    const float missed = mean_of(changed_.empty() ? all_ : changed_, [&](const Point& normal) {
      return std::abs(normal.dot(first)) < kEdgeOn && normal.dot(second) > kEdgeOn;
    });
    return missed > kWorthAView ? std::vector{first, second} : std::vector{first};
  }

 private:
  template <class Value>
  [[nodiscard]] float score(const Value& value) const {
    return mean_of(all_, value) + kChangeMatters * mean_of(changed_, value);
  }

  /// The level direction that most of the surface faces.
  [[nodiscard]] Point main_side() const {
    std::vector<std::pair<float, double>> scores;
    for (int degrees = 0; degrees < 360; degrees += 15) {
      const Point side = level_direction(degrees);
      const auto squarely = [&](const Point& normal) {
        const float cosine = std::max(0.0F, normal.dot(side));
        return cosine * cosine * cosine * cosine;
      };
      scores.emplace_back(score(squarely), degrees);
    }
    return level_direction(std::ranges::max(scores).second);
  }

  /// At right angles to the length of what is overhead, on the side that more of the surface faces.
  [[nodiscard]] Point across_span() const {
    Eigen::Matrix3f moments = Eigen::Matrix3f::Zero();
    for (const Facets* facets : {&all_, &changed_}) {
      for (const Facet& facet : *facets) {
        const Point in_plan(facet.place.x(), facet.place.y(), 1);
        if (facet.normal.z() < -kOverhead) moments += facet.share * in_plan * in_plan.transpose();
      }
    }
    const Eigen::Vector2f sum = moments.topRightCorner<2, 1>();
    const Eigen::Matrix2f scatter = moments.topLeftCorner<2, 2>() - sum * sum.transpose() / moments(2, 2);
    const Eigen::Vector2f least = Eigen::SelfAdjointEigenSolver<Eigen::Matrix2f>(scatter).eigenvectors().col(0);
    const Point across(least.x(), least.y(), 0);
    return score([&](const Point& normal) { return normal.dot(across); }) < 0 ? Point(-across) : across;
  }

  /// The mean normal of the steep faces that look roughly that way, which leaves out a wall around the corner.
  [[nodiscard]] Point squared_up(Point side) const {
    for (int round = 0; round < 4; ++round) {
      Point sum = Point::Zero();
      for (const Facet& facet : all_) {
        const Point level(facet.normal.x(), facet.normal.y(), 0);
        if (level.dot(side) > std::max(kEdgeOn, level.norm() / 2)) sum += facet.share * level;
      }
      if (!sum.isZero(0)) side = sum.normalized();
    }
    for (int axis = 0; axis < 2; ++axis) {
      if (std::abs(side[axis]) < kAlongAxis) side[axis] = 0;
    }
    return side.normalized();
  }

  Facets all_;
  Facets changed_;
};

/// The chainage, if the points have one and it runs along the map.
std::optional<Ruler> chainage_ruler(const Epoch& epoch, const Projection& projection) {
  const Column* chainage = epoch.columns.find("chainage");
  if (chainage == nullptr || projection.is_upright_tube()) return std::nullopt;
  std::vector<std::pair<RobustSpread, double>> fits;
  const double first = median(sample_of(epoch.size(), [&](std::size_t i) { return chainage->number(i); }));
  for (const double sign : {1.0, -1.0}) {
    const auto rest = [&](std::size_t i) {
      return chainage->number(i) - first - sign * projection(epoch.points()[i]).x();
    };
    fits.emplace_back(robust_spread(sample_of(epoch.size(), rest, kMostFacets)), sign);
  }
  const auto& [rest, sign] = fits[fits[1].first.sigma < fits[0].first.sigma ? 1 : 0];
  // The map's centre line is its own, so the two differ a little. With the wrong sign, they differ by the whole length.
  constexpr double kNegligible = 0.02;
  if (!(rest.sigma < kNegligible * std::max(fits[0].first.sigma, fits[1].first.sigma))) return std::nullopt;
  return Ruler{"Chainage", sign, first + rest.median};
}

/// Where on the surface a ruler that is no coordinate reads 0.
std::string place_of_zero(const Projection& projection, int axis, std::span<const Point> places, const Frame& frame) {
  const Point nearest = std::ranges::min(places, {}, [&](const Point& place) {
    const Eigen::Vector3d on_map = projection(place);
    return projection.kind() == Kind::kUnrolled ? on_map.head<2>().norm() : std::abs(on_map[axis]);
  });
  const Eigen::Vector3d along = projection.axes_at(nearest).row(axis).cast<double>();
  return readable_place(frame, frame.to_file(nearest.cast<double>() - projection(nearest)[axis] * along));
}

View with_rulers(const Projection& projection, const Epoch& epoch, std::span<const Point> places, const Frame& frame) {
  View view{projection, {Ruler{projection.axis_name(0)}, Ruler{projection.axis_name(1)}}, projection.description()};
  if (projection.kind() == Kind::kUnrolled) {
    const int along = projection.is_upright_tube() ? 1 : 0;
    if (const std::optional<Ruler> chainage = chainage_ruler(epoch, projection)) {
      view.rulers[0] = *chainage;
    } else {
      view.description += fmt::format(" Distances along the axis count from the ring through ({}).",
                                      place_of_zero(projection, along, places, frame));
    }
    return view;
  }
  const Eigen::Matrix3f axes = projection.axes_at(Point::Zero());
  const Eigen::Vector3d origin = projection(Point::Zero());
  const bool is_level = projection.kind() == Kind::kElevation;
  for (int axis = 0; axis < (is_level ? 1 : 2); ++axis) {
    Eigen::Index of_files = 0;
    const bool is_coordinate = axes.row(axis).cwiseAbs().maxCoeff(&of_files) > 1 - 1e-7F && frame.axes.isIdentity(0);
    if (!is_coordinate && is_level) {
      view.description += fmt::format(" Distances along the face are level, and count from ({}).",
                                      place_of_zero(projection, 0, places, frame));
      continue;
    }
    const double sign = std::copysign(1.0, axes(axis, of_files));
    view.rulers[axis] = {is_coordinate ? std::string(1, "xyz"[of_files]) : (axis == 0 ? "East" : "North"), sign,
                         (is_coordinate ? frame.origin[of_files] : 0) - sign * origin[axis]};
  }
  if (!is_level && !frame.axes.isIdentity(0)) {
    view.description +=
        fmt::format(" The axes are distances on the ground from ({}).", readable_place(frame, frame.origin));
  }
  if (is_level && frame.is_upright() && frame.height_scale == 1) view.rulers[1].name = "Height z";
  return view;
}

}  // namespace

std::vector<View> views_of(const Epoch& epoch, std::span<const float> spacings, const Frame& frame,
                           const std::optional<Point>& from) {
  const std::vector<Point> places = gather(epoch.points(), even_sample(epoch.size(), kMostFacets));
  const Site site(epoch, spacings);
  std::vector<Projection> projections;
  if (const Projection whole = Projection::suiting(epoch.points(), epoch.normals, frame, main_change(epoch.columns));
      whole.kind() == Kind::kUnrolled) {
    projections.push_back(whole);
    projections.back().show_backs();  // Its foremost surface faces the viewer anyway, and finding out costs much.
  }
  std::vector<Point> directions = projections.empty() ? site.directions() : std::vector<Point>();
  if (from) {
    // The others stay unless it is much the same, so that no choice can hide a change.
    std::erase_if(directions, [&](const Point& direction) { return direction.dot(*from) > std::numbers::sqrt2 / 2; });
    directions.insert(directions.begin(), *from);
  }
  std::vector<View> views;
  for (const Point& direction : directions) {
    Projection projection = Projection::facing(direction, places, frame);
    if (direction.z() > 0 && site.has_overhead()) projection.show_backs();
    views.push_back(with_rulers(projection, epoch, places, frame));
  }
  for (const Projection& projection : projections) views.push_back(with_rulers(projection, epoch, places, frame));
  return views;
}

Point direction_named(const std::string& name) {
  if (name == "above" || name == "plan") return Point::UnitZ();
  if (name == "below") return -Point::UnitZ();
  if (!name.empty() && is_list_of_numbers(name)) return level_direction(parse_number(name));
  std::vector<std::string> known{"above", "below"};
  for (int degrees = 0; degrees < 360; degrees += 45) {
    if (name == known.emplace_back(compass_point(degrees))) return level_direction(degrees);
  }
  throw InputError("'{}' is no bearing and no side. {}", name, suggest(name, known));
}

}  // namespace stillpoint
