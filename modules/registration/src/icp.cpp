#include "stillpoint/registration/icp.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/stopwatch.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kFewestMatches = 6;

/// The loss of one iteration, with its scale fixed from that iteration's residuals.
class ScaledLoss {
 public:
  ScaledLoss(std::span<const Match> matches, const IcpOptions& options, double floor) : loss_(options.loss) {
    std::vector<float> residuals(matches.size());
    parallel_for(matches.size(), [&](std::size_t i) { residuals[i] = matches[i].residual; });
    // Distances have no sign, so they spread about zero and not about their median.
    const bool distances = options.residual == Residual::kPoint;
    sigma_ = (distances ? kSigmaPerMad * median(residuals) : robust_spread(residuals).sigma) + floor;
    cutoff_ = options.cauchy_constant * sigma_;
    if (loss_ == Loss::kTrimmed) {
      for (float& residual : residuals) residual = std::abs(residual);
      cutoff_ = quantile(std::move(residuals), options.keep);
    }
  }

  [[nodiscard]] double sigma() const { return sigma_; }

  /// Equation 13, without the reliability.
  [[nodiscard]] double weight(double residual) const {
    if (loss_ == Loss::kCauchy) return 1 / (sigma_ * sigma_ * (1 + residual * residual / (cutoff_ * cutoff_)));
    return loss_ == Loss::kTrimmed && std::abs(residual) > cutoff_ ? 0 : 1 / (sigma_ * sigma_);
  }

  /// Equation 12.
  [[nodiscard]] double cost(double residual) const {
    double square = residual * residual;
    if (loss_ == Loss::kCauchy) square = cutoff_ * cutoff_ * std::log1p(square / (cutoff_ * cutoff_));
    if (loss_ == Loss::kTrimmed) square = std::min(square, cutoff_ * cutoff_);
    return square / (2 * sigma_ * sigma_);
  }

 private:
  Loss loss_;
  double sigma_;
  double cutoff_;
};

/// Equation 11 after a further motion, on the same matches, so that it measures the step and not a change of partners.
double objective(std::span<const Match> matches, std::span<const float> reliabilities, const ScaledLoss& loss,
                 const Pose& motion) {
  return parallel_sum(matches.size(), 0.0, [&](double& sum, std::size_t i) {
    const Match& match = matches[i];
    if (!match.found()) return;
    const Eigen::Vector3d offset = motion * match.source.cast<double>() - match.target.cast<double>();
    const double residual = match.normal.isZero(0) ? offset.norm() : offset.dot(match.normal.cast<double>());
    sum += reliabilities[i] * loss.cost(residual);
  });
}

/// Matches that change with the pose can trap ICP in a cycle. Each step that undoes the one before is shortened more,
/// which brings the pose to rest inside the cycle.
class CycleDamper {
 public:
  Twist damp(const Twist& step) {
    const bool reverses = step.dot(previous_) < -0.3 * step.norm() * previous_.norm();
    share_ = reverses ? share_ / 2 : std::min(1.0, share_ * 1.15);
    previous_ = step;
    return share_ * step;
  }

 private:
  Twist previous_ = Twist::Zero();
  double share_ = 1;
};

}  // namespace

void IcpPolicy::match(std::span<const Point> source, const Pose& pose, Epoch& target, const IcpOptions& options,
                      std::vector<Match>& matches) {
  const float gate = options.max_distance ? static_cast<float>(options.max_distance->in(target.scale())) : kUnbounded;
  match_points(source, pose, target, options.residual, gate, matches);
  if (!target.columns.contains(keys::kAnchor)) return;
  const std::span<const std::uint8_t> anchor = target.columns.get(keys::kAnchor);
  for (Match& match : matches) {
    if (match.found() && !may_match(anchor[match.target_index])) match = Match::none(match.source);
  }
}

IcpResult run_icp(std::span<const Point> source, Epoch& target, const IcpOptions& options, IcpPolicy& policy,
                  const Pose& guess) {
  const Scale scale = target.scale();
  const MotionBasis source_basis = MotionBasis::around(source);
  const double shift_tolerance = options.translation_tolerance.in(scale);
  const double turn_tolerance = options.rotation_tolerance
                                    ? *options.rotation_tolerance * kRadiansPerDegree * source_basis.radius
                                    : shift_tolerance;

  IcpResult result;
  Solution& solution = result.solution;
  solution.motion = guess;
  solution.termination = ran_out_of_iterations(options.max_iterations);
  std::vector<Match> matches;
  std::vector<float> reliabilities;
  std::vector<float> weights(source.size());
  CycleDamper damper;
  while (!solution.converged && solution.iterations < options.max_iterations) {
    Stopwatch watch;
    policy.match(source, solution.motion, target, options, matches);
    result.matches = std::ranges::count_if(matches, &Match::found);
    result.matching_seconds += watch.lap();
    if (result.matches < kFewestMatches) {
      solution.termination = fmt::format("only {} points lay within max_distance of the reference", result.matches);
      break;
    }
    const MotionBasis basis{solution.motion * source_basis.pivot, source_basis.radius};
    const IcpState state{solution.iterations++, solution.motion, basis, matches};
    reliabilities.assign(source.size(), 1);
    policy.weigh(state, reliabilities);

    watch.lap();
    const ScaledLoss loss(matches, options, target.resolution());
    parallel_for(source.size(), [&](std::size_t i) {
      weights[i] = matches[i].found() ? static_cast<float>(reliabilities[i] * loss.weight(matches[i].residual)) : 0;
    });
    if (static_cast<std::size_t>(std::ranges::count_if(weights, [](float w) { return w > 0; })) < kFewestMatches) {
      solution.termination = "too few matches were reliable";
      break;
    }
    const NormalEquations equations = NormalEquations::of(matches, weights, basis);
    result.sigma = loss.sigma();
    result.eigenvalues = Spectrum(equations.hessian).values;
    result.degenerate = result.eigenvalues[5] > options.max_condition * result.eigenvalues[0];

    const Twist step = damper.damp(policy.step(state, equations, equations.solve(options.max_condition)));
    const Pose motion = basis.motion(step);
    solution.motion = motion * solution.motion;  // Equation 16

    // Equation 17. Costs are in squared standard deviations, so 1 is a negligible floor for their sum.
    if (step.head<3>().norm() < turn_tolerance && step.tail<3>().norm() < shift_tolerance) {
      const double before = objective(matches, reliabilities, loss, Pose::Identity());
      const double after = objective(matches, reliabilities, loss, motion);
      solution.converged = std::abs(after - before) < options.objective_tolerance * (before + 1);
    }
    result.solving_seconds += watch.lap();
  }
  if (solution.converged) solution.termination = "it converged";
  return result;
}

void IcpResult::record(Findings& findings) const {
  findings.record("matches", static_cast<double>(matches));
  findings.record("residual_sigma", sigma);
  findings.record("eigenvalues", std::vector<double>(eigenvalues.begin(), eigenvalues.end()));
  findings.record("condition_number", eigenvalues[5] / std::max(eigenvalues[0], 0.0));
  findings.record("conditioning", degenerate ? "degenerate" : "well conditioned");
  findings.record("matching_seconds", matching_seconds);
  findings.record("solving_seconds", solving_seconds);
}

std::vector<Index> icp_sample(const Epoch& epoch, const IcpOptions& options) {
  return even_sample(epoch.size(), options.max_points ? *options.max_points : epoch.size());
}

Solution IcpStage::solve(Survey& survey, Findings& findings) {
  IcpPolicy plain;
  const std::vector<Point> source = gather(survey.current.points(), icp_sample(survey.current, options));
  const IcpResult result = run_icp(source, survey.reference, options, plain);
  result.record(findings);
  return result.solution;
}

}  // namespace stillpoint
