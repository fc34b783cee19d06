#include "stillpoint/maps/projection.hpp"

#include <map>
#include <numeric>

#include <Eigen/Eigenvalues>
#include <fmt/format.h>

#include "stillpoint/core/column_keys.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "tube.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kMostNormals = 12000;
/// The cosines of 35 and of 70 degrees: ground is shown in plan up to the one, and a face upright from the other.
constexpr float kGround = 0.82F;
constexpr float kWall = 0.34F;

/// Of a direction in plan, clockwise from +y.
std::string bearing(const Point& direction) {
  const double degrees = bearing_of(direction.cast<double>());
  return fmt::format("{} ({}° from +y)", compass_point(degrees), std::lround(degrees) % 360);
}

}  // namespace

Eigen::Matrix3f Projection::looking_from(const Point& direction) {
  const Point towards = direction.normalized();
  const Point right =
      std::abs(towards.z()) > kGround ? Point::UnitX() - towards.x() * towards : Point::UnitZ().cross(towards);
  Eigen::Matrix3f axes;
  axes << right.normalized().transpose(), towards.cross(right).normalized().transpose(), towards.transpose();
  return axes;
}

Projection Projection::plan(const Frame& frame) {
  Projection projection;
  if (frame.axes.isIdentity(0)) projection.offset_.head<2>() = frame.origin.head<2>();
  return projection;
}

Projection Projection::suiting(std::span<const Point> points, std::span<const Point> normals, const Frame& frame,
                               Index focus) {
  std::vector<Index> chosen = even_sample(static_cast<Index>(normals.size()), kMostNormals);
  std::erase_if(chosen, [&](Index i) { return !(normals[i].squaredNorm() > 0.5F); });
  if (chosen.empty()) return plan(frame);
  const std::vector<Point> places = gather(points, chosen);
  const std::vector<Point> directions = gather(normals, chosen);
  Point mean = Point::Zero();
  Eigen::Matrix3f scatter = Eigen::Matrix3f::Zero();
  for (const Point& normal : directions) mean += normal, scatter += normal * normal.transpose();
  mean /= static_cast<float>(chosen.size());
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3f> spread(scatter / static_cast<float>(chosen.size()));

  const bool has_focus = focus != kNoIndex && normals[focus].squaredNorm() > 0.5F;
  const bool may_be_tube = spread.eigenvalues()[0] < 0.12F && spread.eigenvalues()[1] > 0.15F;
  if (auto tube = may_be_tube ? Tube::fit(places, directions, spread.eigenvectors().col(0)) : std::nullopt) {
    Projection unrolled;
    unrolled.kind_ = Kind::kUnrolled;
    unrolled.closed_ = true;
    Point side =
        tube->is_upright() ? Point(-Point::UnitY()) : tube->axis().cross(Point::UnitZ()).normalized() + Point::UnitZ();
    if (has_focus) side = (tube->seen_from_inside() ? -1.0F : 1.0F) * tube->axes_at(points[focus]).row(2);
    unrolled.camera_ = looking_from(side);
    // A shaft's levels are the files' heights.
    if (std::abs(tube->axis().z()) > 0.999F) {
      unrolled.offset_.y() = frame.height_of_origin() + places[0].z() - tube->unroll(places[0]).y();
    }
    unrolled.tube_ = std::make_shared<Tube>(*std::move(tube));
    return unrolled;
  }
  if (mean.norm() > 0.3F) return facing(mean.normalized(), places, frame);

  // The normals of a closed surface cancel, and so do those of any that were never oriented.
  Point main = spread.eigenvectors().col(2);
  if (spread.eigenvalues()[2] > 0.7F) return facing(main.z() < 0 ? -main : main, places, frame);
  Projection closed = has_focus ? facing(normals[focus], places, frame) : plan(frame);
  closed.closed_ = true;
  const Point centre = std::reduce(places.begin(), places.end(), Point(0, 0, 0)) / static_cast<float>(places.size());
  if (has_focus && normals[focus].dot(points[focus] - centre) < 0) closed.camera_ = looking_from(-normals[focus]);
  return closed;
}

Projection Projection::facing(Point front, std::span<const Point> places, const Frame& frame) {
  if (front.z() > kGround) return plan(frame);
  Projection projection;
  projection.kind_ = std::abs(front.z()) < kWall ? Kind::kElevation : Kind::kOblique;
  if (projection.kind_ == Kind::kElevation) front.z() = 0;
  projection.camera_ = projection.axes_ = looking_from(front.z() < -kGround ? Point(-Point::UnitZ()) : front);
  for (int axis = 0; axis < 2; ++axis) {
    const auto coordinate = [&](std::size_t i) { return projection.axes_.row(axis).dot(places[i]); };
    projection.offset_[axis] = -quantile(sample_of(places.size(), coordinate), 0.001);
  }
  if (projection.kind_ == Kind::kElevation) projection.offset_.y() = frame.height_of_origin();
  return projection;
}

Index main_change(const Columns& change) {
  if (!change.contains(keys::kRegion) || !change.contains(keys::kDisplacement)) return kNoIndex;
  const std::span<const Index> regions = change.get(keys::kRegion);
  const std::span<const float> displacement = change.get(keys::kDisplacement);
  // In a series, the numbers are not in the order of size.
  std::map<Index, std::size_t> sizes;
  for (const Index i : even_sample(static_cast<Index>(regions.size()), 100'000)) ++sizes[regions[i]];
  sizes.erase(0);
  const Index number =
      sizes.empty() ? 1 : std::ranges::max_element(sizes, {}, [](const auto& size) { return size.second; })->first;
  const std::vector<Index> largest = indices_where(regions.size(), [&](Index i) { return regions[i] == number; });
  return largest.empty() ? kNoIndex : std::ranges::max(largest, {}, [&](Index i) { return std::abs(displacement[i]); });
}

Eigen::Vector3d Projection::unrolled(const Point& point) const { return tube_->unroll(point); }

Eigen::Matrix3f Projection::tube_axes(const Point& point) const { return tube_->axes_at(point); }

std::string Projection::description() const {
  if (kind_ == Kind::kPlan) return "Seen from above, with north (+y) up.";
  if (tube_) {
    const char* side = tube_->seen_from_inside() ? "inside" : "outside";
    return tube_->is_upright()
               ? fmt::format("Unrolled and seen from {}. The distance around starts in the north (+y).", side)
               : fmt::format("Unrolled and seen from {}. The axis runs towards the {}, and the crown is at 0.", side,
                             bearing(tube_->axis()));
  }
  const Point view = -axes_.row(2);
  if (view.z() > kGround) return "Seen from below, with north (+y) down.";
  if (kind_ == Kind::kElevation) return fmt::format("Seen from the side, looking {}.", bearing(view));
  return fmt::format("Seen face-on, looking {} and {:.0f}° {}.", bearing(view),
                     std::asin(std::abs(view.z())) / kRadiansPerDegree, view.z() < 0 ? "down" : "up");
}

bool Projection::is_upright_tube() const { return tube_ && tube_->is_upright(); }

bool Projection::is_seen_from_inside() const { return tube_ && tube_->seen_from_inside(); }

const char* Projection::axis_name(int axis) const {
  if (kind_ == Kind::kPlan) return axis == 0 ? "x" : "y";
  if (tube_) return (axis == 1) == tube_->is_upright() ? "Along the axis" : "Around";
  if (axis == 0) return "Along the face";
  return kind_ == Kind::kElevation ? "Height" : "Up the face";
}

}  // namespace stillpoint
