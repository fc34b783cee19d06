#include "stillpoint/geometry/viewpoint.hpp"

#include <algorithm>
#include <numbers>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/station.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector3d;

/// In metres. Halls, caves and most bridges are lower, and a scan of a higher one has some of its floor or its piers.
constexpr double kHighestCeiling = 50;
/// In metres over the ground: many times the range of any scanner.
constexpr double kFarthest = 50'000;

/// A sample of a site's points, as it looks from afar.
class SiteSample {
 public:
  SiteSample(std::span<const Point> points, double metres_per_unit)
      : points_(points),
        metres_(metres_per_unit),
        bulk_(bulk_of<3>(points.size(), [&](std::size_t i) -> Vector3d { return points[i].cast<double>(); })) {}

  /// To the middle, but no less than the site's size.
  [[nodiscard]] double range_from(const Vector3d& place) const {
    return std::max((place - bulk_.center()).norm(), bulk_.diagonal().norm());
  }

  /// The share of the points for which test(point, normal) holds. The normal has either sign, or is NaN.
  template <class Test>
  [[nodiscard]] double share_where(const Test& test) const {
    const KdTree tree(points_);
    std::vector<std::uint8_t> holds(tree.size());
    for_each_shape(tree, tree.points(), Neighbourhood::nearest(kDefaultNeighbours), [&](Index i, const Shape& shape) {
      holds[i] = shape.spans_plane() && test(tree.points()[i].cast<double>(), shape.normal.cast<double>()) ? 1 : 0;
    });
    return static_cast<double>(std::ranges::count(holds, 1)) / tree.size();
  }

  /// Why it cannot be seen from there, as a clause. Empty if it can.
  [[nodiscard]] std::string obstacle(const Vector3d& scanner) const {
    const double aside = bulk_.exteriorDistance(Vector3d(scanner.x(), scanner.y(), bulk_.center().z()));
    // A scan in millimetres that names no unit is as large as it is far.
    if (aside * metres_ > kFarthest && aside > 100 * bulk_.diagonal().norm())
      return fmt::format("it lies {:.0f} km away", aside * metres_ / 1000);

    const double depth = bulk_.min().z() - scanner.z();
    if (!(depth * metres_ > kHighestCeiling)) return "";
    // From a valley one sees steep faces, and the upper side of slopes. Both limits are 60 degrees.
    const auto is_underside = [&](const Vector3d& point, const Vector3d& normal) {
      return std::abs(normal.z()) > 0.5 && normal.z() * normal.dot(scanner - point) < 0;
    };
    if (depth < std::numbers::sqrt3 * aside && share_where(is_underside) < 0.5) return "";
    return fmt::format("it lies {} below all of it", readable_length(depth * metres_));
  }

 private:
  std::span<const Point> points_;
  double metres_;
  Eigen::AlignedBox3d bulk_;
};

/// Whether most of the ground clearly shows one side to the first place and the other to the second.
bool lies_between(const SiteSample& ground, const Vector3d& first, const Vector3d& second) {
  constexpr double kGrazing = 0.1;  // A cosine. Below it, the roughness decides.
  return ground.share_where([&](const Vector3d& point, const Vector3d& normal) {
    const auto [low, high] =
        std::minmax({normal.dot((first - point).normalized()), normal.dot((second - point).normalized())});
    return low < -kGrazing && high > kGrazing;
  }) > 0.5;
}

}  // namespace

void check_scanner(const Epoch& epoch, const Frame& frame, const Vector3d& scanner) {
  const std::vector<Point> points = gather(epoch.points(), even_sample(epoch.size(), kViewedPoints));
  const SiteSample ground(points, frame.metres_per_unit);
  const Vector3d given = frame.to_local(scanner);
  const std::optional<Vector3d> station = find_station(epoch);
  // The scan bears it out, however odd it seems.
  if (station && (*station - given).norm() < ground.range_from(*station) / 4) return;

  std::string cause = ground.obstacle(given);
  // A position that is far on purpose comes that much nearer about once in a hundred, and never in a site's own frame.
  const Vector3d exchanged = frame.to_local({scanner.y(), scanner.x(), scanner.z()});
  if (ground.range_from(given) > 10 * ground.range_from(exchanged)) {
    cause = fmt::format("it lies {} km away, and its x and y seem to be exchanged",
                        readable_number(ground.range_from(given) * frame.metres_per_unit / 1000));
  }
  if (cause.empty() && station && lies_between(ground, given, *station)) cause = "it lies behind the scanned surface";
  if (cause.empty()) return;
  const Vector3d hint = frame.to_file(station.value_or(Vector3d::Zero()));
  throw InputError(
      "--scanner {}: a scanner there could not have seen the ground, for {}. The {} ({}). Give a position in the "
      "reference's coordinates, or none. A scan that is not in metres may need --unit.",
      fmt::join(scanner, ","), cause,
      station ? "pattern of the points puts the scanner at" : "middle of the scan is at", readable_place(frame, hint));
}

void drop_blind_stations(Epoch& epoch, const Pose& pose, std::span<const Point> ground) {
  if (ground.empty()) return;
  const SiteSample site(ground, epoch.scale().metres_per_unit);
  std::vector<Vector3d>& stations = epoch.scanners;
  for (Vector3d& station : stations) {
    if (!site.obstacle(pose * station).empty()) station.setConstant(kUnknown);
  }
  if (std::ranges::all_of(stations, [](const Vector3d& station) { return station.hasNaN(); })) stations.clear();
}

}  // namespace stillpoint
