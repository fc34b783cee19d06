#include "relief.hpp"
#include "stillpoint/simulation/bodies.hpp"
#include "stillpoint/simulation/scanner.hpp"
#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

/// In plan. The slope rises towards +y.
constexpr double kWidth = 30;
constexpr double kDepth = 20;
constexpr double kDip = 30 * kRadiansPerDegree;
constexpr double kSlopeCell = 0.1;

/// Of the peak. The slide is an oval that moves half as far at its rim as in its middle, and shears over a tenth of its
/// radius.
double share_of_peak(const Vector3d& at) {
  const double from_middle = Vector2d((at.x() - kWidth / 2) / 7, (at.y() - 0.55 * kDepth) / 6.5).norm();
  return std::clamp((1 - from_middle) / 0.1, 0.0, 1.0) * (1 - from_middle * from_middle / 2);
}

}  // namespace

ScanPair SlideScene::generate(Random& random) const {
  const Scale scale{1, std::sqrt(kWidth * kDepth / points)};
  const Relief relief(0.15, random);
  const Vector3d downhill = peak.in(scale)*Vector3d(0, -std::cos(kDip), -std::sin(kDip));
  const auto ground = [&](double progress) {
    const auto place = [&](double u, double v) -> Vector3d {
      const Vector3d at(u * kWidth, v * kDepth, v * kDepth * std::tan(kDip) + relief(u * kWidth, v * kDepth));
      return at + progress * share_of_peak(at) * downhill;
    };
    return sheet_body(place, static_cast<int>(kWidth / kSlopeCell), static_cast<int>(kDepth / kSlopeCell));
  };
  const MeshSurface earlier = ground(0);
  const MeshSurface later = ground(1);
  const auto scan_from = [&](double x, const MeshSurface& site) {
    constexpr double kRaster = 0.37;  // The square radians of azimuth and elevation that the slope fills.
    const Scanner scanner{.position = {x, -20, 8},
                          .step = std::sqrt(kRaster / points),
                          .window = {Vector2d(-0.7, -0.45), Vector2d(0.7, 0.15)},
                          .noise = noise.in(scale)};
    return scanner.scan({&site, 1}, random);
  };
  Sweep before = scan_from(kWidth / 2, earlier);
  Sweep after = scan_from(kWidth / 2 + 1, later);

  ScanPair pair{std::move(before.scan), std::move(after.scan)};
  pair.changed_above = 2e-3;
  std::array<std::span<float>, 3> motion;
  for (int axis = 0; axis < 3; ++axis)
    motion[axis] =
        pair.reference.attributes.add<float>(std::string("true_motion_") + "xyz"[axis], before.echoes.size());
  for (std::size_t i = 0; const Echo& echo : before.echoes) {
    for (int axis = 0; axis < 3; ++axis)
      motion[axis][i] = static_cast<float>(share_of_peak(echo.point) * downhill[axis]);
    ++i;
    pair.normals.emplace_back(echo.normal.cast<float>());
    pair.displacement.push_back(static_cast<float>(-later.nearest(echo.point).distance));
    pair.peak = std::max<double>(pair.peak, std::abs(pair.displacement.back()));
  }
  for (const Echo& echo : after.echoes)
    pair.current_displacement.push_back(echo.is_mixed ? kUnknown
                                                      : static_cast<float>(earlier.nearest(echo.point).distance));
  misplace(pair, motion_about(Vector3d(kWidth / 2, 0, 0), Vector3d(-0.02, 0.01, 0.1) * kRadiansPerDegree,
                              Vector3d(0.02, -0.01, 0.01)));
  return pair;
}

}  // namespace stillpoint
