// A scanner steps evenly in angle. So of three points that follow each other in its raster, the middle one lies midway
// between the others as the scanner sees them, and whatever relief and noise take it from their midpoint lies along
// the beam. That gives a beam's direction wherever the raster is intact, and the station is where the beams meet.

#include "stillpoint/geometry/station.hpp"

#include <algorithm>
#include <utility>

#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sides;

using Eigen::Matrix3d;
using Eigen::Vector3d;

// Angles between lines are given by their sines.

/// A point of a square raster, and the eight around it.
constexpr int kRasterCell = 9;
/// In a square raster, no place is farther than this many steps from the nearest beam.
constexpr double kCorner = 0.7;

double sine_between(const Vector3d& a, const Vector3d& b) { return a.cross(b).norm() / (a.norm() * b.norm()); }

template <class Item, class Value>
double median_of(const std::vector<Item>& items, const Value& value) {
  return median(sample_of(items.size(), [&](std::size_t k) { return value(items[k]); }));
}

Vector3d main_axis(const Matrix3d& scatter) {
  return Eigen::SelfAdjointEigenSolver<Matrix3d>().computeDirect(scatter).eigenvectors().col(2);
}

/// The line that most of the unit vectors lie along, with either sign.
Vector3d common_axis(const std::vector<Vector3d>& directions) {
  Vector3d axis = Vector3d::Zero();
  for (int round = 0; round < 6; ++round) {
    Matrix3d scatter = Matrix3d::Zero();
    for (const Vector3d& direction : directions) {
      const double off = 1 - std::pow(direction.dot(axis), 2) + kBendScatter * kBendScatter / 4;
      scatter += direction * direction.transpose() / (off * off);
    }
    axis = main_axis(scatter);
  }
  return axis;
}

/// What the raster shows at one place.
struct Beam {
  Vector3d place;
  /// With either sign.
  Vector3d direction;
  Vector3d normal;
  /// Across the beam: the raster's shorter step, and the usual distance from a point to the nearest.
  double step = 0;
  double gap = 0;

  [[nodiscard]] double miss(const Vector3d& station) const { return sine_between(direction, station - place); }
};

/// Adds the bend and the step of each pair of neighbours that lie about opposite each other, as seen from a point.
void add_bends(const std::vector<Vector3d>& offsets, double resolution, std::vector<Vector3d>& bends,
               std::vector<Vector3d>& steps) {
  std::vector<std::size_t> opposite;
  for (const Vector3d& offset : offsets) {
    const auto gap = [&](const Vector3d& other) { return (offset + other).squaredNorm(); };
    opposite.push_back(std::ranges::min_element(offsets, {}, gap) - offsets.begin());
  }
  for (std::size_t j = 0; j < offsets.size(); ++j) {
    const std::size_t k = opposite[j];
    if (k <= j || opposite[k] != j) continue;
    const Vector3d bend = offsets[j] + offsets[k];
    const Vector3d step = (offsets[j] - offsets[k]) / 2;
    // A bend as long as a step may be a wrong neighbour, and one along the step is only uneven stepping.
    if (bend.norm() < resolution || bend.norm() > step.norm() / 2 || sine_between(bend, step) < kBendScatter) continue;
    bends.push_back(bend.normalized());
    steps.push_back(step);
  }
}

/// The beam that the points of one leaf show, if most of their bends agree.
std::optional<Beam> beam_at(const Epoch& epoch, Index leaf, BatchSearch& search) {
  const std::span<const Point> points = batch_of(epoch.points(), leaf);
  search.find(points, Neighbourhood::nearest(kRasterCell));
  const NeighbourBatch batch{0, static_cast<Index>(points.size()), search.links(Neighbourhood::nearest(kRasterCell))};
  Beam beam{Vector3d::Zero()};
  std::vector<Vector3d> bends;
  std::vector<Vector3d> steps;
  std::vector<std::vector<Vector3d>> around(batch.queries);
  Matrix3d spread = Matrix3d::Zero();
  for (Index lane = 0; lane < batch.queries; ++lane) {
    beam.place += points[lane].cast<double>() / batch.queries;
    std::vector<Vector3d>& offsets = around[lane];
    offsets.reserve(kRasterCell);
    batch.for_each(lane, [&](Index j) {
      if (epoch.points()[j] != points[lane]) offsets.emplace_back((epoch.points()[j] - points[lane]).cast<double>());
    });
    for (const Vector3d& offset : offsets) spread += offset * offset.transpose();
    add_bends(offsets, epoch.resolution(), bends, steps);
  }
  if (bends.size() < kFewestLines) return {};
  beam.direction = common_axis(bends);
  beam.normal = main_axis(-spread);
  const auto off_axis = [&](const Vector3d& bend) { return sine_between(bend, beam.direction); };
  if (median_of(bends, off_axis) > kBendScatter) return {};

  const auto across = [&](const Vector3d& offset) { return offset.cross(beam.direction).norm(); };
  const auto shortest = [&](const std::vector<Vector3d>& offsets) {
    return across(std::ranges::min(offsets, {}, across));
  };
  beam.step = shortest(steps);
  beam.gap = median_of(around, shortest);
  return beam;
}

std::vector<Beam> beams_at(const Epoch& epoch, std::span<const Index> leaves) {
  std::vector<std::vector<Beam>> found(leaves.size());
  parallel_blocks(leaves.size(), kBatchesPerTask, [&](std::size_t begin, std::size_t end) {
    BatchSearch search(epoch.tree());
    for (std::size_t k = begin; k < end; ++k) {
      if (std::optional<Beam> beam = beam_at(epoch, leaves[k], search)) found[begin].push_back(std::move(*beam));
    }
  });
  return concatenated(std::move(found));
}

/// The place with the least weighted sum of squared distances to some lines.
struct Crossing {
  Matrix3d normal_matrix = Matrix3d::Zero();
  Vector3d pull = Vector3d::Zero();

  void add(const Beam& beam, double weight) {
    const Matrix3d across = weight * (Matrix3d::Identity() - beam.direction * beam.direction.transpose());
    normal_matrix += across;
    pull += across * beam.place;
  }
  /// Not finite if the lines are parallel.
  [[nodiscard]] Vector3d place() const { return normal_matrix.inverse() * pull; }
};

/// Where most of the beams meet.
Vector3d meeting_place(const std::vector<Beam>& beams) {
  // Beams that are far apart in tree order are so in space, and cross at a good angle.
  constexpr std::size_t kPairsTried = 48;
  Vector3d best = Vector3d::Constant(kUnknown);
  double least = HUGE_VAL;
  for (const Index k : even_sample(beams.size(), kPairsTried)) {
    Crossing pair;
    pair.add(beams[k], 1);
    pair.add(beams[(k + beams.size() / 3) % beams.size()], 1);
    const Vector3d place = pair.place();
    double misses = 0;
    for (const Beam& beam : beams) misses += std::min(beam.miss(place), kBeamMiss);
    if (misses < least) least = misses, best = place;
  }
  for (int round = 0; round < 8 && best.allFinite(); ++round) {
    const double usual =
        std::clamp(median_of(beams, [&](const Beam& beam) { return beam.miss(best); }), 1e-6, kBeamMiss);
    Crossing all;
    for (const Beam& beam : beams)
      all.add(beam,
              1 / (std::pow(1 + std::pow(beam.miss(best) / (2 * usual), 2), 2) * (best - beam.place).squaredNorm()));
    best = all.place();
  }
  return best;
}

/// A grid bends too: an elevation model's along the vertical, and a meshed body's along its normals. A station must
/// explain the bends several times better than either, and by a degree.
bool beats_a_grid(const std::vector<Beam>& beams, const Vector3d& station) {
  std::vector<Vector3d> directions(beams.size());
  std::ranges::transform(beams, directions.begin(), &Beam::direction);
  const Vector3d axis = common_axis(directions);
  const double parallel = median_of(beams, [&](const Beam& beam) { return sine_between(beam.direction, axis); });
  const double normal = median_of(beams, [](const Beam& beam) { return sine_between(beam.direction, beam.normal); });
  return std::min(parallel, normal) >
         3 * median_of(beams, [&](const Beam& beam) { return beam.miss(station); }) + kRadiansPerDegree;
}

/// The line of sight from the station to a point, as a narrow cone.
struct Sight {
  const KdTree& tree;
  Vector3d station;
  Vector3d direction;
  double length;
  double width;

  [[nodiscard]] bool touches(const Vector3d& centre, double radius) const {
    const double along = (centre - station).dot(direction);
    return along - radius < length && (centre - station).cross(direction).norm() < radius + width * (along + radius);
  }

  [[nodiscard]] bool is_blocked(const KdTree::Node& node) const {
    const KdTree::Box& box = tree.box(node);
    if (!touches((box.low + box.high).cast<double>() / 2, (box.high - box.low).norm() / 2)) return false;
    if (node.leaves > 1) return is_blocked(node.left()) || is_blocked(node.right());
    return std::ranges::any_of(batch_of(tree.points(), node.first_leaf),
                               [&](const Point& point) { return touches(point.cast<double>(), 0); });
  }
};

/// One station leaves one point in each cell of its raster. This is the share of the leaves whose first point has
/// another well before it in its cell, as points from elsewhere have, whether or not they have a raster of their own.
double hidden_share(const Epoch& epoch, std::span<const Index> leaves, const std::vector<Beam>& beams,
                    const Vector3d& station) {
  constexpr double kWellBefore = 0.9;  // Of the range. Noise, and a beam's several echoes in a bush, stay behind it.
  const double step = median_of(beams, [&](const Beam& beam) { return beam.step / (beam.place - station).norm(); });
  const auto add = [&](double& hidden, std::size_t k) {
    const Vector3d ray = epoch.tree().leaf(leaves[k])->cast<double>() - station;
    const Sight sight{epoch.tree(), station, ray.normalized(), kWellBefore * ray.norm(), kCorner * step};
    hidden += sight.is_blocked(epoch.tree().root()) ? 1 : 0;
  };
  return parallel_sum(leaves.size(), 0.0, add, kBatchesPerTask) / static_cast<double>(leaves.size());
}

/// Whether some of the beams that miss the station meet elsewhere, and closely.
bool have_own_station(const std::vector<Beam>& strays) {
  if (strays.size() < kFewestLines) return false;
  const Vector3d station = meeting_place(strays);
  const auto meets = [&](const Beam& beam) { return beam.miss(station) < kBeamMiss / 3; };
  return std::cmp_greater_equal(std::ranges::count_if(strays, meets), kFewestLines);
}

/// Stations close together send beams that all but meet. Their rasters interleave, which makes the points of most
/// leaves denser than the raster is. With one station, that is so in a few leaves in a hundred.
bool is_crowded(const std::vector<Beam>& beams) {
  const auto crowded = [](const Beam& beam) { return beam.gap < kCorner * beam.step; };
  return std::cmp_greater(4 * std::ranges::count_if(beams, crowded), beams.size());
}

}  // namespace

std::optional<Vector3d> find_station(const Epoch& epoch) {
  // Enough to fix the station to a thousandth of the range. A small scan gives an eighth, which keeps this quick.
  const Index all_leaves = epoch.size() / kLeafSize;
  const std::vector<Index> leaves = even_sample(all_leaves, std::clamp<Index>(all_leaves / 8, 128, 512));
  std::vector<Beam> beams = beams_at(epoch, leaves);
  // In real scans a fifth of the leaves or more show a beam, and in a random sample hardly any.
  if (beams.size() < std::max(2 * kFewestLines, leaves.size() / 16)) return {};

  const Vector3d station = meeting_place(beams);
  const auto missing =
      std::ranges::stable_partition(beams, [&](const Beam& beam) { return beam.miss(station) < kBeamMiss; });
  const std::vector<Beam> strays(missing.begin(), missing.end());
  beams.erase(missing.begin(), missing.end());
  // Real scans have up to one stray for six that meet.
  const bool is_clear = beams.size() > 4 * strays.size() && beats_a_grid(beams, station) && !have_own_station(strays) &&
                        !is_crowded(beams) && hidden_share(epoch, leaves, beams, station) < kMostHidden;
  return is_clear ? std::optional(station) : std::nullopt;
}

std::vector<Vector3d> stations_of(const Epoch& epoch, const Frame& frame) {
  if (!epoch.scanners.empty()) return epoch.scanners;
  const auto look = [&]() -> std::vector<double> {
    const std::optional<Vector3d> station = find_station(epoch);
    if (!station) return {};
    const Vector3d in_file = frame.to_file(epoch.pose().inverse() * *station);
    return {in_file.begin(), in_file.end()};
  };
  if (epoch.site.is_whole && !epoch.site.station) epoch.site.station = look();
  const std::vector<double> found = epoch.site.is_whole ? *epoch.site.station : epoch.site_wide_list("station", look);
  if (found.empty()) return {};
  return {epoch.pose() * frame.to_local(Vector3d(found.data()))};
}

}  // namespace stillpoint
