#include "figures.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>
#include <fmt/format.h>

#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

/// The direction of a section among the points, whose coordinates are in the plane of a map.
Eigen::Vector2f direction_of_section(std::span<const Point> places, bool is_face) {
  Eigen::Vector2f mean = Eigen::Vector2f::Zero();
  Eigen::Matrix2f scatter = Eigen::Matrix2f::Zero();
  for (const Point& place : places) mean += place.head<2>() / places.size();
  for (const Point& place : places) scatter += (place.head<2>() - mean) * (place.head<2>() - mean).transpose();
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix2f> spread(scatter);
  const float elongation = std::sqrt(spread.eigenvalues()[1] / spread.eigenvalues()[0]);
  // Engineers cut a wall or a slope from its foot to its top, unless the region is a mere band along it.
  if (is_face && !(elongation > 5)) return Eigen::Vector2f::UnitY();
  if (!(elongation > 1.2F)) return Eigen::Vector2f::UnitX();
  const Eigen::Vector2f longest = spread.eigenvectors().col(1);
  return longest.sum() < 0 ? Eigen::Vector2f(-longest) : longest;
}

/// The point nearest to where the region's displacement is concentrated.
Index heart_of(const Epoch& reference, std::span<const Index> members, std::span<const float> across) {
  const std::span<const Point> points = reference.points();
  Eigen::Vector3d centre = Eigen::Vector3d::Zero();
  double weight = 0;
  for (const Index i : members) {
    const double squared = std::fmax(across[i] * across[i], reference.resolution() * reference.resolution());
    centre += squared * points[i].cast<double>();
    weight += squared;
  }
  return std::ranges::min(members, {},
                          [&](Index i) { return (points[i].cast<double>() - centre / weight).squaredNorm(); });
}

/// A plane would soon leave a tube that bends, so this follows the row or column of its map that runs along its axis.
std::vector<SectionPoint> along_tube(const Epoch& reference, Index heart, const MapSheet& sheet) {
  const Grid& grid = sheet.grid();
  const int axis = sheet.projection().is_upright_tube() ? 1 : 0;
  const Eigen::Array2i cells(grid.width, grid.height);
  Eigen::Array2i cell =
      grid.place(sheet.projection()(reference.points()[heart]).head<2>()).array().cast<int>().max(0).min(cells - 1);
  std::vector<SectionPoint> found;
  for (cell[axis] = 0; cell[axis] < cells[axis]; ++cell[axis]) {
    const Index point = sheet.shown()[static_cast<std::size_t>(cell.y()) * grid.width + cell.x()];
    if (point == kNoIndex) continue;
    const Eigen::Vector3d on_map = sheet.projection()(reference.points()[point]);
    found.push_back({point, sheet.view().rulers[axis](on_map[axis]), on_map.z(), 0});
  }
  std::ranges::stable_sort(found, {}, &SectionPoint::chainage);
  return found;
}

Cut cut_through(const Epoch& reference, const Change& change, std::span<const Index> members, Index heart,
                const MapSheet& sheet) {
  const std::span<const Point> points = reference.points();
  // The map's axes, tilted to the region. An underside is not turned over, so that down stays down.
  const Projection& projection = sheet.projection();
  Eigen::Matrix3f axes = projection.axes_at(points[heart]);
  if (change.normal.norm() > 0.5F) {
    const Point towards = axes.row(2);
    const Point normal = change.normal.dot(towards) < 0 ? Point(-change.normal) : change.normal;
    axes = (Eigen::Quaternionf::FromTwoVectors(towards, normal) * axes.transpose()).transpose().eval();
  }
  std::vector<Point> places = gather(points, members);
  for (Point& place : places) place = axes * (place - points[heart]);
  const Eigen::Vector2f direction = direction_of_section(places, projection.kind() == Projection::Kind::kElevation);
  Eigen::AlignedBox2f box;
  for (const Point& place : places) box.extend(Eigen::Vector2f(direction.dot(place.head<2>()), place.z()));
  const double spacing = sheet.spacings()[heart / kLeafSize];
  const double margin = std::max(0.25 * box.sizes().x(), 8 * spacing);
  const Eigen::Vector3d along = (axes.topRows<2>().transpose() * direction).cast<double>();
  const double length = box.sizes().x() + 2 * margin;
  const double relief = std::max(-box.min().y(), box.max().y());
  return {points[heart].cast<double>() + (box.min().x() - margin) * along,
          along,
          axes.row(2).cast<double>(),
          length,
          spacing,
          relief + std::abs(change.peak) / reference.scale().metres_per_unit + 0.03 * length};
}

}  // namespace

Chart histogram(const Epoch& reference, bool on_stable_ground, double range, const std::string& quantity) {
  const std::span<const float> values = reference.columns.get(keys::kDisplacement);
  const std::span<const std::uint8_t> stable = reference.columns.get(keys::kStable);
  const ShownUnit unit = ShownUnit::suiting(range, reference.scale().metres_per_unit);
  constexpr int kBins = 61;
  using Counts = Eigen::Array<double, kBins, 1>;
  const Counts counts = parallel_sum(
      values.size(), Counts::Zero().eval(),
      [&](Counts& sum, std::size_t i) {
        if (std::isnan(values[i]) || (stable[i] != 0) != on_stable_ground) return;
        sum[static_cast<int>(std::clamp((values[i] / range + 1) / 2 * kBins, 0.0, kBins - 1.0))] += 1;
      },
      1 << 16);
  Chart::Series bars{"", Chart::Mark::kBand, {}, {}, {}, on_stable_ground ? kGreen : kVermilion};
  for (int edge = 0; edge < 2 * kBins; ++edge) {
    const int bin = edge / 2;
    bars.x.push_back(unit.factor * range * (2.0 * (bin + edge % 2) / kBins - 1));
    bars.y.push_back(100 * counts[bin] / std::max(1.0, counts.sum()));
    bars.base.push_back(0);
  }
  return {.x = {fmt::format("{} ({})", quantity, unit.name)},
          .y = {"Share of the points (%)", {0}},
          .series = {bars},
          .height = 120};
}

std::string residual_histogram(const Epoch& reference, const std::string& quantity) {
  const std::span<const float> residuals = reference.columns.get(keys::kDisplacement);
  const std::span<const std::uint8_t> stable = reference.columns.get(keys::kStable);
  const RobustSpread spread =
      robust_spread(sample_of(stable.size(), [&](std::size_t i) { return stable[i] != 0 ? residuals[i] : kUnknown; }));
  if (std::isnan(spread.sigma)) return "";
  const double metres = reference.scale().metres_per_unit;
  Chart chart = histogram(
      reference, true, std::max<double>(std::abs(spread.median) + 5 * spread.sigma, reference.resolution()), quantity);
  chart.series.front().name = fmt::format("Median {}, deviation {}", readable_length(spread.median * metres),
                                          readable_length(spread.sigma * metres));
  return charts_for_page({&chart, 1});
}

RegionSection::RegionSection(const Survey& survey, const Change& change, const MapSheet& sheet, double range) {
  const Epoch& reference = survey.reference;
  // Displacements along a chosen direction do not say where the surface now is.
  constexpr ColumnKey<float> kAlongNormal{"normal_displacement"};
  const std::span<const float> across =
      reference.columns.get(reference.columns.contains(kAlongNormal) ? kAlongNormal : keys::kDisplacement);
  const std::vector<Index> members = gather<Index>(change.points, even_sample(change.points.size(), 5000));
  const Index heart = heart_of(reference, members, across);
  const double metres = survey.frame.metres_per_unit;
  const bool is_tube = sheet.projection().kind() == Projection::Kind::kUnrolled;
  std::vector<Cut> cuts;
  if (!is_tube) cuts.push_back(cut_through(reference, change, members, heart, sheet));
  Section section(survey, cuts);
  if (is_tube) section.reference = along_tube(reference, heart, sheet);
  if (section.reference.empty()) section.reference.push_back({heart, 0, 0, 0});
  start = reference.points()[section.reference.front().point];
  end = reference.points()[section.reference.back().point];
  const double first = section.reference.front().chainage;
  section.length = section.reference.back().chainage - first;

  // A result does not hold the later scan, but how far its surface lies from each point.
  section.current.clear();
  for (SectionPoint& point : section.reference) {
    Eigen::Vector2d normal(0, 1);
    if (!is_tube && !reference.normals.empty()) {
      const Eigen::Vector3d in_space = reference.normals[point.point].cast<double>();
      normal = {in_space.dot(cuts[0].along), in_space.dot(cuts[0].up)};
    }
    if (!is_tube) point.chainage -= first;
    const Eigen::Vector2d step = across[point.point] * normal;
    section.current.push_back({point.point, point.chainage + step.x(), point.height + step.y(), point.offset});
  }
  const ShownUnit unit = ShownUnit::suiting(std::fmax(range, std::abs(change.peak) / metres), metres);
  charts = {section.shape(unit_name(metres), "Shape of the surface"),
            section.displacement(reference.columns, unit_name(metres), unit)};
  charts[0].series[0].name = "Before";
  charts[0].series[1].name = "After";
  for (Chart& chart : charts) {
    chart.height = 100;
    chart.x.including = {section.reference.front().chainage, section.reference.back().chainage};
    if (is_tube)
      chart.x.label = fmt::format("{} ({})", sheet.view().rulers[sheet.projection().is_upright_tube() ? 1 : 0].name,
                                  unit_name(metres));
  }

  // At an edge the level of detection shoots up, and would flatten all else.
  Chart::Series& band = charts[1].series.front();
  const double most =
      std::fmax(unit.factor * std::abs(change.peak) / metres, 3 * median({band.y.begin(), band.y.end()}));
  for (std::size_t k = 0; k < band.y.size(); ++k) {
    if (band.y[k] > most) band.base[k] = -(band.y[k] = most);
  }
  constexpr double kVisibleShare = 0.04;
  const auto [lowest, highest] = std::ranges::minmax(section.reference, {}, &SectionPoint::height);
  if (std::abs(change.peak) / metres < kVisibleShare * (highest.height - lowest.height)) charts.erase(charts.begin());
}

}  // namespace stillpoint
