#include "window.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"
#include "window_sums.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;
using method::ground::kClearlyStiffer;

/// The median of chi-squared with three degrees of freedom.
constexpr double kUsualMisfit = 2.37;

/// The unknowns are the three columns of the gradient, and then the shift. A matrix over them has 4 x 4 blocks.
constexpr int kShift = 3;
using Blocks = std::array<std::array<Eigen::Matrix3d, 4>, 4>;

double misfit_of(const Member& member, const LocalMotion& motion) {
  const Eigen::Vector3d& shift = member.reading->shift;
  const Point there = motion.at(member.offset);
  return member.reading->figures.misfit(shift.x() - there.x(), shift.y() - there.y(), shift.z() - there.z());
}

/// Cells beyond a shear zone fit the guess far worse than the others do, and lose their weight.
void weigh(std::span<Member> members, const LocalMotion& guess) {
  std::array<double, kWindowCells.back()> unusual;
  std::ptrdiff_t count = 0;
  for (Member& member : members) {
    unusual[count] = member.weight = misfit_of(member, guess);
    count += member.weight > kUsualMisfit ? 1 : 0;
  }
  // The median counts only if it is among those.
  const std::ptrdiff_t middle = std::ssize(members) / 2 - (std::ssize(members) - count);
  if (middle >= 0) std::nth_element(unusual.begin(), unusual.begin() + middle, unusual.begin() + count);
  const double limit = kLargeMisfit * (middle >= 0 ? unusual[middle] / kUsualMisfit : 1);
  for (Member& member : members) member.weight = limit * limit / (limit * limit + member.weight * member.weight);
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
  Reading::Figures sum{};
  for (const Member& member : members)
    std::ranges::transform(sum.all, member.reading->figures.all, sum.all.begin(), std::plus());
  return (sum.information() - kClearlyStiffer / 2 * sum.spurious()).llt().info() == Eigen::Success;
}

/// More than the usual, if the guess has already found more.
double expected_strain(const LocalMotion& guess, float spacing) {
  const double found = (guess.gradient + guess.gradient.transpose()).norm() / 2;
  return std::clamp(std::max(guess.shift.norm() / (kSpacingsPerStretch * spacing), found), kLeastStrain, kMostStrain);
}

void add_prior_on_gradient(Blocks& normal, double strain) {
  const double stretching = 1 / (strain * strain);
  const double turning = 1 / (kUsualTurn * kUsualTurn);
  for (int a = 0; a < 3; ++a) {
    normal[a][a].diagonal().array() += (stretching + turning) / 2;
    for (int b = 0; b <= a; ++b) normal[a][b](b, a) += (stretching - turning) / 2;
  }
}

/// The solution, and how each block of it follows from a pull on the shift. That of the shift is its covariance.
struct WindowSolution {
  std::array<Eigen::Vector3d, 4> unknowns;
  std::array<Eigen::Matrix3d, 4> influence;
};

/// Gaussian elimination, block by block.
WindowSolution eliminate(const WindowSums& sums, double strain) {
  Blocks normal;
  std::array<Eigen::Vector3d, 4> pull;
  for (int a = 0; a < 4; ++a) {
    pull[a] = sums[kShift][a].pull();
    for (int b = 0; b <= a; ++b) normal[a][b] = sums[a][b].information();
  }
  add_prior_on_gradient(normal, strain);
  Blocks factor;
  for (int k = 0; k < 4; ++k) {
    factor[k][k] = normal[k][k].inverse();
    for (int a = k + 1; a < 4; ++a) {
      factor[a][k] = normal[a][k] * factor[k][k];
      pull[a] -= factor[a][k] * pull[k];
      for (int b = k + 1; b <= a; ++b) normal[a][b] -= factor[a][k] * normal[b][k].transpose();
    }
  }
  WindowSolution found;
  for (int k = kShift; k >= 0; --k) {
    found.unknowns[k] = factor[k][k] * pull[k];
    found.influence[k] = k == kShift ? factor[k][k] : Eigen::Matrix3d::Zero();
    for (int a = k + 1; a < 4; ++a) {
      found.unknowns[k] -= factor[a][k].transpose() * found.unknowns[a];
      found.influence[k] -= factor[a][k].transpose() * found.influence[a];
    }
  }
  return found;
}

Estimate solve(std::span<const Member> members, double strain) {
  WindowSums sums;
  sum_over_window(members, sums);
  const auto [unknowns, influence] = eliminate(sums, strain);
  const Eigen::Matrix3d& covariance = influence[kShift];
  const bool is_solved = covariance.diagonal().minCoeff() > 0 && covariance.determinant() > 0;
  if (!is_solved) return {};
  LocalMotion motion{unknowns[kShift].cast<float>()};
  for (int axis = 0; axis < 3; ++axis) motion.gradient.col(axis) = unknowns[axis].cast<float>();

  Eigen::Matrix3d half = Eigen::Matrix3d::Zero();
  for (int a = 0; a < 4; ++a) {
    Eigen::Matrix3d row = sums[a][a].spurious() * influence[a] / 2;
    for (int b = 0; b < a; ++b) row += sums[a][b].spurious() * influence[b];
    half += influence[a].transpose() * row;
  }
  const Eigen::Matrix3d from_spurious = half + half.transpose();
  double misfit = 0;
  double weights = 0;
  for (const Member& member : members) {
    misfit += member.weight * misfit_of(member, motion);
    weights += member.weight;
  }
  const double spurious = largest_share(from_spurious, covariance);
  // A rigid motion takes six degrees of freedom. The scatter of few cells is itself uncertain, as in Student's t.
  const double freedom = std::max(1.0, 3 * weights - 6);
  const double scatter = std::max(1.0, misfit / freedom) * (1 + 4 / freedom);
  const double real = std::max(1 - spurious, 0.1);
  return {motion, (covariance * scatter / (real * real)).cast<float>(),
          spurious * kClearlyStiffer < 1 && sums[kShift][kShift].samples() >= kFewestInWindow,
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
  thread_local std::vector<Member> room;
  std::vector<Member>& members = room;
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
