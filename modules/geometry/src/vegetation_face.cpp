#include "vegetation_face.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::plants;

/// Each halves the points, so that the last fit rests on the rearmost eighth or so.
constexpr int kStepsBack = 2;
/// From there, the fit to a sheet with normal noise is back at its middle after this many steps.
constexpr int kStepsToSettle = 4;

using Values = Eigen::Array<float, kPatchPoints, 1>;

/// In the patch's own axes, with the mean of the two deviations along it as the unit.
struct Patch {
  Values u;
  Values v;
  Values height;
};

/// A disc has twice that unit as its radius.
const float kBandFloor = kLeastBand * std::sqrt(4 * std::numbers::pi_v<float> / kPatchPoints);

/// 1 where the value is at most the limit, and 0 elsewhere.
Values at_most(const Values& values, float limit) {
  Values flags;
  for (int i = 0; i < kPatchPoints; ++i) flags[i] = values[i] <= limit ? 1.0F : 0.0F;
  return flags;
}

class Face {
 public:
  /// The rear of the patch, if its heights times `side` count forwards.
  Face(const Patch& patch, float side) : ahead_(side * patch.height) {
    for (int step = 0; step < kStepsBack; ++step) fit(patch, at_most(ahead_, 0));
    for (int step = 0; step < kStepsToSettle; ++step) {
      measure_scatter();
      fit(patch, at_most(ahead_.abs(), kFitSigmas * sigma_));
    }
    measure_scatter();
  }

  [[nodiscard]] bool is_real() const {
    return count_ >= kLeastOnFace && sigma_ * sigma_ < kThickestFace * kThickestFace * squared_radius_ / 2 &&
           at_most(ahead_, -band()).sum() <= kMostBehind * count_;
  }
  [[nodiscard]] float band() const { return std::max(kBandSigmas * sigma_, kBandFloor); }
  [[nodiscard]] bool holds(int point) const { return std::abs(ahead_[point]) < band(); }
  /// Whether the face's points lie all around the point's foot. Beyond them, the surface may turn or step.
  [[nodiscard]] bool surrounds(float u, float v) const {
    return (Eigen::Vector2f(u, v) - centre_).squaredNorm() < squared_radius_;
  }

 private:
  void fit(const Patch& patch, const Values& used) {
    count_ = used.sum();
    const float share = 1 / std::max(count_, 1.0F);
    centre_ = share * Eigen::Vector2f((used * patch.u).sum(), (used * patch.v).sum());
    const Values u = patch.u - centre_.x();
    const Values v = patch.v - centre_.y();
    const Values used_u = used * u;
    const Values used_v = used * v;
    const float coupling = (used_u * v).sum();
    constexpr float kDamping = 0.01F;  // Leaves the tilt across a single line of points as it is.
    const Eigen::Matrix2f moments{{(used_u * u).sum() + kDamping, coupling}, {coupling, (used_v * v).sum() + kDamping}};
    const Eigen::Vector2f tilt = moments.inverse() * Eigen::Vector2f((used_u * ahead_).sum(), (used_v * ahead_).sum());
    const float offset = share * (used * ahead_).sum();
    ahead_ -= offset + tilt.x() * u + tilt.y() * v;
    squared_radius_ = share * moments.trace();
  }

  /// From the points behind the plane, but for strays beyond the band so far.
  void measure_scatter() {
    constexpr float kFittedBehind = 1.5F;  // Half of the plane's three parameters.
    constexpr float kRounding = 1e-3F;
    const Values behind = at_most(ahead_, 0) * at_most(-ahead_, band());
    sigma_ = std::sqrt((behind * ahead_.square()).sum() / std::max(behind.sum() - kFittedBehind, 1.0F)) + kRounding;
  }

  /// Each point's distance before the plane.
  Values ahead_;
  float sigma_ = kUnbounded;
  float count_ = 0;
  Eigen::Vector2f centre_;
  float squared_radius_ = 0;
};

}  // namespace

std::array<Place, kPatchPoints> places_in_patch(std::span<const Point> points, const Shape& shape) {
  const float per_unit = 1 / std::sqrt((shape.variances[0] + shape.variances[1]) / 2);
  const Point first_axis = shape.normal.unitOrthogonal();
  const Point second_axis = shape.normal.cross(first_axis);
  Patch patch;
  for (int i = 0; i < kPatchPoints; ++i) {
    const Point offset = (points[i] - shape.centroid) * per_unit;
    patch.u[i] = offset.dot(first_axis);
    patch.v[i] = offset.dot(second_axis);
    patch.height[i] = offset.dot(shape.normal);
  }

  const std::array<Face, 2> faces{Face(patch, 1), Face(patch, -1)};
  const std::array<bool, 2> real{faces[0].is_real(), faces[1].is_real()};
  std::array<Place, kPatchPoints> places{};
  for (int side = 0; side < 2; ++side) {
    const Face& face = faces[side];
    if (!real[side] || (real[1 - side] && face.band() > kUnlikeScatter * faces[1 - side].band())) continue;
    for (int i = 0; i < kPatchPoints; ++i) {
      if (face.holds(i)) {
        places[i] = Place::kOnFace;
      } else if (places[i] == Place::kUndecided && face.surrounds(patch.u[i], patch.v[i])) {
        places[i] = Place::kOverFace;
      }
    }
  }
  return places;
}

}  // namespace stillpoint
