#include "warp_fit.hpp"

#include <algorithm>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"
#include "surface_matcher.hpp"

namespace stillpoint {
namespace {

using Eigen::MatrixXd;
using Eigen::Vector3d;
using Eigen::VectorXd;

/// Rounds of weighing on one set of matches, which cost far less than matching anew.
constexpr int kReweightings = 4;
/// In deviations of a point: a step that moves the surface by less is lost in the noise of a patch.
constexpr double kNegligibleStep = 0.05;

/// A drone looks down on any ground that it can map from above. A face is photographed from the front.
Eigen::Matrix3d axes_of_dome(std::span<const Point> offsets, const Vector3d& up) {
  Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
  for (const Point& offset : offsets) scatter += (offset * offset.transpose()).cast<double>();
  const Eigen::Matrix3d main = Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>(scatter).eigenvectors();
  const Vector3d axis = std::abs(main.col(0).dot(up)) > method::kSameFace ? up : Vector3d(main.col(0));
  const Vector3d across = axis.cross(main.col(2)).normalized();
  Eigen::Matrix3d axes;
  axes << across.cross(axis).transpose(), across.transpose(), axis.transpose();
  return axes;
}

/// The inverse among the directions that are not held, and zero along those.
MatrixXd invert(const MatrixXd& hessian, const MatrixXd& held) {
  const MatrixXd identity = MatrixXd::Identity(held.rows(), held.cols());
  const double size = hessian.trace() + 1e-100;
  return (hessian + size * (1e6 * held + 1e-12 * identity)).ldlt().solve(identity);
}

}  // namespace

struct WarpFit::Equations {
  MatrixXd hessian;
  VectorXd gradient;
};

WarpFit::WarpFit(Survey& survey, const Probes& probes, const StableGroundOptions& options, const Corrections& wanted,
                 const Pose& motion)
    : survey_(survey),
      options_(options),
      wanted_(wanted),
      probes_(std::make_shared<Probes>(probes)),
      in_file_(gather<Vector3d>(survey.current.scan().points, probes.rows)),
      up_((motion * survey.current.pose()).linear().row(2)),
      motion_(motion) {
  warp_.centre = median_point(in_file_);
  std::vector<Point> offsets(in_file_.size());
  const auto measure_offsets = [&] {
    for (Index i = 0; i < offsets.size(); ++i)
      offsets[i] = survey.frame.step_to_local(in_file_[i] - warp_.centre).cast<float>();
  };
  measure_offsets();
  const MotionBasis around = MotionBasis::around(offsets);
  warp_.centre += survey.frame.step_to_file(around.pivot);
  basis_.radius = around.radius;
  measure_offsets();
  dome_axes_ = axes_of_dome(offsets, up_);
  warp_.dome_axis = dome_axes_.row(2);
  amounts_ = VectorXd::Zero(kShared);
  strip_of_.assign(offsets.size(), Strips::kNone);
  if (wanted.strips) choose_strips();
  // The first scores are those of the scan as it lies.
  if (!probes.warp.is_none()) observe();
  place_probes();
}

/// The largest strip carries the pose, and one with too few probes goes along with it.
void WarpFit::choose_strips() {
  const Scan& scan = survey_.current.scan();
  warp_.strips = Strips::of(scan, probes_->rows);
  if (warp_.strips.names.empty()) return;
  strip_of_ = warp_.strips.of_rows(scan.select(probes_->rows));
  std::vector<double> counts(warp_.strips.names.size());
  for (const std::uint16_t strip : strip_of_) ++counts[strip];
  *std::ranges::max_element(counts) = 0;
  Eigen::Index next = kShared;
  for (const double count : counts)
    columns_.push_back(count >= method::verdict::kFewestStableProbes ? std::exchange(next, next + 6) : 0);
  amounts_ = VectorXd::Zero(next);
}

Eigen::Index WarpFit::strip_column(Index probe) const {
  return strip_of_[probe] == Strips::kNone ? 0 : columns_[strip_of_[probe]];
}

WarpFit::Row WarpFit::row_at(const Point& offset, const Point& direction) const {
  const Vector3d lever = offset.cast<double>() / basis_.radius;
  const Vector3d along = direction.cast<double>();
  const Vector3d across = dome_axes_ * lever;
  Row row;
  row << basis_.jacobian(offset, direction), lever.dot(along), lever.dot(up_) * along.dot(up_),
      warp_.dome_axis.dot(along) * Vector3d(across.x() * across.x(), across.x() * across.y(), across.y() * across.y());
  return row;
}

double WarpFit::effect(Index probe, const VectorXd& amounts) const {
  const Row& row = contacts_[probe].row;
  const Eigen::Index column = strip_column(probe);
  return row.dot(amounts.head<kShared>()) + (column > 0 ? row.head<6>().dot(amounts.segment<6>(column)) : 0);
}

double WarpFit::variance(Index probe, const Row& shared, const Twist& of_strip) const {
  const double sum = shared.dot(covariance_.topLeftCorner<kShared, kShared>() * shared);
  const Eigen::Index column = strip_column(probe);
  if (column == 0) return sum;
  return sum + of_strip.dot(2 * covariance_.block<6, kShared>(column, 0) * shared +
                            covariance_.block<6, 6>(column, column) * of_strip);
}

void WarpFit::place_probes() {
  const double radius = basis_.radius;
  warp_.stretch =
      (amounts_[kScale] * Eigen::Matrix3d::Identity() + amounts_[kHeights] * up_ * up_.transpose()) / radius;
  Eigen::Matrix3d form = Eigen::Matrix3d::Zero();
  form.topLeftCorner<2, 2>() << amounts_[kDome], amounts_[kDome + 1], 0, amounts_[kDome + 2];
  warp_.dome = dome_axes_.transpose() * form * dome_axes_ / (radius * radius);
  warp_.strip_motions.assign(columns_.size(), Twist::Zero());
  for (std::size_t k = 0; k < columns_.size(); ++k) {
    if (columns_[k] > 0)
      warp_.strip_motions[k] << amounts_.segment<3>(columns_[k]) / radius, amounts_.segment<3>(columns_[k] + 3);
  }
  std::vector<Point> placed(in_file_.size());
  parallel_for(placed.size(), [&](std::size_t i) {
    placed[i] = (survey_.current.pose() * warp_.corrected(survey_.frame, in_file_[i], strip_of_[i])).cast<float>();
  });
  probes_->tree.refit(placed);
  probes_->warp = warp_;
}

void WarpFit::observe() {
  SurfaceMatcher matcher(*probes_, survey_, {}, options_.max_distance);
  std::vector<Match> matches;
  matcher.match(motion_, matches);
  const Columns& columns = survey_.reference.columns;
  const std::span<const std::uint8_t> anchor = columns.get_or_empty(keys::kAnchor);
  const std::span<const std::uint8_t> held_out = columns.get(keys::kHeldOut);
  const Eigen::Matrix3f back = (motion_ * survey_.current.pose()).linear().transpose().cast<float>();
  std::vector<std::uint8_t> allowed(matches.size(), 0);
  contacts_.assign(matches.size(), {Point::Zero(), Point::Zero()});
  parallel_for(matches.size(), [&](std::size_t i) {
    const Match& match = matches[i];
    if (!match.found()) return;
    allowed[i] = (anchor.empty() || anchor[match.target_index] == 1) && held_out[match.target_index] == 0;
    // At its foot on the reference. At the probe itself, a scale of heights would gain by flattening the noise.
    const Point normal = back * match.normal;
    const Point offset =
        survey_.frame.step_to_local(in_file_[i] - warp_.centre).cast<float>() - match.residual * normal;
    contacts_[i] = {offset, normal, matcher.fits()[i].tilt_variance(), row_at(offset, normal)};
  });
  patches_.emplace(*probes_, matches, matcher.fits(), allowed, basis_, survey_.reference.resolution());
  probes_->last_matches = matcher.take();
  average(VectorXd::Zero(amounts_.size()));
  if (first_.empty()) first_ = means_;
}

void WarpFit::average(const VectorXd& step) {
  const std::vector<Observation>& points = patches_->points;
  std::vector<float> residuals(points.size());
  parallel_for(points.size(),
               [&](Index i) { residuals[i] = points[i].residual + static_cast<float>(effect(i, step)); });
  means_.assign(points.size(), {});
  parallel_for(points.size(), [&](Index i) {
    if (!patches_->means[i].usable()) return;
    float sum = 0;
    float weights = 0;
    probes_->patches.for_each(i, [&](Index j) {
      if (!points[j].usable()) return;
      sum += std::copysign(1 / points[j].variance, contacts_[i].normal.dot(contacts_[j].normal)) * residuals[j];
      weights += 1 / points[j].variance;
    });
    means_[i] = {sum / weights, patches_->means[i].variance};
  });
}

std::vector<float> WarpFit::scores(std::span<const Mean> means, double correlated) {
  std::vector<float> scores(means.size());
  std::ranges::transform(means, scores.begin(), [&](const Mean& mean) {
    return mean.residual / std::sqrt(mean.variance + static_cast<float>(correlated * correlated));
  });
  return scores;
}

WarpFit::Equations WarpFit::equations(Index begin, Index end, const VectorXd& step) const {
  Equations sum{MatrixXd::Zero(step.size(), step.size()), VectorXd::Zero(step.size())};
  for (Index i = begin; i < end; ++i) {
    if (weights_[i] == 0) continue;
    const Row& row = contacts_[i].row;
    const Row weighted = weights_[i] * row;
    const double residual = patches_->points[i].residual + effect(i, step);
    sum.hessian.topLeftCorner<kShared, kShared>().noalias() += weighted * row.transpose();
    sum.gradient.head<kShared>() += residual * weighted;
    if (const Eigen::Index column = strip_column(i); column > 0) {
      sum.hessian.block<6, kShared>(column, 0).noalias() += weighted.head<6>() * row.transpose();
      sum.hessian.block<6, 6>(column, column).noalias() += weighted.head<6>() * row.head<6>().transpose();
      sum.gradient.segment<6>(column) += residual * weighted.head<6>();
    }
  }
  sum.hessian = sum.hessian.selfadjointView<Eigen::Lower>();
  return sum;
}

/// As FreeDirections does for a pose: an unknown is held unless the surface is clearly stiffer against it than noise
/// alone would make it.
void WarpFit::hold_free_unknowns() {
  std::vector<FreeDirections::Stiffness> of_strips((amounts_.size() - kShared) / 6);
  FreeDirections::Stiffness of_pose;
  MatrixXd total = MatrixXd::Zero(kShared, kShared);
  Row from_noise = Row::Zero();
  const auto noise = static_cast<float>(patches_->noise);
  constexpr std::size_t kEnoughPerBody = 2000;
  for (const Index i : even_sample(probes_->size(), kEnoughPerBody * (1 + of_strips.size()))) {
    if (weights_[i] == 0) continue;
    const auto& [offset, normal, tilt_variance, row] = contacts_[i];
    of_pose.add(basis_, offset, normal, tilt_variance, weights_[i]);
    if (const Eigen::Index column = strip_column(i); column > 0)
      of_strips[(column - kShared) / 6].add(basis_, offset, normal, tilt_variance, weights_[i]);
    total += weights_[i] * row * row.transpose();
    const Point across = normal.unitOrthogonal();
    from_noise +=
        weights_[i] *
        (tilt_variance * (row_at(offset, across).cwiseAbs2() + row_at(offset, normal.cross(across)).cwiseAbs2()) +
         (row_at(offset + noise * normal, normal) - row).cwiseAbs2());
  }
  held_ = MatrixXd::Identity(amounts_.size(), amounts_.size());
  held_.topLeftCorner<6, 6>() = FreeDirections(of_pose).projector();
  for (int k = kScale; k < kShared; ++k) {
    if (!(k < kDome ? wanted_.scale : wanted_.dome)) continue;
    // What is left of its stiffness once the pose and the unknowns before it have given way.
    held_(k, k) = 0;
    const double stiffness = 1 / invert(total, held_.topLeftCorner(kShared, kShared))(k, k);
    constexpr double kRounding = 1e-9;
    if (!(stiffness > method::ground::kClearlyStiffer * from_noise[k] + kRounding * total.trace())) held_(k, k) = 1;
  }
  for (Eigen::Index column = kShared; const FreeDirections::Stiffness& stiffness : of_strips) {
    held_.block<6, 6>(column, column) = FreeDirections(stiffness).projector();
    column += 6;
  }
}

VectorXd WarpFit::solve() {
  // What is held goes back to nothing.
  const VectorXd back = -held_ * amounts_;
  const Equations all = equations(0, probes_->size(), back);
  covariance_ = invert(all.hessian, held_);
  rigid_covariance_ = invert(all.hessian.topLeftCorner(6, 6), held_.topLeftCorner(6, 6));
  return back - covariance_ * all.gradient;
}

bool WarpFit::take(const VectorXd& step) {
  const Pose to_centre = survey_.current.pose() * Eigen::Translation3d(survey_.frame.to_local(warp_.centre));
  motion_ = motion_ * to_centre * basis_.motion(step.head<6>()) * to_centre.inverse();
  amounts_.tail(step.size() - 6) += step.tail(step.size() - 6);
  place_probes();
  const auto moved = [&](Index i) { return weights_[i] > 0 ? std::abs(effect(i, step)) : 0; };
  return !(quantile(sample_of(weights_.size(), moved), 0.99) > kNegligibleStep * patches_->noise);
}

bool WarpFit::step_robustly() {
  observe();
  weights_.resize(means_.size());
  VectorXd step;
  for (int round = 0; round < kReweightings; ++round) {
    // The allowance shrinks with the misfit, until it is that of the ground that agrees.
    const double allowance =
        kSigmaPerMad * median(sample_of(means_.size(), [&](Index i) { return std::abs(means_[i].residual); }));
    const std::vector<float> off = scores(allowance);
    const auto common = static_cast<float>(Probes::kPerPatch * allowance * allowance);
    parallel_for(weights_.size(), [&](std::size_t i) {
      const float closeness = 1 - std::pow(off[i] / static_cast<float>(options_.seed_sigmas), 2.0F);
      weights_[i] = closeness > 0 ? closeness * closeness / (patches_->points[i].variance + common) : 0;
    });
    if (round == 0) hold_free_unknowns();
    step = solve();
    average(step);
  }
  return take(step);
}

bool WarpFit::step_on(const RigidBody& body) {
  motion_ = body.solution.motion;
  observe();
  weights_.resize(means_.size());
  const auto common = static_cast<float>(Probes::kPerPatch * body.correlated * body.correlated);
  parallel_for(weights_.size(), [&](std::size_t i) {
    const Observation& point = patches_->points[i];
    weights_[i] = body.classes[i] == kStable && point.usable() ? 1 / (point.variance + common) : 0;
  });
  hold_free_unknowns();
  const VectorXd step = solve();
  average(step);

  // As for a rigid pose, the scatter between blocks of probes includes whatever errors they share.
  const double unknowns = static_cast<double>(step.size()) - held_.trace();
  constexpr Index kBlocks = 64;
  double scatter = 0;
  for (Index block = 0; block < kBlocks; ++block) {
    const VectorXd gradient =
        equations(block * probes_->size() / kBlocks, (block + 1) * probes_->size() / kBlocks, step).gradient;
    scatter += gradient.dot(covariance_ * gradient);
  }
  const double factor = std::max(1.0, scatter / std::max(unknowns, 1.0));
  covariance_ *= factor;
  rigid_covariance_ *= factor;
  return take(step);
}

std::vector<float> WarpFit::added_variances() const {
  std::vector<float> added(contacts_.size(), kUnknown);
  parallel_for(added.size(), [&](Index i) {
    if (contacts_[i].normal.isZero(0)) return;
    const Twist of_pose = contacts_[i].row.head<6>();
    added[i] = static_cast<float>(
        std::max(0.0, variance(i, contacts_[i].row, of_pose) - of_pose.dot(rigid_covariance_ * of_pose)));
  });
  return added;
}

WarpSizes WarpFit::sizes() const {
  const auto estimate = [&](const Row& row) -> std::optional<Estimate> {
    if ((row - held_.topLeftCorner<kShared, kShared>() * row).isZero(0)) return std::nullopt;
    return Estimate{row.dot(amounts_.head<kShared>()),
                    std::sqrt(row.dot(covariance_.topLeftCorner<kShared, kShared>() * row))};
  };
  const auto part_of = [](const Row& row, int first, int end) {
    Row part = Row::Zero();
    part.segment(first, end - first) = row.segment(first, end - first);
    return part;
  };
  const auto done_by = [&](const Row& row) { return row.dot(amounts_.head<kShared>()); };
  WarpSizes sizes{.plan_scale = estimate(Row::Unit(kScale) / basis_.radius),
                  .height_scale = estimate((Row::Unit(kScale) + Row::Unit(kHeights)) / basis_.radius)};

  struct Sums {
    double count = 0;
    Vector3d offset = Vector3d::Zero();
    double squares = 0;
    double variances = 0;
  };
  std::vector<Sums> of_strips(columns_.size());
  Row highest = Row::Zero();
  const std::vector<Index> used = indices_where(weights_.size(), [&](Index i) { return weights_[i] > 0; });
  for (const Index i : used) {
    const Contact& contact = contacts_[i];
    sizes.effect_of_scale += std::pow(done_by(part_of(contact.row, kScale, kDome)), 2);
    sizes.effect_of_dome += std::pow(done_by(part_of(contact.row, kDome, kShared)), 2);
    const Row height = part_of(row_at(contact.offset, warp_.dome_axis.cast<float>()), kDome, kShared);
    if (std::abs(done_by(height)) > std::abs(done_by(highest))) highest = height;
    if (const Eigen::Index column = strip_column(i); column > 0) {
      Sums& sums = of_strips[strip_of_[i]];
      sums.count += 1;
      sums.offset += contact.offset.cast<double>();
      sums.squares += std::pow(contact.row.head<6>().dot(amounts_.segment<6>(column)), 2);
      sums.variances += variance(i, Row::Zero(), contact.row.head<6>());
    }
  }
  for (double* squares : {&sizes.effect_of_scale, &sizes.effect_of_dome})
    *squares = std::sqrt(*squares / std::max(1.0, static_cast<double>(used.size())));
  sizes.dome = estimate(highest);
  for (std::size_t k = 0; k < of_strips.size(); ++k) {
    const auto& [count, offset, squares, variances] = of_strips[k];
    if (count == 0) continue;
    const Twist& motion = warp_.strip_motions[k];
    const Vector3d shift = motion.head<3>().cross(offset / count) + motion.tail<3>();
    sizes.strips.push_back({warp_.strips.names[k],
                            (motion_ * survey_.current.pose()).linear() * shift,
                            {std::sqrt(squares / count), std::sqrt(variances / count)}});
  }
  return sizes;
}

}  // namespace stillpoint
