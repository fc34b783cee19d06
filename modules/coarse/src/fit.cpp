#include "fit.hpp"

#include <algorithm>

#include <Eigen/Eigenvalues>

#include "stillpoint/registration/icp.hpp"

namespace stillpoint::coarse {
namespace {

constexpr std::size_t kIcpPoints = 400;
/// Of the reach, per iteration.
constexpr double kNarrowing = 0.75;

/// Narrows its weights from the reach down to the sketches' tolerance, and does not step along free directions.
class Settling : public IcpPolicy {
 public:
  Settling(const Sketches& sketches, std::span<const Point> normals, double reach)
      : sketches_(sketches), normals_(normals), reach_(reach) {}

  [[nodiscard]] int iterations() const {
    return 5 + std::max(0, static_cast<int>(std::log(sketches_.tolerance / reach_) / std::log(kNarrowing)));
  }

  void weigh(const IcpState& state, std::span<float> reliabilities) override {
    const double reach = std::max(sketches_.tolerance, reach_ * std::pow(kNarrowing, state.iteration));
    const Eigen::Matrix3f turn = state.pose.linear().cast<float>();
    for (std::size_t i = 0; i < reliabilities.size(); ++i) {
      const Match& match = state.matches[i];
      const bool near = (match.source - match.target).norm() < sketches_.spacing + 2 * reach;
      // Surfaces that only cross have no gap at the point, but one a spacing farther on.
      const double cosine = match.normal.dot(turn * normals_[i]);
      const double squared_gap = std::pow(match.residual, 2) + (1 - cosine * cosine) * std::pow(sketches_.spacing, 2);
      const double weight = std::pow(cosine / (1 + squared_gap / (reach * reach)), 2);
      reliabilities[i] = match.found() && near ? static_cast<float>(weight) : 0;
    }
  }

  Twist step(const IcpState& state, const NormalEquations& equations, const Twist& /*proposed*/) override {
    // Noise in the normals alone gives every direction some stiffness.
    const double total = equations.hessian.bottomRightCorner<3, 3>().trace();
    const double least = std::max(1e-3, 2 * sketches_.reference.tilt_variance) * total;
    const Spectrum spectrum(equations.hessian);
    basis_ = state.basis;
    free_.setZero();
    Twist step = Twist::Zero();
    for (int k = 0; k < 6; ++k) {
      const Twist direction = spectrum.vectors.col(k);
      const double stiffness = spectrum.values[k];
      if (stiffness >= least) step -= direction * direction.dot(equations.gradient) / stiffness;
      if (stiffness < least || (stiffness < 0.03 * total && !felt_by_both(state, direction))) {
        free_ += direction * direction.transpose();
      }
    }
    // The linearisation holds no farther.
    return step * std::min(1.0, 0.3 * basis_.radius / step.norm());
  }

  /// Moves the pose along the last step's free directions to where the points are nearest to their given places.
  [[nodiscard]] Pose slide_back(Pose pose, std::span<const Point> points) const {
    if (free_.isZero()) return pose;
    const std::vector<Point> few = gather(points, even_sample(static_cast<Index>(points.size()), 64));
    const std::vector<float> weights(few.size(), 1);
    std::vector<Match> matches(few.size());
    for (int round = 0; round < 10; ++round) {
      for (std::size_t i = 0; i < few.size(); ++i) {
        const Eigen::Vector3d point = few[i].cast<double>();
        matches[i] = {(pose * point).cast<float>(), (sketches_.given() * point).cast<float>(), Point::Zero(), 0, 0};
      }
      const NormalEquations all = NormalEquations::of(matches, weights, basis_);
      const NormalEquations along{free_ * all.hessian * free_, free_ * all.gradient};
      pose = basis_.motion(along.solve(1e6)) * pose;
    }
    return pose;
  }

 private:
  /// Relief resists a motion at the same places in both scans. Normals that are merely wrong, as at creases, do not.
  [[nodiscard]] bool felt_by_both(const IcpState& state, const Twist& direction) const {
    const Eigen::Matrix3f turn = state.pose.linear().cast<float>();
    double shared = 0;
    double total = 0;
    for (std::size_t i = 0; i < normals_.size(); ++i) {
      const Match& match = state.matches[i];
      const Point normal = turn * normals_[i];
      const float cosine = normal.dot(match.normal);
      if (!match.found() || std::abs(match.residual) > sketches_.tolerance || std::abs(cosine) < kAlikeNormals)
        continue;
      const double first = direction.dot(state.basis.jacobian(match.source, match.normal));
      const double second = std::copysign(1.0, cosine) * direction.dot(state.basis.jacobian(match.source, normal));
      shared += 2 * first * second;
      total += first * first + second * second;
    }
    return shared > 0.3 * total;
  }

  const Sketches& sketches_;
  std::span<const Point> normals_;
  double reach_;
  MotionBasis basis_;
  /// Projects onto the free directions.
  Matrix6d free_ = Matrix6d::Zero();
};

Fit assess(Sketches& sketches, const Pose& pose) {
  Epoch& current = sketches.current.epoch;
  std::vector<Match> matches;
  match_points(current.points(), pose, sketches.reference.epoch, Residual::kPlane,
               static_cast<float>(3 * sketches.spacing), matches);

  enum class Place { kBeyond, kOff, kOn };
  std::vector<Place> places(current.size(), Place::kBeyond);
  for (Index i = 0; i < current.size(); ++i) {
    const Match& match = matches[i];
    if (!match.found()) continue;
    const Point normal = pose.linear().cast<float>() * current.normals[i];
    const bool flush = std::abs(normal.dot(match.normal)) > kAlikeNormals &&
                       gap_between(match.source, normal, match.target, match.normal) < sketches.tolerance;
    const double squared_offset = (match.source - match.target).squaredNorm() - match.residual * match.residual;
    // A point past the reference's edge says nothing either way.
    if (squared_offset < std::pow(1.5 * sketches.spacing, 2)) places[i] = flush ? Place::kOn : Place::kOff;
  }

  // Each normal counts a little in every direction, so that a flat wall agrees in all of them.
  const Eigen::Matrix3d everywhere = 0.005 * Eigen::Matrix3d::Identity();
  Eigen::Matrix3d near = everywhere;
  Eigen::Matrix3d on = Eigen::Matrix3d::Zero();
  double supported = 0;
  const NeighbourGraph& graph = current.neighbours(kPiecePoints);
  for (Index i = 0; i < current.size(); ++i) {
    if (places[i] == Place::kBeyond) continue;
    const Eigen::Matrix3d facing = (current.normals[i] * current.normals[i].transpose()).cast<double>() + everywhere;
    near += facing;
    int neighbours_on = 0;
    graph.for_each(i, [&](Index j) { neighbours_on += places[j] == Place::kOn ? 1 : 0; });
    if (places[i] != Place::kOn || neighbours_on < kPiecePoints - 2) continue;
    on += facing;
    supported += 1;
  }
  const Eigen::GeneralizedSelfAdjointEigenSolver<Eigen::Matrix3d> shares(on, near, Eigen::EigenvaluesOnly);
  return {.pose = pose,
          .travel = separation(MotionBasis::around(current.points()), pose, sketches.given()),
          .support = std::min(1.0, supported / std::min(current.size(), sketches.reference.epoch.size())),
          .agreement = std::max(0.0, shares.eigenvalues()[0])};
}

}  // namespace

double separation(const MotionBasis& body, const Pose& first, const Pose& second) {
  return std::hypot((first * body.pivot - second * body.pivot).norm() / body.radius,
                    rotation_degrees(first * second.inverse()) * kRadiansPerDegree);
}

Fit settle(Sketches& sketches, const Pose& start, double reach) {
  const Epoch& current = sketches.current.epoch;
  const std::vector<Index> sample = even_sample(current.size(), kIcpPoints);
  const std::vector<Point> points = gather(current.points(), sample);
  const std::vector<Point> normals = gather<Point>(current.normals, sample);
  const auto run = [&](const Pose& from, double first_reach) {
    Settling policy(sketches, normals, first_reach);
    const IcpOptions options{.loss = Loss::kSquared,
                             .max_distance = Length(sketches.spacing + 2 * std::max(first_reach, sketches.tolerance)),
                             .max_iterations = policy.iterations(),
                             .translation_tolerance = Length::spacings(1e-4)};
    const Pose end = run_icp(points, sketches.reference.epoch, options, policy, from).solution.motion;
    return std::pair{end, policy.slide_back(end, points)};
  };
  const auto [end, slid] = run(start, reach);
  // The free directions are only estimates, so a long slide leaves the surface a little.
  const bool slid_far = separation(MotionBasis::around(points), end, slid) > 0.05;
  return assess(sketches, slid_far ? run(slid, sketches.spacing).second : slid);
}

}  // namespace stillpoint::coarse
