#include "spheres.hpp"

#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/search/batch_search.hpp"

namespace stillpoint {
namespace {

using Eigen::Matrix4d;
using Eigen::Vector3d;
using Eigen::Vector4d;

// Lengths are shares of the radius.

/// Four values, and twice as many points again to tell a sphere from chance.
constexpr std::size_t kFewestOnSphere = 12;
/// A scanner's noise is at most this on a target that suits it, and a boulder departs from a sphere by more.
constexpr double kRoughest = 0.05;
/// The fit starts from the points within this of a guess. Around a target, there is air out to the second.
constexpr double kFirstBand = 0.15;
constexpr double kAir = 0.4;
/// Per point on the sphere: those that may lie inside it or in that air, such as its stem and the beam's tails.
constexpr double kMostOff = 0.25;
/// The variance of the points' directions from the centre is 1/12 at least on a hemisphere. This is a cap of 50
/// degrees, and far more than the ring in which a sphere touches a pipe or cuts a plane.
constexpr double kLeastCap = 0.01;
/// How far a sphere may be from the radius that is stated for it, or that the other scan shows.
constexpr double kOtherRadius = 0.1;
constexpr std::size_t kMostSeeds = 300;

/// A sphere's equation is linear in its centre and in the radius squared less the centre squared.
std::optional<Sphere> guess_from(std::span<const Vector3d> points) {
  Matrix4d left = Matrix4d::Zero();
  Vector4d right = Vector4d::Zero();
  for (const Vector3d& point : points) {
    const Vector4d terms = (2 * (point - points.front())).homogeneous();
    left += terms * terms.transpose();
    right += terms * (point - points.front()).squaredNorm();
  }
  const Vector4d solved = left.inverse() * right;
  const double radius = std::sqrt(solved[3] + solved.head<3>().squaredNorm());
  if (!(radius > 0) || !solved.allFinite()) return std::nullopt;
  return Sphere{points.front() + solved.head<3>(), radius};
}

/// Least squares on the distances, with a band that narrows to the points' own noise. Nothing if they are no sphere.
std::optional<Sphere> refine(Sphere sphere, std::span<const Vector3d> points) {
  constexpr int kRounds = 12;
  constexpr double kTukeyBand = 4.685;
  constexpr double kRounding = 1e-4;
  double band = kFirstBand * sphere.radius;
  Matrix4d left;
  std::size_t off = 0;
  for (int round = 0; round < kRounds; ++round) {
    left.setZero();
    Vector4d right = Vector4d::Zero();
    std::vector<float> misses;
    off = 0;
    for (const Vector3d& point : points) {
      const double distance = (point - sphere.centre).norm();
      const double miss = distance - sphere.radius;
      if (std::abs(miss) > band) {
        off += miss < kAir * sphere.radius ? 1 : 0;
        continue;
      }
      const Vector4d terms = ((point - sphere.centre) / distance).homogeneous();
      // Tukey's weight. With a sharp cut, a few points of the stem would hold a sparse target's fit to themselves.
      const double weight = std::pow(1 - std::pow(miss / band, 2), 2);
      left += weight * terms * terms.transpose();
      right += weight * terms * miss;
      misses.push_back(static_cast<float>(std::abs(miss)));
    }
    sphere.points = misses.size();
    if (sphere.points < kFewestOnSphere || (round > 1 && off > sphere.points)) return std::nullopt;
    const Vector4d step = left.inverse() * right;
    sphere.centre += step.head<3>();
    sphere.radius += step[3];
    if (!(sphere.radius > 0)) return std::nullopt;
    const auto count = static_cast<double>(sphere.points);
    sphere.deviation =
        std::max(kSigmaPerMad * median(std::move(misses)) * std::sqrt(count / (count - 4)), kRounding * sphere.radius);
    band = std::min(kTukeyBand * sphere.deviation, kFirstBand * sphere.radius);
  }
  const auto count = static_cast<double>(sphere.points);
  const Vector3d mean = left.col(3).head<3>() / left(3, 3);
  const Eigen::Matrix3d scatter = left.topLeftCorner<3, 3>() / left(3, 3) - mean * mean.transpose();
  const double cap = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(scatter, Eigen::EigenvaluesOnly).eigenvalues()[0];
  if (sphere.deviation > kRoughest * sphere.radius || static_cast<double>(off) > kMostOff * count || !(cap > kLeastCap))
    return std::nullopt;
  sphere.covariance = sphere.deviation * sphere.deviation * left.inverse();
  return sphere;
}

}  // namespace

std::optional<Sphere> find_sphere(std::span<const Point> points, double reach, double radius) {
  if (points.size() < kFewestOnSphere) return std::nullopt;
  const KdTree tree(points);
  BatchSearch search(tree);
  const auto around = [&](const Vector3d& place, const Neighbourhood& neighbourhood) {
    std::vector<Vector3d> near;
    search.for_each_near(place.cast<float>(), neighbourhood,
                         [&](Index i) { near.emplace_back(tree.points()[i].cast<double>()); });
    return near;
  };
  const auto suits = [&](const Sphere& sphere, double slack) {
    return sphere.centre.norm() <= slack * reach && sphere.radius <= slack * reach &&
           !(std::abs(sphere.radius / radius - 1) > slack * slack * kOtherRadius);
  };
  std::optional<Sphere> nearest;
  for (const Index seed : even_sample(tree.size(), std::max<std::size_t>(kMostSeeds, tree.size() / 200))) {
    const Vector3d place = tree.points()[seed].cast<double>();
    if (nearest && (place - nearest->centre).norm() < (1 + kAir) * nearest->radius) continue;
    // It takes many points to show the curvature where they lie closer than their noise.
    for (const int count : {10, 60, 400}) {
      const std::optional<Sphere> guess = guess_from(around(place, Neighbourhood::nearest(count)));
      if (!guess || !suits(*guess, 1.5)) continue;
      const auto refined = [&](const Sphere& start) {
        return refine(start, around(start.centre, Neighbourhood::within((1 + 2 * kAir) * start.radius)));
      };
      std::optional<Sphere> sphere = refined(*guess);
      if (sphere) sphere = refined(*sphere);
      if (sphere && suits(*sphere, 1) && (!nearest || sphere->centre.norm() < nearest->centre.norm())) nearest = sphere;
      if (sphere) break;
    }
  }
  return nearest;
}

}  // namespace stillpoint
