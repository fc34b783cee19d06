#include "stillpoint/change/region_motion.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>
#include <fmt/format.h>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/motion/motion.hpp"
#include "stillpoint/motion/vectors.hpp"

namespace stillpoint {
namespace {

constexpr std::array kTurnColumns{"turn_x", "turn_y", "turn_z"};

struct Turn {
  /// Along the axis, and as long as the angle in degrees.
  Eigen::Vector3d vector = Eigen::Vector3d::Constant(kUnknown);
  double lod95 = kUnknown;
};

/// The rotation that best takes the places to where their vectors end (Horn 1987). There is none if the vectors lie
/// farther from that rigid motion than their errors explain.
Turn turn_of(const MotionSums& sums) {
  const Matrix6d covariance = sums.products / sums.area;
  const Eigen::Matrix3d places = covariance.topLeftCorner<3, 3>();
  const Eigen::Matrix3d with_places = covariance.bottomLeftCorner<3, 3>();
  Eigen::Matrix4d ends_by_starts = Eigen::Matrix4d::Identity();
  ends_by_starts.topLeftCorner<3, 3>() = places + with_places;
  const Eigen::Matrix3d rotation = nearest_rigid(ends_by_starts).linear();
  const Eigen::Matrix3d gradient = rotation - Eigen::Matrix3d::Identity();
  const double squared_misfit = covariance.bottomRightCorner<3, 3>().trace() -
                                2 * gradient.cwiseProduct(with_places).sum() +
                                (gradient * places * gradient.transpose()).trace();
  const double lod95 = sums.lod95 / sums.area;
  if (!(squared_misfit < lod95 * lod95)) return {};
  // As if the errors all went one way round the axis that the places lie closest to.
  const Eigen::Vector3d spreads = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>().computeDirect(places).eigenvalues();
  const Eigen::AngleAxisd turn(rotation);
  return {turn.angle() / kRadiansPerDegree * turn.axis(),
          lod95 / std::sqrt(spreads[0] + spreads[1]) / kRadiansPerDegree};
}

MotionSums sum_of(const Survey& survey, const Vectors& vectors, std::span<const Index> points) {
  const Epoch& reference = survey.reference;
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::vector<float> areas = point_areas(reference.tree(), LeafProbes(points));
  return parallel_sum(points.size(), MotionSums{}, [&](MotionSums& sums, std::size_t k) {
    const Index i = points[k];
    MotionSums own{.area = areas[k],
                   .lod95 = areas[k] * vectors.lod95(i),
                   .squared_displacement = areas[k] * displacement[i] * displacement[i]};
    // From the file's own zero, which all tiles share.
    own.mean << survey.frame.step_to_local(reference.scan().points[reference.rows()[i]]), vectors[i].cast<double>();
    sums += own;
  });
}

}  // namespace

void MotionSums::operator+=(const MotionSums& other) {
  min_explained = std::fmax(min_explained, other.min_explained);
  if (!(other.area > 0)) return;
  const Twist step = other.mean - mean;
  const double share = other.area / (area + other.area);
  products += other.products + area * share * step * step.transpose();
  mean += share * step;
  area += other.area;
  lod95 += other.lod95;
  squared_displacement += other.squared_displacement;
}

void tabulate_motion(std::span<const RegionSums> regions, Columns& table) {
  const EditedVectors vectors(table, regions.size());
  const auto add = [&](const char* name) { return table.add<float>(name, regions.size(), kUnknown); };
  const std::span<float> length = add("motion_length");
  const std::span<float> bearing = add("motion_bearing");
  const std::span<float> plunge = add("motion_plunge");
  const std::array turn_parts{add(kTurnColumns[0]), add(kTurnColumns[1]), add(kTurnColumns[2])};
  const std::span<float> turn_lod95 = add("turn_lod95");
  for (std::size_t r = 0; r < regions.size(); ++r) {
    const MotionSums& sums = regions[r].motion;
    const bool is_explained =
        regions[r].has_slid() || sums.squared_displacement >= sums.min_explained * regions[r].squared_displacement;
    if (!(sums.area > 0) || !is_explained) continue;
    const Eigen::Vector3d shift = sums.mean.tail<3>();
    const double lod95 = sums.lod95 / sums.area;
    const Turn turn = turn_of(sums);
    if (shift.norm() < lod95 && !(turn.vector.norm() > turn.lod95)) continue;
    vectors.set(r, shift.cast<float>(), static_cast<float>(lod95));
    length[r] = static_cast<float>(shift.norm());
    bearing[r] = static_cast<float>(bearing_of(shift));
    plunge[r] = static_cast<float>(plunge_of(shift));
    for (int axis = 0; axis < 3; ++axis) turn_parts[axis][r] = static_cast<float>(turn.vector[axis]);
    turn_lod95[r] = static_cast<float>(turn.lod95);
  }
}

std::string sliding_in_words(const Columns& table, std::size_t row, double metres_per_unit) {
  const Vectors vectors(table);
  if (!vectors.is_known(row) || !table.contains(kSlidColumn) || table.get(kSlidColumn)[row] == 0) return "";
  const Eigen::Vector3d shift = vectors[row].cast<double>();
  std::string words = fmt::format("{} {}", readable_length(shift.norm() * metres_per_unit), direction_in_words(shift));
  Eigen::Vector3d turn;
  for (int axis = 0; axis < 3; ++axis) turn[axis] = table.find(kTurnColumns[axis])->number(row);
  if (!(turn.norm() > table.find("turn_lod95")->number(row))) return words;
  if (std::abs(turn.z()) > turn.head<2>().norm())
    return fmt::format("{}, turning {:.2g}° {}", words, turn.norm(), turn.z() > 0 ? "anticlockwise" : "clockwise");
  return fmt::format("{}, tilting {:.2g}° to the {}", words, turn.norm(),
                     compass_point(bearing_of(turn.cross(Eigen::Vector3d::UnitZ()))));
}

void RegionMotionStage::run(Survey& survey, Findings& findings) {
  const Epoch& reference = survey.reference;
  const std::span<const Index> region = reference.columns.get(keys::kRegion);
  const Index count = std::ranges::max(region);
  // A part must measure even without a region, for the figures that it shares with the others.
  const bool measures = !Vectors(reference.columns).exist() && (count > 0 || !reference.site.is_whole);
  const Columns own_field = measures ? measure_motion(survey, {}, {}, findings) : Columns();
  const Vectors vectors(measures ? own_field : reference.columns);

  const Roles roles(reference);
  std::vector<std::vector<Index>> members(count);
  for (const Index i : indices_where(
           region.size(), [&](Index j) { return region[j] != 0 && roles[j] != kHalo && vectors.is_known(j); }))
    members[region[i] - 1].push_back(i);
  Regions& regions = survey.products.edit<Regions>();
  if (regions.sums.size() < count) regions.sums = sums_of_numbered_regions(survey.reference);
  const auto measure = [&](std::size_t r) {
    // A slide's region also has the ground that it buried or bared.
    if (regions.sums[r].has_slid()) std::erase_if(members[r], [&](Index i) { return !vectors.is_moving(i); });
    MotionSums& sums = regions.sums[r].motion = members[r].empty() ? MotionSums{} : sum_of(survey, vectors, members[r]);
    sums.min_explained = options.min_explained;
  };
  parallel_for(members.size(), measure, 1);
  tabulate_motion(regions.sums, regions.table);
}

}  // namespace stillpoint
