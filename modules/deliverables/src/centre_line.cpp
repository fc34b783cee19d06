#include "centre_line.hpp"

#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/batch_search.hpp"
#include "tables.hpp"

namespace stillpoint {
namespace {

using Eigen::Vector2d;
using Eigen::Vector3d;

/// Enough for some hundred points in each slice of a tunnel that is a thousand times as long as it is wide.
constexpr std::size_t kMostSampled = 200'000;
constexpr std::size_t kMostNormals = 6000;
/// Slices in a row that may show no profile, as at a junction or between two stations' scans.
constexpr int kLongestGap = 6;
/// The mean square of the normals' part along a tunnel is below the first, and across it above the second both ways.
constexpr double kLittleAlong = 0.12;
constexpr double kMuchAcross = 0.15;
/// The sine of 30 degrees. What is steeper is a shaft, and has no crown.
constexpr double kSteepest = 0.5;
/// In widths. What is shorter is an arch, or the space under a bridge.
constexpr double kShortest = 1.5;
/// The share of the scan that must lie in the tunnel, which leaves room for portals and cross passages.
constexpr double kLeastInside = 0.7;
/// Without a floor, this share of points beside it is the ground around a building or a pipe.
constexpr double kMostBeside = 0.03;
/// In half-widths from the centre line: the lining and the corners of its floor are nearer than this.
constexpr double kOutermost = 1.6;

Vector2d right_of(const Vector2d& heading) { return {heading.y(), -heading.x()}; }

Vector2d offset_from(const Vector3d& away, const Vector2d& heading) {
  return {away.head<2>().dot(right_of(heading)), away.z()};
}

struct Profile {
  Vector3d centre;
  double half_width;
  bool has_floor = false;
};

/// How far the lining is from a centre, sector by sector, so that it does not matter where the points lie thickest.
class Radii {
 public:
  Radii(std::span<const Vector2d> slice, const Vector2d& centre) {
    std::array<std::vector<float>, kSectors> distances;
    for (const Vector2d& point : slice) {
      const Vector2d spoke = point - centre;
      distances[sector_at(std::atan2(spoke.x(), spoke.y()) / kRadiansPerDegree)].push_back(spoke.norm());
    }
    for (int sector = 0; sector < kSectors; ++sector) radii_[sector] = median(std::move(distances[sector]));
  }

  /// NaN if under half of those degrees from the crown have points. A duct or a cable tray does not count.
  [[nodiscard]] double between(int from, int to) const {
    std::vector<float> found;
    for (int degrees = from + kDegrees / 2; degrees < to; degrees += kDegrees)
      found.push_back(radii_[sector_at(degrees)]);
    const auto empty = std::ranges::count_if(found, [](float radius) { return std::isnan(radius); });
    return 2 * empty > std::ssize(found) ? NAN : median(std::move(found));
  }

 private:
  static constexpr int kDegrees = 10;
  static constexpr int kSectors = 360 / kDegrees;
  static int sector_at(double degrees) { return static_cast<int>((degrees + 360) / kDegrees) % kSectors; }

  std::array<double, kSectors> radii_{};
};

/// The centre lies midway between the walls, and as far below the crown as they are to its sides. That is the middle of
/// a circle and of a horseshoe's arch. A wide, low profile has it at a quarter of its height.
std::optional<Profile> profile_at(const KdTree& tree, const Profile& guess, const Vector2d& heading) {
  std::vector<Vector2d> slice;
  double ahead = 0;
  BatchSearch(tree).for_each_near(
      guess.centre.cast<float>(), Neighbourhood::within(3 * guess.half_width), [&](Index i) {
        const Vector3d away = tree.points()[i].cast<double>() - guess.centre;
        if (const double along = away.head<2>().dot(heading); std::abs(along) <= guess.half_width / 2) {
          slice.push_back(offset_from(away, heading));
          ahead += along;
        }
      });
  ahead /= static_cast<double>(slice.size());
  constexpr std::size_t kEnough = 1500;
  slice = gather<Vector2d>(slice, even_sample(static_cast<Index>(slice.size()), kEnough));
  Profile found = guess;
  Vector2d centre = Vector2d::Zero();
  for (int round = 0; round < 4; ++round) {
    const Radii radii(slice, centre);
    const double left = radii.between(-110, -70);
    const double right = radii.between(70, 110);
    const double crown = radii.between(-30, 30);
    const double floor = radii.between(160, 200);
    if (std::isnan(left + right + crown + radii.between(-70, -30) + radii.between(30, 70))) return std::nullopt;
    found.half_width = (left + right) / 2;
    found.has_floor = !std::isnan(floor);
    centre += Vector2d((right - left) / 2, std::fmax(crown - found.half_width, (crown - 3 * floor) / 4));
  }
  if (std::abs(std::log2(found.half_width / guess.half_width)) > 1) return std::nullopt;
  found.centre.head<2>() += ahead * heading + centre.x() * right_of(heading);
  found.centre.z() += centre.y();
  return found;
}

/// Slice by slice from the first, until the lining ends or comes back to where it has been.
void follow(const KdTree& tree, Vector2d heading, std::vector<Profile>& profiles) {
  const std::size_t first = profiles.size() - 1;
  const double step = profiles.back().half_width;
  const auto back = [&](std::size_t count) {
    return profiles[std::max(first + count, profiles.size() - 1) - count].centre;
  };
  Profile guess = profiles.back();
  // Per unit of length: the rise, and the turn to the left.
  double grade = 0;
  double curvature = 0;
  const auto turn = [&](double length) { heading = Eigen::Rotation2Dd(curvature * length) * heading; };
  for (int gap = 0; gap <= kLongestGap; ++gap) {
    turn(step / 2);
    guess.centre += step * Vector3d(heading.x(), heading.y(), grade);
    turn(step / 2);
    const std::optional<Profile> found = profile_at(tree, guess, heading);
    if (!found) continue;
    const auto is_known = [&](const Profile& other) { return (other.centre - found->centre).norm() < step / 3; };
    if (std::ranges::any_of(profiles, is_known)) return;
    profiles.push_back(guess = *found);
    const Vector3d course = back(0) - back(2);
    const double length = course.head<2>().norm();
    const Vector2d before = (back(2) - back(4)).head<2>();
    heading = course.head<2>() / length;
    grade = course.z() / length;
    curvature = before.norm() > step ? 2 * right_of(heading).dot(before.normalized()) / (length + before.norm()) : 0;
    turn(length / 2);
    gap = -1;
  }
}

/// The profile nearest to the place, if the points around it have one across that heading.
std::optional<Profile> first_profile(std::span<const Point> near, const Vector3d& place, const Vector2d& heading) {
  if (near.empty()) return std::nullopt;
  const auto along = [&](std::size_t i) { return std::abs((near[i].cast<double>() - place).head<2>().dot(heading)); };
  const double slab = quantile(sample_of(near.size(), along), 0.2);
  std::vector<Vector2d> slice;
  for (std::size_t i = 0; i < near.size(); ++i) {
    if (along(i) <= slab) slice.push_back(offset_from(near[i].cast<double>() - place, heading));
  }
  const Eigen::AlignedBox2d box = bulk_of<2>(slice.size(), [&](std::size_t i) { return slice[i]; }, 0.03);
  Profile guess{place, box.sizes().x() / 2};
  guess.centre.head<2>() += box.center().x() * right_of(heading);
  guess.centre.z() += box.center().y();
  return guess.half_width > 0 ? profile_at(KdTree(near), guess, heading) : std::nullopt;
}

/// Both ways from the first, in the order of the heading.
std::vector<Profile> all_profiles(const KdTree& tree, const Profile& first, const Vector2d& heading) {
  std::vector<Profile> profiles{profile_at(tree, first, heading).value_or(first)};
  follow(tree, -heading, profiles);
  std::ranges::reverse(profiles);
  follow(tree, heading, profiles);
  return profiles;
}

std::vector<double> distances_along(std::span<const Vector3d> centres) {
  std::vector<double> distances{0};
  for (std::size_t k = 1; k < centres.size(); ++k)
    distances.push_back(distances.back() + (centres[k] - centres[k - 1]).head<2>().norm());
  return distances;
}

/// By a parabola through each centre's neighbours, which takes out the lining's roughness and keeps the curves.
std::vector<Vector3d> smooth_centres(std::span<const Profile> profiles) {
  std::vector<Vector3d> centres;
  for (const Profile& profile : profiles) centres.push_back(profile.centre);
  constexpr long kNeighbours = 7;
  const long size = std::ssize(centres);
  if (size < 4) return centres;
  const std::vector<double> distances = distances_along(centres);
  for (long k = 0; k < size; ++k) {
    Eigen::Matrix3d left = Eigen::Matrix3d::Zero();
    Eigen::Matrix3d right = Eigen::Matrix3d::Zero();
    const long first = std::clamp(k - kNeighbours / 2, 0L, std::max(0L, size - kNeighbours));
    for (long j = first; j < std::min(size, first + kNeighbours); ++j) {
      const double t = (distances[j] - distances[k]) / profiles[k].half_width;
      const Vector3d terms(1, t, t * t);
      left += terms * terms.transpose();
      right += terms * profiles[j].centre.transpose();
    }
    centres[k] = (left.inverse() * right).row(0);
  }
  return centres;
}

double width_of(std::span<const Profile> profiles) {
  return 2 * median(sample_of(profiles.size(), [&](std::size_t k) { return profiles[k].half_width; }));
}

/// The direction in plan that the normals leave out, if they face all others.
std::optional<Vector2d> heading_by_normals(std::span<const Point> normals, std::span<const Index> chosen) {
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
  for (const Index i : chosen) scatter += (normals[i] * normals[i].transpose()).cast<double>();
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> spread(scatter / static_cast<double>(chosen.size()));
  const Vector3d axis = spread.eigenvectors().col(0);
  if (spread.eigenvalues()[0] > kLittleAlong || spread.eigenvalues()[1] < kMuchAcross || std::abs(axis.z()) > kSteepest)
    return std::nullopt;
  return axis.head<2>().normalized();
}

KdTree sample_tree(std::span<const Point> points) {
  return KdTree(gather(points, even_sample(static_cast<Index>(points.size()), kMostSampled)));
}

/// A sample of the points, by their distance from its middle.
std::vector<Index> from_the_middle(std::span<const Point> points) {
  std::vector<Index> chosen = even_sample(static_cast<Index>(points.size()), kMostNormals);
  Point middle;
  for (int axis = 0; axis < 3; ++axis)
    middle[axis] = median(sample_of(chosen.size(), [&](std::size_t k) { return points[chosen[k]][axis]; }));
  const auto distance = [&](Index i) { return (points[i] - middle).head<2>().squaredNorm(); };
  middle = points[std::ranges::min(chosen, {}, distance)];  // The middle of a bend lies in the rock.
  std::ranges::stable_sort(chosen, {}, distance);
  return chosen;
}

/// A long or winding tunnel is straight only in a short stretch. These are the counts of the nearest points to try.
std::vector<std::size_t> stretches(std::size_t all) {
  constexpr std::size_t kFewest = 60;
  std::vector<std::size_t> counts;
  for (std::size_t count = all; count >= kFewest; count /= 3) counts.push_back(count);
  return counts;
}

/// More points of the stretch that the first `count` of those cover, so that a short one shows its profile too.
std::vector<Point> points_of_stretch(std::span<const Point> points, std::span<const Index> from_middle,
                                     std::size_t count) {
  const auto distance = [&](const Point& point) {
    return (point - points[from_middle.front()]).head<2>().squaredNorm();
  };
  const float reach = distance(points[from_middle[count - 1]]);
  const std::size_t drawn = std::min(kMostSampled, kMostNormals * from_middle.size() / count / 2);
  std::vector<Point> near = gather(points, even_sample(static_cast<Index>(points.size()), drawn));
  std::erase_if(near, [&](const Point& point) { return distance(point) > reach; });
  return near;
}

}  // namespace

GivenAxis::Foot GivenAxis::foot_of(const Vector2d& point) const {
  Foot nearest{};
  double least = HUGE_VAL;
  for (std::size_t k = 1; k < corners.size(); ++k) {
    const Vector2d leg = corners[k] - corners[k - 1];
    const double share = (point - corners[k - 1]).dot(leg) / leg.squaredNorm();
    const double distance = (point - corners[k - 1] - std::clamp(share, 0.0, 1.0) * leg).norm();
    if (!(distance < least)) continue;
    least = distance;
    const double kept = std::clamp(share, k == 1 ? -HUGE_VAL : 0, k + 1 == corners.size() ? HUGE_VAL : 1);
    nearest = {corners[k - 1] + kept * leg, leg.normalized(), std::lerp(chainages[k - 1], chainages[k], kept)};
  }
  return nearest;
}

Point CentreLine::Place::inwards() const {
  const Vector2d across = offset.x() * right_of(heading);
  return -Vector3d(across.x(), across.y(), offset.y()).normalized().cast<float>();
}

CentreLine::CentreLine(std::vector<Vector3d> centres, std::vector<double> chainages, double width)
    : centres_(std::move(centres)), chainages_(std::move(chainages)), width_(width) {
  const std::size_t last = centres_.size() - 1;
  for (std::size_t k = 0; k <= last; ++k)
    headings_.emplace_back(
        (centres_[std::min(k + 1, last)] - centres_[std::max<std::size_t>(k, 1) - 1]).head<2>().normalized());
  if (last < 2) return;
  // A curve goes on turning over its last half leg.
  headings_[0] = (2 * headings_[0] - headings_[1]).normalized();
  headings_[last] = (2 * headings_[last] - headings_[last - 1]).normalized();
}

std::optional<CentreLine> CentreLine::recognise(std::span<const Point> points, std::span<const Point> normals,
                                                double start) {
  std::vector<Index> chosen = from_the_middle(points);
  std::erase_if(chosen, [&](Index i) { return normals[i].hasNaN(); });
  std::optional<KdTree> tree;
  for (const std::size_t count : stretches(chosen.size())) {
    const std::optional<Vector2d> heading = heading_by_normals(normals, std::span(chosen).first(count));
    if (!heading) continue;
    const std::optional<Profile> first =
        first_profile(points_of_stretch(points, chosen, count), points[chosen.front()].cast<double>(), *heading);
    if (!first) continue;
    if (!tree) tree = sample_tree(points);
    std::vector<Profile> profiles = all_profiles(*tree, *first, *heading);
    if (profiles.size() < 2) continue;
    const Vector2d course = (profiles.back().centre - profiles.front().centre).head<2>();
    if (course[std::abs(course.x()) > std::abs(course.y()) ? 0 : 1] < 0) std::ranges::reverse(profiles);
    const std::vector<Vector3d> centres = smooth_centres(profiles);
    CentreLine line(centres, distances_along(centres), width_of(profiles));
    const double beside = line.find_ends(*tree);
    const bool has_floor = 2 * std::ranges::count(profiles, true, &Profile::has_floor) > std::ssize(profiles);
    if (line.share_inside_ < kLeastInside || (!has_floor && beside > kMostBeside) ||
        line.to_ - line.from_ < kShortest * line.width_) {
      continue;
    }
    for (double& chainage : line.chainages_) chainage += start - line.from_;
    line.to_ += start - line.from_;
    line.from_ = start;
    return line;
  }
  return std::nullopt;
}

std::optional<CentreLine> CentreLine::around(const GivenAxis& axis, std::span<const Point> points) {
  const std::vector<Index> chosen = from_the_middle(points);
  const Vector3d middle = points[chosen.front()].cast<double>();
  const KdTree tree = sample_tree(points);
  for (const std::size_t count : stretches(chosen.size())) {
    const Vector2d heading = axis.foot_of(middle.head<2>()).heading;
    const std::optional<Profile> first = first_profile(points_of_stretch(points, chosen, count), middle, heading);
    if (!first) continue;
    const std::vector<Profile> profiles = all_profiles(tree, *first, heading);
    if (profiles.size() < 2) continue;
    const std::vector<Vector3d> centres = smooth_centres(profiles);
    std::vector<double> chainages;
    std::vector<float> misses;
    for (const Vector3d& centre : centres) {
      const GivenAxis::Foot foot = axis.foot_of(centre.head<2>());
      chainages.push_back(foot.chainage);
      misses.push_back((foot.place - centre.head<2>()).norm());
    }
    CentreLine line(centres, std::move(chainages), width_of(profiles));
    if (median(std::move(misses)) > line.width_) continue;
    line.find_ends(tree);
    return line;
  }
  return std::nullopt;
}

double CentreLine::find_ends(const KdTree& tree) {
  const auto is_beside = [&](const Place& at) { return std::abs(at.offset.x()) > kOutermost * width_ / 2; };
  const auto is_inside = [&](const Place& at) { return !is_beside(at) && at.offset.norm() < width_; };
  // A scan thins out towards its ends, so it takes all points there to find them.
  const auto end_near = [&](std::size_t centre, double share) {
    std::vector<Point> near;
    BatchSearch(tree).for_each_near(centres_[centre].cast<float>(), Neighbourhood::within(kOutermost * width_),
                                    [&](Index i) { near.push_back(tree.points()[i]); });
    std::vector<float> beyond{0};
    for (const Place& at : places(near))
      beyond.push_back(is_inside(at) ? static_cast<float>(at.chainage - chainages_[centre]) : kUnknown);
    return chainages_[centre] + quantile(std::move(beyond), share);
  };
  constexpr double kStrays = 0.0003;
  from_ = end_near(0, kStrays);
  to_ = end_near(centres_.size() - 1, 1 - kStrays);

  std::vector<Place> sample = places(gather(tree.points(), even_sample(tree.size(), kMostNormals)));
  const auto all = static_cast<double>(sample.size());
  std::erase_if(sample, [&](const Place& at) { return at.chainage < from_ || at.chainage > to_; });
  share_inside_ = static_cast<double>(std::ranges::count_if(sample, is_inside)) / all;
  return static_cast<double>(std::ranges::count_if(sample, is_beside)) / all;
}

void CentreLine::record(const Frame& frame, Findings& findings) const {
  std::vector<double> numbers;
  for (const Vector3d& centre : centres_) std::ranges::copy(frame.to_file(centre), std::back_inserter(numbers));
  findings.record("centre_line/width", width_);
  findings.record("centre_line/from", from_);
  findings.record("centre_line/to", to_);
  findings.record("centre_line/chainages", chainages_);
  findings.record("centre_line/centres", std::move(numbers));
}

std::optional<CentreLine> CentreLine::recorded(const Alignment& alignment, const Frame& frame) {
  const auto* numbers = finding_of<std::vector<double>>(alignment, "centre_line/centres");
  if (numbers == nullptr) return std::nullopt;
  std::vector<Vector3d> centres;
  for (std::size_t k = 0; k < numbers->size(); k += 3) centres.push_back(frame.to_local(Vector3d(&(*numbers)[k])));
  CentreLine line(std::move(centres), *finding_of<std::vector<double>>(alignment, "centre_line/chainages"),
                  *finding_of<double>(alignment, "centre_line/width"));
  line.from_ = *finding_of<double>(alignment, "centre_line/from");
  line.to_ = *finding_of<double>(alignment, "centre_line/to");
  return line;
}

CentreLine::Place CentreLine::place(const Point& point, Index nearest_centre) const {
  const auto last = static_cast<double>(centres_.size() - 2);
  double position = nearest_centre;
  Place at{};
  for (int round = 0; round < 2; ++round) {  // On a curve, the first lands beside the foot.
    const double below = std::clamp(std::floor(position), 0.0, last);
    const auto k = static_cast<std::size_t>(below);
    const double share = position - below;
    const Vector3d leg = centres_[k + 1] - centres_[k];
    at.heading = (headings_[k] + std::clamp(share, 0.0, 1.0) * (headings_[k + 1] - headings_[k])).normalized();
    const Vector3d away = point.cast<double>() - centres_[k] - share * leg;
    const double ahead = away.head<2>().dot(at.heading) / leg.head<2>().dot(at.heading);
    at.chainage = chainages_[k] + (share + ahead) * (chainages_[k + 1] - chainages_[k]);
    at.offset = offset_from(away - ahead * leg, at.heading);
    position += ahead;
  }
  return at;
}

std::vector<CentreLine::Place> CentreLine::places(std::span<const Point> points) const {
  std::vector<Point> centres;
  centres.reserve(centres_.size());
  for (const Vector3d& centre : centres_) centres.emplace_back(centre.cast<float>());
  const KdTree tree(centres);
  const std::vector<Nearest> nearest = find_nearest(tree, points);
  std::vector<Place> found(points.size());
  parallel_for(points.size(),
               [&](std::size_t i) { found[i] = place(points[i], tree.input_index()[nearest[i].index]); });
  return found;
}

}  // namespace stillpoint
