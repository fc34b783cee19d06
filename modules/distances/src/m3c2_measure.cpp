#include "m3c2_measure.hpp"

#include <algorithm>

#include "change_columns.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/search/cylinders.hpp"

namespace stillpoint {
namespace {

/// At each core point, the normal of the most planar ball; of equals, the first. NaN if none spans a plane.
std::vector<Point> fit_normals(const Epoch& reference, std::span<const Point> cores, const M3c2Options& options) {
  std::vector<Point> normals(cores.size(), Point::Constant(kUnknown));
  std::vector<float> best(cores.size(), 0);
  for (const Length& radius : options.normal_radii()) {
    const Neighbourhood ball = Neighbourhood::within(radius.in(reference.scale()));
    for_each_shape(reference.tree(), cores, ball, [&](Index i, const Shape& shape) {
      const bool defines_normal = options.reject_lines ? shape.spans_plane() : shape.count >= 3;
      if (!defines_normal || shape.planarity() <= best[i]) return;
      best[i] = shape.planarity();
      normals[i] = shape.normal;
    });
  }
  return normals;
}

/// The normal of the reference point that is nearest to each core point.
std::vector<Point> existing_normals(const Epoch& reference, std::span<const Point> cores) {
  if (reference.normals.empty()) throw InputError("the reference has no normals. Run the stage 'normals' first.");
  if (cores.data() == reference.points().data()) return reference.normals;
  const std::vector<Nearest> nearest = find_nearest(reference.tree(), cores);
  std::vector<Point> normals(cores.size(), Point::Constant(kUnknown));
  parallel_for(cores.size(), [&](std::size_t i) {
    if (nearest[i].index != kNoIndex) normals[i] = reference.normals[nearest[i].index];
  });
  return normals;
}

std::vector<Point> oriented_normals(const Epoch& reference, std::span<const Point> cores, const M3c2Options& options) {
  const std::vector<Point> existing =
      options.needs_reference_normals() ? existing_normals(reference, cores) : std::vector<Point>();
  std::vector<Point> normals =
      options.normals == M3c2Options::Normals::kFit ? fit_normals(reference, cores, options) : existing;
  parallel_for(cores.size(), [&](std::size_t i) {
    const bool up = options.orientation == M3c2Options::Orientation::kUp;
    const float agreement = up ? normals[i].z() : normals[i].dot(existing[i]);
    // A distance whose sign is unknown is no measurement.
    normals[i] *= std::isnan(agreement) ? kUnknown : (agreement < 0 ? -1.0F : 1.0F);
  });
  return normals;
}

Columns measure(const Survey& survey, std::span<const Point> cores, const M3c2Options& options,
                double registration_error) {
  const Epoch& reference = survey.reference;
  const std::vector<Point> normals = oriented_normals(reference, cores, options);
  const Cylinder cylinder{static_cast<float>(options.cylinder_radius.in(reference.scale())),
                          static_cast<float>(options.half_length.in(reference.scale()))};
  const std::array projections{project_cylinders(reference.tree(), cores, normals, cylinder),
                               project_cylinders(survey.current.tree(), cores, normals, cylinder)};

  Columns columns;
  const ChangeColumns change(columns, cores.size(), survey.tolerance);
  const auto add = [&](const char* name) { return columns.add<float>(name, cores.size(), kUnknown); };
  const std::array deviations{add(kDeviationColumns[0]), add(kDeviationColumns[1])};
  const std::array counts{add(kCountColumns[0]), add(kCountColumns[1])};
  const Index lost_to_mean = options.divisor == M3c2Options::Divisor::kCountLessOne ? 1 : 0;
  const Index fewest = std::max<Index>(options.min_points, lost_to_mean + 1);
  parallel_for(cores.size(), [&](std::size_t i) {
    if (normals[i].hasNaN()) return change.set_unmeasured(i, kSparse);
    float squared_error = 0;
    for (std::size_t epoch = 0; epoch < 2; ++epoch) {
      const CylinderContent& found = projections[epoch][i];
      counts[epoch][i] = static_cast<float>(found.count);
      if (found.count <= lost_to_mean) continue;
      const float variance = found.squares / static_cast<float>(found.count - lost_to_mean);
      deviations[epoch][i] = std::sqrt(variance);
      squared_error += variance / counts[epoch][i];
    }
    const CylinderContent& before = projections[0][i];
    const CylinderContent& after = projections[1][i];
    if (after.count == 0) return change.set_unmeasured(i, kUnobserved);
    if (std::min(before.count, after.count) < fewest) return change.set_unmeasured(i, kSparse);
    const float error = std::max(std::sqrt(squared_error), reference.resolution());
    change.set(i, after.mean - before.mean, kSigmasAt95 * (error + registration_error));
  });
  return columns;
}

/// Measured at reference points, so that it does not depend on the choice of core points.
double measure_registration_error(const Survey& survey, const M3c2Options& options, Findings& findings) {
  constexpr std::size_t kEnough = 50000;
  const std::vector<Index> stable = stable_points(survey.reference.columns);
  // Whole batches of neighbours are much quicker to measure than scattered points.
  const std::size_t stride = 1 + stable.size() / kEnough;
  const std::vector<Index> sample = indices_where(stable.size(), [&](Index i) { return i / kLeafSize % stride == 0; });
  const std::vector<Point> cores = gather(survey.reference.points(), gather<Index>(stable, sample));
  const double deviation = robust_spread(measure(survey, cores, options, 0).get(keys::kDisplacement)).sigma;
  if (!std::isnan(deviation)) return deviation;
  findings.notes.emplace_back(
      "No stable ground was measured, so the level of detection assumes a registration error of 0. Set "
      "'registration_error' if you know it.");
  return 0;
}

}  // namespace

Columns measure_m3c2(const Survey& survey, std::span<const Point> cores, const M3c2Options& options,
                     Findings& findings) {
  survey.require_current();
  const Scale scale = survey.reference.scale();
  const double registration_error = options.registration_error
                                        ? options.registration_error->in(scale)
                                        : survey.reference.site_wide("registration_error", [&] {
                                            return measure_registration_error(survey, options, findings);
                                          });
  if (options.normals == M3c2Options::Normals::kFit) {
    std::vector<double> radii;
    for (const Length& radius : options.normal_radii()) radii.push_back(radius.in(scale));
    findings.record("normal_radius", radii);
  }
  findings.record("cylinder_radius", options.cylinder_radius.in(scale));
  findings.record("half_length", options.half_length.in(scale));
  findings.record("registration_error", registration_error);
  findings.record("core_points", static_cast<double>(cores.size()));
  if (options.orientation == M3c2Options::Orientation::kUp) {
    findings.record("orientation", "upwards");
    findings.notes.emplace_back("M3C2's distances are positive upwards. On vertical faces their sign is undefined.");
  }
  return measure(survey, cores, options, registration_error);
}

}  // namespace stillpoint
