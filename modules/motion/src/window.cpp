#include "window.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;
using method::ground::kClearlyStiffer;

/// The median of chi-squared with three degrees of freedom.
constexpr double kUsualMisfit = 2.37;

/// The unknowns are the three columns of the gradient, and then the shift.
using Unknowns = Eigen::Matrix<double, 12, 1>;
using NormalMatrix = Eigen::Matrix<double, 12, 12>;
constexpr int kShift = 9;

struct Member {
  const Reading* reading;
  Point offset;
  double weight = 1;

  [[nodiscard]] Eigen::Vector4d terms() const { return offset.cast<double>().homogeneous(); }
  [[nodiscard]] double misfit_of(const LocalMotion& motion) const {
    const Eigen::Vector3d off = reading->shift - motion.at(offset).cast<double>();
    return off.dot(reading->information * off);
  }
};

/// Cells beyond a shear zone fit the guess far worse than the others do, and lose their weight.
void weigh(std::span<Member> members, const LocalMotion& guess) {
  std::array<double, kWindowCells.back()> misfits{};
  for (std::size_t k = 0; k < members.size(); ++k) members[k].weight = misfits[k] = members[k].misfit_of(guess);
  const auto middle = misfits.begin() + std::ssize(members) / 2;
  std::nth_element(misfits.begin(), middle, misfits.begin() + std::ssize(members));
  const double limit = kLargeMisfit * std::max(1.0, *middle / kUsualMisfit);
  for (Member& member : members) member.weight = 1 / (1 + std::pow(member.weight / limit, 2));
}

double largest_eigenvalue(const Eigen::Matrix3d& symmetric) {
  return Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>()
      .computeDirect(symmetric, Eigen::EigenvaluesOnly)
      .eigenvalues()[2];
}

/// The largest share that the part has of the whole, in any direction.
double largest_share(const Eigen::Matrix3d& part, const Eigen::Matrix3d& whole) {
  const Eigen::Matrix3d whiten = Eigen::Matrix3d(whole.llt().matrixL()).inverse();
  return largest_eigenvalue(whiten * part * whiten.transpose());
}

/// A quick test that spares flat and unlike surfaces the full solution.
bool share_some_shape(std::span<const Member> members) {
  Eigen::Matrix3d information = Eigen::Matrix3d::Zero();
  Eigen::Matrix3f spurious = Eigen::Matrix3f::Zero();
  for (const Member& member : members) {
    information += member.reading->information;
    spurious += member.reading->spurious;
  }
  return (information - kClearlyStiffer / 2 * spurious.cast<double>()).llt().info() == Eigen::Success;
}

/// More than the usual, if the guess has already found more.
double expected_strain(const LocalMotion& guess, float spacing) {
  const double found = (guess.gradient + guess.gradient.transpose()).norm() / 2;
  return std::clamp(std::max(guess.shift.norm() / (kSpacingsPerStretch * spacing), found), kLeastStrain, kMostStrain);
}

NormalMatrix prior_on_gradient(double strain) {
  const double stretching = 1 / (strain * strain);
  const double turning = 1 / (kUsualTurn * kUsualTurn);
  NormalMatrix prior = NormalMatrix::Zero();
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column) {
      prior(3 * column + row, 3 * column + row) += (stretching + turning) / 2;
      prior(3 * column + row, 3 * row + column) += (stretching - turning) / 2;
    }
  }
  return prior;
}

Estimate solve(std::span<const Member> members, double strain) {
  NormalMatrix normal = prior_on_gradient(strain);
  Unknowns pull = Unknowns::Zero();
  for (const Member& member : members) {
    const Eigen::Matrix3d information = member.weight * member.reading->information;
    const Eigen::Vector3d own_pull = information * member.reading->shift;
    const Eigen::Vector4d terms = member.terms();
    for (int a = 0; a < 4; ++a) {
      pull.segment<3>(3 * a) += terms[a] * own_pull;
      for (int b = 0; b <= a; ++b) normal.block<3, 3>(3 * a, 3 * b) += terms[a] * terms[b] * information;
    }
  }
  const Eigen::LLT<NormalMatrix> factor(normal);
  if (factor.info() != Eigen::Success) return {};
  const Unknowns solution = factor.solve(pull);
  const LocalMotion motion{solution.tail<3>().cast<float>(), solution.head<kShift>().reshaped(3, 3).cast<float>()};
  Eigen::Matrix<double, 12, 3> influence;
  for (int axis = 0; axis < 3; ++axis) influence.col(axis) = factor.solve(Unknowns::Unit(kShift + axis));

  Eigen::Matrix3d from_spurious = Eigen::Matrix3d::Zero();
  double misfit = 0;
  double weights = 0;
  double samples = 0;
  for (const Member& member : members) {
    const Eigen::Vector4d terms = member.terms();
    Eigen::Matrix3d own = Eigen::Matrix3d::Zero();
    for (int a = 0; a < 4; ++a) own += terms[a] * influence.middleRows<3>(3 * a);
    from_spurious += member.weight * own.transpose() * member.reading->spurious.cast<double>() * own;
    misfit += member.weight * member.misfit_of(motion);
    weights += member.weight;
    samples += member.weight * member.reading->samples;
  }
  const Eigen::Matrix3d covariance = influence.bottomRows<3>();
  const double spurious = largest_share(from_spurious, covariance);
  // A rigid motion takes six degrees of freedom. The scatter of few cells is itself uncertain, as in Student's t.
  const double freedom = std::max(1.0, 3 * weights - 6);
  const double scatter = std::max(1.0, misfit / freedom) * (1 + 4 / freedom);
  const double real = std::max(1 - spurious, 0.1);
  return {motion, (covariance * scatter / (real * real)).cast<float>(),
          spurious * kClearlyStiffer < 1 && samples >= kFewestInWindow,
          static_cast<float>(std::max(1.0, misfit / freedom))};
}

}  // namespace

float radius_at_95(const Eigen::Matrix3f& covariance) {
  return static_cast<float>(
      std::sqrt(1.77 * largest_eigenvalue(covariance.cast<double>()) + 2.07 * covariance.trace()));
}

Estimate estimate_motion(const Cells& cells, std::span<const Reading> readings, Index cell, float spacing,
                         const LocalMotion& guess, WindowSize first) {
  const double strain = expected_strain(guess, spacing);
  Estimate best{guess};
  float best_level = kUnbounded;
  thread_local std::vector<Member> members;
  for (int size = first; size <= kLargeWindow; ++size) {
    members.clear();
    cells.for_each_around(cell, static_cast<WindowSize>(size), [&](Index other) {
      const Point offset = cells.centre(other) - cells.centre(cell);
      const Reading& reading = readings[other];
      const bool is_near = (reading.guess - guess.at(offset)).norm() < kSameBody * spacing + strain * offset.norm();
      if (reading.samples > 0 && is_near && std::ssize(members) < kWindowCells.back())
        members.push_back({&reading, offset});
    });
    if (members.size() < kFewestCells || !share_some_shape(members)) continue;
    weigh(members, guess);
    Estimate estimate = solve(members, strain);
    const float level = radius_at_95(estimate.covariance);
    estimate.is_fixed = estimate.is_fixed && level < kWorstLevel * spacing;
    // A larger window that contradicts a smaller one has reached other ground (Lepski 1991).
    if (best.is_fixed && (estimate.motion.shift - best.motion.shift).norm() > best_level) break;
    const bool is_better = estimate.is_fixed == best.is_fixed ? level > 0 && level < best_level : estimate.is_fixed;
    if (!is_better) continue;
    best = estimate;
    best_level = level;
    if (best.is_fixed && level < (size == kSmallWindow ? kFineLevel : kFairLevel) * spacing) break;
  }
  return best;
}

}  // namespace stillpoint
