#include "stillpoint/change/region_motion.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/registration/free_directions.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;

constexpr std::size_t kFewestPoints = 50;
constexpr std::size_t kMostPoints = 1000;

struct Shift {
  Eigen::Vector3d vector = Eigen::Vector3d::Constant(kUnknown);
  double lod95 = kUnknown;
};

/// A sample of one region's surface in the reference.
struct Surface {
  std::vector<Point> points;
  std::vector<Point> normals;
  /// The sum of the normals' outer products, and the part of its eigenvalues that their noise explains.
  Eigen::Matrix3d stiffness = Eigen::Matrix3d::Zero();
  double from_noise = 0;
  double squared_displacement = 0;
  double lod95 = 0;

  Surface(const Epoch& reference, std::span<const Index> sample) {
    const std::vector<Point> queries = gather(reference.points(), sample);
    const std::vector<Point> directions = gather<Point>(reference.normals, sample);
    const std::vector<SurfaceFit> fits = fit_surfaces(reference.tree(), queries, directions, kDefaultNeighbours);
    for (std::size_t k = 0; k < fits.size(); ++k) {
      if (!fits[k].covers_query()) continue;
      points.emplace_back(queries[k] + fits[k].height * directions[k]);
      normals.push_back(fits[k].normal);
      stiffness += (fits[k].normal * fits[k].normal.transpose()).cast<double>();
      from_noise += fits[k].tilt_variance() + 1e-6;
    }
    std::vector<float> sizes = gather(reference.columns.get(keys::kDisplacement), sample);
    for (float& size : sizes) size *= size;
    squared_displacement = median(sizes);
    lod95 = median(gather(reference.columns.get(keys::kLod95), sample));
  }
};

/// The root of the largest eigenvalue of the inverse: how much errors grow along the weakest direction.
double amplification(const Eigen::Matrix3d& stiffness) { return std::sqrt(stiffness.inverse().operatorNorm()); }

/// ICP of the translation alone, with a Cauchy loss.
Shift find_shift(const Surface& surface, const Epoch& current, double min_explained) {
  if (surface.points.size() < kFewestPoints ||
      !(std::pow(amplification(surface.stiffness), -2) > kClearlyStiffer * surface.from_noise))
    return {};

  Eigen::Vector3d shift = Eigen::Vector3d::Zero();
  constexpr int kMostIterations = 30;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    std::vector<Point> moved = surface.points;
    for (Point& point : moved) point += shift.cast<float>();
    const std::vector<SurfaceFit> fits = fit_surfaces(current.tree(), moved, surface.normals, kDefaultNeighbours);
    std::vector<float> squares(fits.size());
    std::ranges::transform(fits, squares.begin(), [](const SurfaceFit& fit) {
      return fit.covers_query() ? fit.height * fit.height : kUnknown;
    });
    const double typical = median(squares) + std::pow(current.resolution(), 2);

    Eigen::Matrix3d stiffness = Eigen::Matrix3d::Zero();
    Eigen::Vector3d pull = Eigen::Vector3d::Zero();
    for (std::size_t k = 0; k < fits.size(); ++k) {
      if (!fits[k].covers_query()) continue;
      const Eigen::Vector3d normal = surface.normals[k].cast<double>();
      const double weight = 1 / (1 + squares[k] / (12 * typical));
      stiffness += weight * normal * normal.transpose();
      pull += weight * fits[k].height * normal;
    }
    const Eigen::Vector3d step = stiffness.inverse() * pull;
    if (!step.allFinite()) return {};
    shift += step;
    if (step.norm() > 0.01 * current.scale().spacing) continue;
    if (typical > (1 - min_explained) * surface.squared_displacement) return {};
    // As if the errors of all points went one way, as far as the region's shape lets them pass for a shift.
    const double error = std::hypot(surface.lod95, kSigmasAt95 * kSigmaPerMad * std::sqrt(typical));
    const double lod95 = error * amplification(stiffness / stiffness.trace()) / std::sqrt(3.0);
    // A hollow on a slope can pass for a slide, and a small scar for its surface somewhere else.
    const bool credible = shift.norm() > 2 * lod95 && shift.norm() < MotionBasis::around(surface.points).radius;
    return credible ? Shift{shift, lod95} : Shift{};
  }
  return {};
}

}  // namespace

void RegionMotionStage::run(Survey& survey, Findings& /*findings*/) {
  survey.require_current();
  const std::span<const Index> region = survey.reference.columns.get(keys::kRegion);
  std::vector<std::vector<Index>> members(std::ranges::max(region));
  for (Index i = 0; i < region.size(); ++i) {
    if (region[i] != 0) members[region[i] - 1].push_back(i);
  }
  std::array<std::span<float>, 4> columns;
  for (std::size_t c = 0; const char* name : {"motion_x", "motion_y", "motion_z", "motion_lod95"}) {
    columns[c++] = survey.products.edit<Regions>().table.add<float>(name, members.size(), kUnknown);
  }
  const auto measure = [&](std::size_t r) {
    if (members[r].size() < kFewestPoints) return;
    const std::vector<Index> sample =
        gather<Index>(members[r], even_sample(static_cast<Index>(members[r].size()), kMostPoints));
    const Shift shift = find_shift(Surface(survey.reference, sample), survey.current, options.min_explained);
    for (int axis = 0; axis < 3; ++axis) columns[axis][r] = static_cast<float>(shift.vector[axis]);
    columns[3][r] = static_cast<float>(shift.lod95);
  };
  parallel_for(members.size(), measure, 1);
}

}  // namespace stillpoint
