#include "figures.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace stillpoint {

Chart histogram(std::span<const float> values, std::span<const std::uint8_t> stable, bool on_stable_ground,
                double range, const ShownUnit& unit, const std::string& quantity) {
  constexpr int kBins = 61;
  using Counts = Eigen::Array<double, kBins, 1>;
  const Counts counts = parallel_sum(
      values.size(), Counts::Zero().eval(),
      [&](Counts& sum, std::size_t i) {
        if (std::isnan(values[i]) || (stable[i] != 0) != on_stable_ground) return;
        sum[static_cast<int>(std::clamp((values[i] / range + 1) / 2 * kBins, 0.0, kBins - 1.0))] += 1;
      },
      1 << 16);
  Chart::Series bars{on_stable_ground ? "Stable ground" : "Other ground",
                     Chart::Mark::kBand,
                     {},
                     {},
                     {},
                     on_stable_ground ? kGreen : kVermilion};
  for (int edge = 0; edge < 2 * kBins; ++edge) {
    const int bin = edge / 2;
    bars.x.push_back(unit.factor * range * (2.0 * (bin + edge % 2) / kBins - 1));
    bars.y.push_back(100 * counts[bin] / std::max(1.0, counts.sum()));
    bars.base.push_back(0);
  }
  return {.x = {fmt::format("{} ({})", quantity, unit.name)},
          .y = {"Share of the points (%)", {0}},
          .series = {bars},
          .width = 450,
          .height = 170};
}

Cut cut_through(const Epoch& reference, Index region, const MapSheet& sheet) {
  const std::span<const Index> numbers = reference.columns.get(keys::kRegion);
  const std::span<const float> displacement = reference.columns.get(keys::kDisplacement);
  const std::span<const Point> points = reference.points();
  const std::vector<Index> members = indices_where(reference.size(), [&](Index i) { return numbers[i] == region; });
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  double weight = 0;
  Point normal = Point::Zero();
  for (const Index i : members) {
    centre += displacement[i] * displacement[i] * points[i].cast<double>();
    weight += displacement[i] * displacement[i];
    if (!reference.normals[i].hasNaN()) normal += reference.normals[i];
  }
  const Index heart = std::ranges::min(
      members, {}, [&](Index i) { return (points[i].cast<double>() - centre / weight).squaredNorm(); });

  // The map's axes, tilted to the region unless that stands edge-on to the map.
  Eigen::Matrix3f axes = sheet.projection().axes_at(points[heart]);
  const bool is_tube = sheet.projection().kind() == Projection::Kind::kUnrolled;
  if (!is_tube && normal.norm() > 0.5F * static_cast<float>(members.size())) {
    axes = (Eigen::Quaternionf::FromTwoVectors(Point(axes.row(2)), normal) * axes.transpose()).transpose().eval();
  }
  Eigen::AlignedBox3f box;
  float peak = 0;
  for (const Index i : members) {
    box.extend(axes * (points[i] - points[heart]));
    peak = std::max(peak, std::abs(displacement[i]));
  }
  // Around a tube, a plane section would soon leave the surface.
  const bool along_tube_is_up = std::abs(axes(1, 2)) > 0.7F && sheet.projection().is_upright_tube();
  const int side = (is_tube ? along_tube_is_up : box.sizes().y() > 1.2F * box.sizes().x()) ? 1 : 0;
  const double spacing = sheet.spacings()[heart / kLeafSize];
  const double margin = std::max(0.25 * box.sizes()[side], 8 * spacing);
  const Eigen::Vector3d along = axes.row(side).cast<double>();
  const double length = box.sizes()[side] + 2 * margin;
  const double relief = is_tube ? 0 : std::max(-box.min().z(), box.max().z());
  return {points[heart].cast<double>() + (box.min()[side] - margin) * along,
          along,
          axes.row(2).cast<double>(),
          length,
          spacing,
          relief + 1.5 * peak + 0.1 * length};
}

std::vector<float> remaining_gaps(const Survey& survey, std::span<const float> spacings) {
  const Epoch& reference = survey.reference;
  const double spacing = std::max(reference.scale().spacing, survey.current.scale().spacing);
  const std::vector<Nearest> nearest =
      find_nearest(survey.current.tree(), reference.points(), static_cast<float>(30 * spacing));
  std::vector<float> gaps(reference.size(), kUnknown);
  parallel_for(gaps.size(), [&](std::size_t i) {
    if (nearest[i].index == kNoIndex) return;
    const Point step = survey.current.points()[nearest[i].index] - reference.points()[i];
    const float gap = step.dot(reference.normals[i]);
    const double aside = (step - gap * reference.normals[i]).norm();
    if (aside < 3 * std::max<double>(spacing, spacings[i / kLeafSize]) + std::abs(gap)) gaps[i] = gap;
  });
  return gaps;
}

}  // namespace stillpoint
