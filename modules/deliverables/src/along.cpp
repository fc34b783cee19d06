#include "stillpoint/deliverables/along.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// The cosine of 60 degrees. A face that shows less of the direction has twice its errors along it, and any other
/// motion of that face would pass for twice as much.
constexpr float kLeastFacing = 0.5F;

bool is_vertical_word(const std::string& word) { return word == "up" || word == "down"; }

void restate_regions(Epoch& reference, Regions& regions) {
  const std::span<const Index> region = reference.columns.get(keys::kRegion);
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<const float> lod95 = reference.columns.get(keys::kLod95);
  const Roles roles(reference);
  const std::vector<Index> members =
      indices_where(region.size(), [&](Index i) { return region[i] != 0 && roles[i] != kHalo; });
  const std::vector<float> areas = point_areas(reference.tree(), LeafProbes(members));
  const NeighbourGraph& graph = reference.neighbours(kDefaultNeighbours);
  for (std::size_t k = 0; k < members.size(); ++k) {
    const Index i = members[k];
    if (std::isnan(displacement[i])) continue;
    RegionSums& sums = regions.sums[region[i] - 1];
    sums.area_along += areas[k];
    sums.displacement_along += areas[k] * displacement[i];
    sums.peak_along.offer(i, displacement, lod95[i], graph,
                          [&](Index j) { return (displacement[j] < 0) == (displacement[i] < 0); });
  }
  Columns table = tabulate_regions(regions.sums, reference.columns);
  for (Column& added : std::move(regions.table).release()) {
    if (!table.contains(added.name)) table.set(std::move(added));
  }
  regions.table = std::move(table);
}

}  // namespace

Eigen::Vector3d parse_direction(std::string_view text) {
  const std::string word = boost::to_lower_copy(std::string(text));
  if (is_vertical_word(word)) return {0, 0, word == "up" ? 1.0 : -1.0};
  for (int axis = 0; axis < 3; ++axis) {
    const std::string letter(1, "xyz"[axis]);
    if (word == letter || word == "+" + letter) return Eigen::Vector3d::Unit(axis);
    if (word == "-" + letter) return Eigen::Vector3d::Zero() - Eigen::Vector3d::Unit(axis);
  }
  const std::vector<std::string> parts = split_list(text);
  if (parts.size() != 3) throw InputError("'{}' is no direction. Give x, y, z, -z, up, down or X,Y,Z.", text);
  const Eigen::Vector3d direction(parse_number(parts[0]), parse_number(parts[1]), parse_number(parts[2]));
  if (direction.isZero(0)) throw InputError("the direction {} has no length", text);
  return direction.stableNormalized();
}

Point direction_in(const Frame& frame, std::string_view text) {
  const Eigen::Vector3d stated = parse_direction(text);
  if (is_vertical_word(boost::to_lower_copy(std::string(text)))) return stated.cast<float>();
  return (frame.turn_to_file().transpose() * stated).cast<float>();
}

Measurements::Measurements(std::span<const Point> normals, const Columns& map)
    : normals_(normals),
      displacement_(map.get(keys::kDisplacement)),
      lod95_(map.get(keys::kLod95)),
      normal_displacement_(map.contains(keys::kNormalDisplacement) ? map.get(keys::kNormalDisplacement)
                                                                   : displacement_),
      normal_lod95_(map.contains(keys::kNormalLod95) ? map.get(keys::kNormalLod95) : lod95_),
      systematic_(map.get_or_empty(keys::kSystematic)),
      status_(map.get(keys::kStatus)),
      vectors_(map) {}

Measurement Measurements::along_normal(Index point) const {
  if (std::isnan(normal_displacement_[point])) return {};
  const float lod95 = normal_lod95_[point];
  const float shared = systematic_.empty() ? 1 : static_cast<float>(kSigmasAt95) * systematic_[point] / lod95;
  return {normal_displacement_[point], lod95, std::fmin(shared, 1.0F)};
}

Measurement Measurements::stated(Index point) const {
  if (std::isnan(displacement_[point])) return {};
  // A vector is that of a whole cell, so its neighbours add nothing to it.
  const bool is_of_vector = vectors_.exist() && lod95_[point] == vectors_.lod95(point);
  return {displacement_[point], lod95_[point], is_of_vector ? 1 : std::fmin(along_normal(point).shared, 1.0F)};
}

Measurement Measurements::along(const Point& direction, Index point) const {
  const float facing = normals_[point].dot(direction);
  const Measurement across = along_normal(point);
  const Measurement of_face =
      std::abs(facing) >= kLeastFacing
          ? Measurement{across.displacement / facing, across.lod95 / std::abs(facing), across.shared}
          : Measurement();
  if (!vectors_.is_known(point)) return of_face;
  const Measurement of_vector{vectors_[point].dot(direction), vectors_.lod95(point), 1};
  const bool went_aside = status_[point] == kChanged && std::abs(of_vector.displacement - of_face.displacement) >
                                                            std::hypot(of_vector.lod95, of_face.lod95);
  return went_aside || std::isnan(of_face.displacement) ? of_vector : of_face;
}

Contract AlongStage::contract() const {
  parse_direction(options.direction);
  return {{"normals", keys::kDisplacement, keys::kLod95, keys::kStatus},
          {keys::kNormalDisplacement, keys::kNormalLod95},
          Reads{}};
}

void AlongStage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  Columns& columns = reference.columns;
  if (columns.contains(keys::kNormalDisplacement)) throw InputError("a result has only one direction");
  const Point direction = direction_in(survey.frame, options.direction);
  columns.set({keys::kNormalDisplacement, columns.find(keys::kDisplacement)->values});
  columns.set({keys::kNormalLod95, columns.find(keys::kLod95)->values});
  const Measurements measurements(reference.normals, columns);
  const std::span<float> displacement = columns.edit(keys::kDisplacement);
  const std::span<float> lod95 = columns.edit(keys::kLod95);
  const std::span<std::uint8_t> status = columns.edit(keys::kStatus);
  parallel_for(reference.size(), [&](Index i) {
    const Measurement measured = is_measured(status[i]) ? measurements.along(direction, i) : Measurement();
    displacement[i] = measured.displacement;
    lod95[i] = measured.lod95;
    // What has changed stays so, even if it cannot show this direction.
    if (status[i] == kUnchanged && std::isnan(measured.displacement)) status[i] = kUnobserved;
  });
  if (reference.site.is_whole && std::ranges::all_of(displacement, [](float value) { return std::isnan(value); }))
    throw InputError("all the surface lies along '{}', and so cannot show motion in that direction", options.direction);
  if (Regions& regions = survey.products.edit<Regions>(); regions.table.size() > 0) restate_regions(reference, regions);

  const Eigen::Vector3d in_file = survey.frame.turn_to_file() * direction.cast<double>();
  findings.record("direction", std::vector<double>(in_file.begin(), in_file.end()));
  findings.notes.push_back(fmt::format(
      "For displacements, positive is {}, wherever the scanner stood; only volumes go by the side. Where a face "
      "lies along that and cannot show it, a region's figures are at right angles to the face.",
      direction_in_words(direction.cast<double>())));
}

}  // namespace stillpoint
