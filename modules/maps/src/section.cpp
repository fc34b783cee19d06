#include "stillpoint/maps/section.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace stillpoint {
namespace {

/// More dots than this only fill a figure's file.
constexpr std::size_t kMostDots = 1500;

/// Adds the points of the subtree that lie in the slab.
void collect(const KdTree& tree, const KdTree::Node& node, const Cut& cut, double before,
             std::vector<SectionPoint>& found) {
  const Eigen::Vector3d left = cut.up.cross(cut.along);
  const KdTree::Box& box = tree.box(node);
  const Eigen::Vector3d centre = ((box.low + box.high) / 2).cast<double>() - cut.start;
  if (std::abs(left.dot(centre)) > cut.half_width + left.cwiseAbs().dot((box.high - box.low).cast<double>()) / 2)
    return;
  if (node.leaves > 1) {
    collect(tree, node.left(), cut, before, found);
    return collect(tree, node.right(), cut, before, found);
  }
  for (Index i = node.first_leaf * kLeafSize; i < std::min(tree.size(), (node.first_leaf + 1) * kLeafSize); ++i) {
    const Eigen::Vector3d place = tree.points()[i].cast<double>() - cut.start;
    const double along = cut.along.dot(place);
    const double height = cut.up.dot(place);
    if (std::abs(left.dot(place)) > cut.half_width || along < 0 || along >= cut.length || std::abs(height) > cut.reach)
      continue;
    found.push_back({i, before + along, cut.datum + height, left.dot(place)});
  }
}

std::vector<SectionPoint> thinned(std::span<const SectionPoint> points) {
  return gather(points, even_sample(static_cast<Index>(points.size()), kMostDots));
}

Chart::Series dots(std::string name, const Colour& colour, std::span<const SectionPoint> points) {
  Chart::Series series{std::move(name), Chart::Mark::kDots, {}, {}, {}, colour};
  for (const SectionPoint& point : thinned(points)) {
    series.x.push_back(point.chainage);
    series.y.push_back(point.height);
  }
  return series;
}

}  // namespace

Section::Section(const Survey& survey, std::span<const Cut> legs) {
  for (const Cut& leg : legs) {
    collect(survey.reference.tree(), survey.reference.tree().root(), leg, length, reference);
    if (survey.current.size() > 0) collect(survey.current.tree(), survey.current.tree().root(), leg, length, current);
    length += leg.length;
  }
  std::ranges::stable_sort(reference, {}, &SectionPoint::chainage);
  std::ranges::stable_sort(current, {}, &SectionPoint::chainage);
}

Chart Section::shape(const std::string& unit, const std::string& height_name) const {
  return {.x = {fmt::format("Distance along the section ({})", unit), {0, length}},
          .y = {fmt::format("{} ({})", height_name, unit)},
          .series = {dots("Reference scan", kBlue, reference), dots("Current scan", kOrange, current)},
          .states_exaggeration = true};
}

Chart Section::displacement(const Columns& change, const std::string& unit, const ShownUnit& shown) const {
  const std::span<const float> displacement = change.get(keys::kDisplacement);
  const std::span<const float> lod95 = change.get(keys::kLod95);
  Chart::Series band{"Level of detection", Chart::Mark::kBand, {}, {}, {}, from_hex(0x909090)};
  Chart::Series moved{"Displacement", Chart::Mark::kDots, {}, {}, {}, kVermilion};
  for (const SectionPoint& point : thinned(reference)) {
    moved.x.push_back(point.chainage);
    moved.y.push_back(shown.factor * displacement[point.point]);
    // Where the scan has a hole, the band must not bridge it.
    const bool hole = !band.x.empty() && point.chainage - band.x.back() > length / 20;
    band.x.push_back(point.chainage);
    band.y.push_back(hole ? kUnknown : shown.factor * lod95[point.point]);
    band.base.push_back(-band.y.back());
  }
  return {.x = {fmt::format("Distance along the section ({})", unit), {0, length}},
          .y = {fmt::format("Displacement ({})", shown.name), {0}},
          .series = {band, moved}};
}

}  // namespace stillpoint
