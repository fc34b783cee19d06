#include <algorithm>

#include "relief.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/simulation/bodies.hpp"
#include "stillpoint/simulation/scanner.hpp"
#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

constexpr double kLength = 24;
constexpr double kHeight = 12;
constexpr double kForeground = 8;
constexpr double kLean = 0.2;
/// The edge of the rock's cells, and so the run of a scar's walls.
constexpr double kCell = 0.125;
constexpr double kLargestBlock = 5;
constexpr double kScarX = 15;
constexpr double kScarZ = 7;

/// The codes of `true_object`.
enum Object : std::uint8_t { kRock, kBlock, kBush, kVan, kMixed };

/// The ground and the cliff as one sheet, with its foot near y = 0 and z = 0.
struct Rock {
  Relief face;
  Relief ground;

  /// `up` runs over the ground, where it is negative, and then up the cliff.
  [[nodiscard]] Vector3d at(double x, double up) const {
    const double on_face = std::max(up, 0.0);
    const double on_ground = std::min(up, 0.0);
    return {x, on_ground + kLean * on_face + face(x, on_face), on_face + ground(x, on_ground)};
  }

  /// With a scar of that width, and a bulge of that height.
  [[nodiscard]] MeshSurface body(double block, double peak) const {
    // The share of a vertex's cell that the scar takes, which makes its volume exact.
    const auto within = [&](double from_middle) {
      const double overlap =
          std::min(from_middle + kCell / 2, block / 2) - std::max(from_middle - kCell / 2, -block / 2);
      return std::max(0.0, overlap / kCell);
    };
    const auto place = [&](double u, double v) -> Vector3d {
      const double x = u * kLength;
      const double up = v * (kForeground + kHeight) - kForeground;
      const double bulge = peak * std::pow(std::max(0.0, 1 - Vector2d(x - 6, up - 6).squaredNorm() / (2.5 * 2.5)), 2);
      return at(x, up) + (block / 2 * within(x - kScarX) * within(up - kScarZ) - bulge) * Vector3d::UnitY();
    };
    return sheet_body(place, static_cast<int>(kLength / kCell), static_cast<int>((kForeground + kHeight) / kCell));
  }
};

/// What stands there at one epoch. The rock comes first.
struct Site {
  std::vector<MeshSurface> bodies;
  std::vector<Object> objects;

  void add(Object object, MeshSurface body) {
    objects.push_back(object);
    bodies.push_back(std::move(body));
  }
  void add_box(Object object, const Vector3d& middle_of_base, const Vector3d& size) {
    const Vector3d low = middle_of_base - Vector3d(size.x(), size.y(), 0) / 2;
    add(object, box_body({low, low + size}));
  }
};

/// Stations stand before the ground, a little above it, and look towards +y.
Sweep scan_from(double x, const Site& site, const CliffScene& scene, double noise, Random& random) {
  constexpr double kRaster = 1.25;  // The square radians of azimuth and elevation that the rock fills.
  const Scanner scanner{.position = {x, -14, 3},
                        .step = std::sqrt(kRaster * scene.stations / scene.points),
                        .window = {Vector2d(-1.4, -0.6), Vector2d(1.4, 0.7)},
                        .noise = noise};
  return scanner.scan(site.bodies, random);
}

/// Along the normal, from a point of the earlier rock to the later rock or the block on it.
double displacement_at(const Echo& echo, const Site& later) {
  constexpr double kRounding = 1e-9;
  const double above = later.bodies[0].nearest(echo.point).distance;
  if (std::abs(above) > kRounding) {
    const double side = above > 0 ? -1 : 1;
    const std::optional<MeshSurface::Hit> hit = later.bodies[0].first_hit(echo.point, side * echo.normal);
    return hit ? side * hit->range : -above;
  }
  const bool has_block = later.bodies.size() > 1 && later.objects[1] == kBlock;
  if (!has_block || !later.bodies[1].bounds().contains(echo.point)) return 0;
  return later.bodies[1].first_hit(echo.point, echo.normal).value_or(MeshSurface::Hit{}).range;
}

}  // namespace

ScanPair CliffScene::generate(Random& random) const {
  const Scale scale{1, std::sqrt(kLength * (kForeground + kHeight) / points)};
  const double width = block.in(scale);
  if (width > kLargestBlock) throw InputError("the block may be at most {} m wide", kLargestBlock);
  const Rock rock{Relief(0.3, random), Relief(0.05, random)};

  Site earlier;
  Site later;
  earlier.add(kRock, rock.body(0, 0));
  later.add(kRock, rock.body(width, peak.in(scale)));
  // It sinks in a little, so that no beam passes beneath it.
  if (width > 0)
    later.add_box(kBlock, rock.at(kScarX, -1 - width / 2) - Vector3d(0, 0, 0.1), {width, width, width / 2});
  if (van != Van::kNone) (van == Van::kCurrent ? later : earlier).add_box(kVan, rock.at(6, -4), {5, 2, 2.4});
  for (int k = 0; k < bushes; ++k) {
    const double x = random.uniform(1, kLength - 1);
    const Vector3d root = rock.at(x, random.uniform(1 - kForeground, kHeight - 1));
    const double radius = random.uniform(0.5, 1.1);
    for (Site* site : {&earlier, &later})
      site->add(kBush, bush_body(root + radius / 2 * Vector3d(0, -1, 1), radius, random));
  }

  ScanPair pair{.changed_above = 2e-3};
  const auto survey = [&](const Site& site, double aside, const auto& add_truth) {
    std::vector<Scan> scans;
    for (int k = 0; k < stations; ++k) {
      Sweep sweep = scan_from(kLength * (k + 0.5) / stations + aside, site, *this, noise.in(scale), random);
      std::vector<std::uint8_t> objects;
      for (const Echo& echo : sweep.echoes)
        add_truth(echo, objects.emplace_back(echo.is_mixed ? kMixed : site.objects[echo.body]));
      sweep.scan.attributes.set({"true_object", std::move(objects), {"rock", "block", "bush", "van", "mixed"}});
      scans.push_back(std::move(sweep.scan));
    }
    return joined(std::move(scans));
  };
  pair.reference = survey(earlier, 0, [&](const Echo& echo, std::uint8_t object) {
    pair.normals.emplace_back(echo.normal.cast<float>());
    pair.displacement.push_back(object == kRock ? static_cast<float>(displacement_at(echo, later)) : 0);
    pair.peak = std::max<double>(pair.peak, std::abs(pair.displacement.back()));
  });
  pair.current = survey(later, 0.5, [&](const Echo& echo, std::uint8_t object) {
    const bool is_surface = object == kRock || object == kBlock;
    pair.current_displacement.push_back(is_surface ? static_cast<float>(earlier.bodies[0].nearest(echo.point).distance)
                                                   : kUnknown);
  });
  misplace(pair, motion_about(rock.at(kLength / 2, 0), Vector3d(0.02, -0.03, 0.15) * kRadiansPerDegree,
                              Vector3d(0.02, 0.03, -0.01)));
  return pair;
}

}  // namespace stillpoint
