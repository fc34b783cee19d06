#include "control_fit.hpp"

#include <Eigen/Cholesky>

namespace stillpoint {
namespace {

/// Targets that lie nearly in one line leave the turn about it open. It counts as known while it moves the site by
/// under this many times a target's own error.
constexpr double kMostExtrapolation = 30;

}  // namespace

bool ControlFit::is_consistent() const {
  // Chance exceeds this about once in a thousand, at any number of targets.
  return squares <= freedom + 3 * std::sqrt(2 * freedom) + 6;
}

ControlFit ControlFit::of(std::span<const TargetPair> targets, std::vector<bool> used, const MotionBasis& basis,
                          const RigidBody* surface) {
  ControlFit fit{.used = std::move(used)};
  const Matrix6d of_surface = surface != nullptr ? surface->free.invert(surface->covariance) : Matrix6d::Zero();
  double largest_variance = 0;
  for (int round = 0; round < 4; ++round) {
    const Twist off = basis.step(surface != nullptr ? fit.motion * surface->solution.motion.inverse() : fit.motion);
    // What nothing fixes stays where it is, since the scans are no farther apart than the site is wide.
    NormalEquations equations{of_surface + Matrix6d::Identity() / (basis.radius * basis.radius), of_surface * off};
    fit.squares = off.dot(of_surface * off);
    fit.freedom = surface != nullptr ? -static_cast<double>(surface->free.count()) : -6;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (!fit.used[k]) continue;
      const Eigen::Vector3d moved = fit.motion * targets[k].current;
      const Eigen::Matrix3d whiten = Eigen::Matrix3d(targets[k].covariance.llt().matrixL()).inverse();
      for (const auto& row : whiten.rowwise()) {
        const double residual = row.dot(moved - targets[k].reference);
        equations.add(basis.jacobian(moved.cast<float>(), row.transpose().cast<float>()), residual, 1);
        fit.squares += residual * residual;
        ++fit.freedom;
      }
      largest_variance = std::max(largest_variance, targets[k].covariance.trace() / 3);
    }
    fit.covariance = FreeDirections().invert(equations.hessian);
    fit.motion = basis.motion(-fit.covariance * equations.gradient) * fit.motion;
  }
  fit.is_complete = Spectrum(fit.covariance).values[5] < kMostExtrapolation * kMostExtrapolation * largest_variance;
  fit.freedom = std::max(fit.freedom, 1.0);
  fit.covariance *= std::max(1.0, fit.squares / fit.freedom);
  return fit;
}

ControlFit ControlFit::of_majority(std::span<const TargetPair> targets, const MotionBasis& basis) {
  ControlFit all = of(targets, std::vector(targets.size(), true), basis);
  ControlFit fit = all;
  for (std::size_t left = targets.size();
       !fit.is_consistent() && left > std::max<std::size_t>(3, targets.size() / 2 + 1); --left) {
    std::vector<ControlFit> tries;
    for (std::size_t k = 0; k < targets.size(); ++k) {
      if (!fit.used[k]) continue;
      std::vector<bool> others = fit.used;
      others[k] = false;
      tries.push_back(of(targets, std::move(others), basis));
    }
    fit = std::ranges::min(tries, {}, &ControlFit::squares);
    // If the others agree as well without another target, which one moved cannot be told.
    if (std::ranges::count_if(tries, &ControlFit::is_consistent) > 1) return all;
  }
  return fit.is_consistent() && fit.is_complete ? fit : all;
}

}  // namespace stillpoint
