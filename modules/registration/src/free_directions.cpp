#include "stillpoint/registration/free_directions.hpp"

#include <Eigen/Cholesky>
#include <fmt/format.h>

#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::ground;

/// Slopes of a thousandth are no shape to align on, even without noise.
constexpr double kLeastTiltVariance = 1e-6;

/// Appends the part of `direction` that is at right angles to the others, if it is at least this long.
void append_orthonormal(std::vector<Twist>& directions, Twist direction, double least) {
  for (const Twist& known : directions) direction -= known.dot(direction) * known;
  if (direction.norm() > least) directions.emplace_back(direction.normalized());
}

/// The matrix along the fixed directions, and a stiff spring along the free ones.
Matrix6d regular(const Matrix6d& hessian, const Matrix6d& free) {
  const Matrix6d fixed = Matrix6d::Identity() - free;
  const Matrix6d springs = (hessian.trace() + 1e-100) * (free + 1e-12 * fixed);
  return free.isZero(0) ? Matrix6d(hessian + springs) : Matrix6d(fixed * hessian * fixed + springs);
}

std::string axis_name(Eigen::Vector3d axis) {
  int largest = 0;
  axis.normalize();
  if (axis.cwiseAbs().maxCoeff(&largest) > 0.9995) return {"xyz"[largest]};
  axis *= std::copysign(1.0, axis[largest]);
  return fmt::format("({:.2f}, {:.2f}, {:.2f})", axis.x(), axis.y(), axis.z());
}

}  // namespace

void FreeDirections::Stiffness::add(const MotionBasis& basis, const Point& point, const Point& normal,
                                    double tilt_variance, double weight) {
  const auto outer = [&](const Point& direction) -> Matrix6d {
    const Twist row = basis.jacobian(point, direction);
    return row * row.transpose();
  };
  const Point across = normal.unitOrthogonal();
  total += weight * outer(normal);
  from_noise += weight * (tilt_variance + kLeastTiltVariance) * (outer(across) + outer(normal.cross(across)));
}

FreeDirections::Stiffness& FreeDirections::Stiffness::operator+=(const Stiffness& other) {
  total += other.total;
  from_noise += other.from_noise;
  return *this;
}

FreeDirections::FreeDirections(const Stiffness& stiffness) {
  // The generalised eigenproblem total x = ratio * from_noise x, by way of the Cholesky factor.
  const Matrix6d noise = stiffness.from_noise + (1e-9 * stiffness.total.trace() + 1e-100) * Matrix6d::Identity();
  const Matrix6d whiten = Matrix6d(noise.llt().matrixL()).inverse();
  const Spectrum ratios(whiten * stiffness.total * whiten.transpose());
  std::vector<Twist> found;
  for (int i = 0; i < 6 && ratios.values[i] < kClearlyStiffer; ++i) {
    append_orthonormal(found, (whiten.transpose() * ratios.vectors.col(i)).normalized(), 0);
  }
  for (const Twist& direction : found) projector_ += direction * direction.transpose();

  // Any basis of that space would do, but people want slides apart from turns, and along the axes if they can be.
  Matrix6d turning = Matrix6d::Zero();
  turning.diagonal().head<3>().setOnes();
  const Spectrum by_turn(projector_ * turning * projector_ + 2 * (Matrix6d::Identity() - projector_));
  Matrix6d slides = Matrix6d::Zero();
  for (int i = 0; i < 6 && by_turn.values[i] < 0.01; ++i)
    slides += by_turn.vectors.col(i) * by_turn.vectors.col(i).transpose();
  for (const Matrix6d& space : {slides, projector_}) {
    for (const double least : {0.9, 0.3}) {
      for (const int axis : {3, 4, 5, 0, 1, 2}) append_orthonormal(directions_, space.col(axis), least);
    }
  }
}

Matrix6d FreeDirections::invert(const Matrix6d& hessian) const {
  const Matrix6d fixed = Matrix6d::Identity() - projector_;
  return fixed * regular(hessian, projector_).llt().solve(fixed);
}

Twist FreeDirections::solve(const NormalEquations& equations) const {
  const Matrix6d fixed = Matrix6d::Identity() - projector_;
  return -fixed * regular(equations.hessian, projector_).llt().solve(fixed * equations.gradient);
}

std::vector<std::string> FreeDirections::names() const {
  std::vector<std::string> names;
  for (const Twist& direction : directions_) {
    const bool slides = direction.head<3>().norm() < 0.1;
    names.push_back(slides ? "sliding along " + axis_name(direction.tail<3>())
                           : "turning about " + axis_name(direction.head<3>()));
  }
  return names;
}

}  // namespace stillpoint
