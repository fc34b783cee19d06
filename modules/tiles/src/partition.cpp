#include "partition.hpp"

#include <algorithm>
#include <numeric>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kMostDotsInCell = 128;
/// In spacings. Normals, fits, smoothing and seeds, one upon the other, reach about 25, and the rest is for a surface
/// that has moved out of the tile. It is the same for both scans, or ground that only one has there would look new.
constexpr double kHaloWidth = 48;
constexpr double kMosaicSwatches = 256;
constexpr double kSmallestSwatch = 3000;

template <class Dots>
Eigen::AlignedBox3d bulk_of_dots(const Dots& dots, double share) {
  return bulk_of<3>(dots.size(), [&](std::size_t i) { return dots[i].place; }, share, 1024);
}

}  // namespace

double Partition::halo(double spacing) const {
  return kHaloWidth * std::max(spacing, limits_.least_spacing) + limits_.reach;
}

double Partition::points_of(const auto& dots) const {
  double points = 0;
  for (const auto& dot : dots) points += weights_[std::invoke(&Dot::scan, dot)];
  return points;
}

Partition::Partition(const PerScan<Sample>& samples, std::span<const Eigen::Vector3d> wanted, double mosaic_points)
    : weights_{samples[0].weight, samples[1].weight} {
  for (int scan = 0; scan < 2; ++scan) {
    for (const Eigen::Vector3d& place : samples[scan].places) dots_.push_back({place, scan});
  }
  halve(dots_);
  choose_mosaic(wanted, mosaic_points);
}

void Partition::cut_tiles(const Limits& limits) {
  limits_ = limits;
  std::vector<const Dot*> all(dots_.size());
  std::iota(all.begin(), all.end(), dots_.data());
  choose_tiles(0, dots_, all);
  dots_ = std::vector<Dot>();
}

void Partition::halve(std::span<Dot> dots) {
  const std::size_t node = nodes_.size();
  nodes_.emplace_back();
  Eigen::Vector3d sides = bulk_of_dots(dots, 0.1).sizes() / 0.8;
  if (dots.size() > kMostDotsInCell) {
    int axis = 0;
    sides.maxCoeff(&axis);
    const auto along = [axis](const Dot& dot) { return dot.place[axis]; };
    std::ranges::nth_element(dots, dots.begin() + std::ssize(dots) / 2, {}, along);
    const double cut = along(dots[dots.size() / 2]);
    const std::size_t upper = std::ranges::partition(dots, [&](double x) { return x < cut; }, along).size();
    if (upper < dots.size()) {
      halve(dots.first(dots.size() - upper));
      nodes_[node] = {cut, axis, static_cast<Index>(nodes_.size())};
      return halve(dots.last(upper));
    }
  }
  // The sparser scan decides, unless the cell only grazes its outline.
  const auto of_current = static_cast<double>(std::ranges::count(dots, 1, &Dot::scan));
  const double first = (static_cast<double>(dots.size()) - of_current) * weights_[0];
  const double second = of_current * weights_[1];
  const double points =
      std::min(first, second) > 0 ? std::max(std::min(first, second), (first + second) / 16) : first + second;
  std::ranges::sort(sides);
  const double spacing = std::sqrt(sides[2] * std::hypot(sides[1], sides[0]) / points);
  nodes_[node].spacing = static_cast<float>(spacing);
  for (Dot& dot : dots) dot.spacing = spacing;
}

void Partition::choose_tiles(Index node, std::span<const Dot> own, const std::vector<const Dot*>& with_halo) {
  Node& at = nodes_[node];
  const Eigen::AlignedBox3d bulk = bulk_of_dots(own, 0.01);
  const bool fits = points_of(with_halo) <= limits_.tile_points;
  if (fits && (at.upper == 0 || bulk.sizes().maxCoeff() <= limits_.tile_extent)) {
    at.tile = static_cast<Index>(centres_.size());
    centres_.emplace_back(bulk.center());
    return;
  }
  if (at.upper == 0) {
    throw InputError(
        "even the smallest tile would hold {:.0f} points with its halo, and there is room for {:.0f}. Double "
        "--memory, or shorten the pipeline's longest length.",
        points_of(with_halo), limits_.tile_points);
  }
  const std::size_t lower = std::ranges::count_if(own, [&](const Dot& dot) { return dot.place[at.axis] < at.cut; });
  for (const double side : {-1, 1}) {
    std::vector<const Dot*> near;
    std::ranges::copy_if(with_halo, std::back_inserter(near),
                         [&](const Dot* dot) { return side * (at.cut - dot->place[at.axis]) <= halo(dot->spacing); });
    choose_tiles(side < 0 ? node + 1 : at.upper, side < 0 ? own.first(lower) : own.subspan(lower), near);
  }
}

void Partition::choose_mosaic(std::span<const Eigen::Vector3d> wanted, double mosaic_points) {
  std::vector<PerScan<double>> points(nodes_.size());
  std::vector<bool> is_wanted(nodes_.size());
  const auto on_way_to = [&](const Eigen::Vector3d& place, const auto& visit) {
    for (Index node = 0; visit(node), nodes_[node].upper != 0;) node = child(node, place);
  };
  for (const Dot& dot : dots_) on_way_to(dot.place, [&](Index node) { points[node][dot.scan] += weights_[dot.scan]; });
  for (const Eigen::Vector3d& place : wanted) on_way_to(place, [&](Index node) { is_wanted[node] = true; });

  const double swatch_points = std::max(mosaic_points / kMosaicSwatches, kSmallestSwatch);
  PerScan<std::vector<Index>> swatches;  // Without the current scan, and with it.
  double largest = 1;
  for (std::vector<Index> open{0}; !open.empty();) {
    const Index node = open.back();
    open.pop_back();
    const double both = points[node][0] + points[node][1];
    if (nodes_[node].upper != 0 && both > swatch_points) {
      open.insert(open.end(), {nodes_[node].upper, node + 1});
    } else if (is_wanted[node]) {
      swatches[points[node][1] > 0 ? 1 : 0].push_back(node);
      largest = std::max(largest, both);
    }
  }
  const std::vector<Index>& eligible = swatches[swatches[1].empty() ? 0 : 1];
  const std::size_t count = std::min(eligible.size(), static_cast<std::size_t>(std::ceil(mosaic_points / largest)));
  // One from each stretch of neighbours, at random: every so many would lie at the same corner of their boxes.
  Random random(0);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t first = k * eligible.size() / count;
    nodes_[eligible[first + random.below((k + 1) * eligible.size() / count - first)]].in_mosaic = true;
  }
}

bool Partition::is_in_mosaic(const Eigen::Vector3d& place) const {
  Index node = 0;
  while (!nodes_[node].in_mosaic && nodes_[node].upper != 0) node = child(node, place);
  return nodes_[node].in_mosaic;
}

void Partition::enter(const Eigen::Vector3d& place, Index row, std::vector<Entry>& entries) const {
  Entry home{kNoIndex, row, kInner};
  double to_seam = HUGE_VAL;
  Index node = 0;
  for (;; node = child(node, place)) {
    const Node& at = nodes_[node];
    if (at.in_mosaic) entries.push_back({mosaic(), row, kInner});
    if (at.tile != kNoIndex) home.tile = at.tile;
    if (at.upper == 0) break;
    if (home.tile == kNoIndex) to_seam = std::min(to_seam, std::abs(place[at.axis] - at.cut));
  }
  if (const double width = halo(nodes_[node].spacing); to_seam <= width) {
    enter_halos(0, place, width, home, entries);
    home.role = kShared;
  }
  entries.push_back(home);
}

void Partition::enter_halos(Index node, const Eigen::Vector3d& place, double width, Entry home,
                            std::vector<Entry>& entries) const {
  const Node& at = nodes_[node];
  if (at.tile != kNoIndex) {
    if (at.tile != home.tile) entries.push_back({at.tile, home.row, kHalo});
    return;
  }
  if (place[at.axis] - width <= at.cut) enter_halos(node + 1, place, width, home, entries);
  if (place[at.axis] + width >= at.cut) enter_halos(at.upper, place, width, home, entries);
}

}  // namespace stillpoint
