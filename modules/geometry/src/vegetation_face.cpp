#include "vegetation_face.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "stillpoint/stage/constants.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "vegetation_face.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

using namespace method::plants;

/// Each halves the points, so that the last fit rests on the rearmost eighth or so.
constexpr int kStepsBack = 2;
/// From there, the fit to a sheet with normal noise is back at its middle after this many steps.
constexpr int kStepsToSettle = 4;

constexpr int kVectors = kVicinityPoints / kWidth;
/// One for each point of a vicinity.
using Values = std::array<Floats, kVectors>;

/// In the vicinity's own axes, with the mean of the two deviations along it as the unit.
struct Vicinity {
  Values u;
  Values v;
  Values height;
};

HWY_INLINE float sum_of(Floats values) { return hn::ReduceSum(kFloats, values); }

class Face {
 public:
  /// The rear of the vicinity, if its heights times `side` count forwards.
  Face(const Vicinity& vicinity, float side) : vicinity_(vicinity) {
    for (int k = 0; k < kVectors; ++k) ahead_[k] = all(side) * vicinity.height[k];
    for (int step = 0; step < kStepsBack; ++step) fit(-kUnbounded, 0);
    for (int step = 0; step < kStepsToSettle; ++step) {
      measure_scatter();
      fit(-kFitSigmas * sigma_, kFitSigmas * sigma_);
    }
    measure_scatter();
  }

  [[nodiscard]] bool is_real() const {
    std::size_t behind = 0;
    for (const Floats ahead : ahead_) behind += hn::CountTrue(kFloats, ahead <= all(-band()));
    return count_ >= kLeastOnFace && sigma_ * sigma_ < kThickestFace * kThickestFace * squared_radius_ / 2 &&
           static_cast<float>(behind) <= kMostBehind * count_;
  }

  [[nodiscard]] float band() const {
    // A disc has twice the unit as its radius.
    return std::max(kBandSigmas * sigma_, kLeastBand * std::sqrt(4 * std::numbers::pi_v<float> / kVicinityPoints));
  }

  /// A point lies over the face only if the face's points lie all around its foot. Beyond them, the surface may turn
  /// or step.
  void mark(std::array<Place, kVicinityPoints>& places) const {
    for (int k = 0; k < kVectors; ++k) {
      const Floats off_centre = squared_norm(vicinity_.u[k] - all(centre_u_), vicinity_.v[k] - all(centre_v_), all(0));
      const std::uint64_t on = hn::BitsFromMask(kFloats, hn::Abs(ahead_[k]) < all(band()));
      const std::uint64_t over = hn::BitsFromMask(kFloats, off_centre < all(squared_radius_));
      for (Index lane = 0; lane < kWidth; ++lane) {
        Place& place = places[k * kWidth + lane];
        const Place own = (on >> lane & 1) != 0 ? Place::kOnFace : static_cast<Place>(over >> lane & 1);
        place = std::max(place, own);
      }
    }
  }

 private:
  /// A plane through the points that lie between these distances before the last one.
  void fit(float from, float to) {
    Floats n = all(0), u = all(0), v = all(0), h = all(0);
    Floats uu = all(0), uv = all(0), vv = all(0), uh = all(0), vh = all(0);
    for (int k = 0; k < kVectors; ++k) {
      const Floats used = hn::IfThenElseZero(hn::And(ahead_[k] >= all(from), ahead_[k] <= all(to)), all(1));
      const Floats used_u = used * vicinity_.u[k];
      const Floats used_v = used * vicinity_.v[k];
      n += used, u += used_u, v += used_v, h += used * ahead_[k];
      uu += used_u * vicinity_.u[k], uv += used_u * vicinity_.v[k], vv += used_v * vicinity_.v[k];
      uh += used_u * ahead_[k], vh += used_v * ahead_[k];
    }
    count_ = sum_of(n);
    const float share = 1 / std::max(count_, 1.0F);
    centre_u_ = share * sum_of(u);
    centre_v_ = share * sum_of(v);
    const float heights = sum_of(h);
    constexpr float kDamping = 0.01F;  // Leaves the tilt across a single line of points as it is.
    const float spread_u = sum_of(uu) - count_ * centre_u_ * centre_u_ + kDamping;
    const float spread_v = sum_of(vv) - count_ * centre_v_ * centre_v_ + kDamping;
    const float coupling = sum_of(uv) - count_ * centre_u_ * centre_v_;
    const float pull_u = sum_of(uh) - centre_u_ * heights;
    const float pull_v = sum_of(vh) - centre_v_ * heights;
    const float per_determinant = 1 / (spread_u * spread_v - coupling * coupling);
    const float tilt_u = (spread_v * pull_u - coupling * pull_v) * per_determinant;
    const float tilt_v = (spread_u * pull_v - coupling * pull_u) * per_determinant;
    const float offset = share * heights - tilt_u * centre_u_ - tilt_v * centre_v_;
    for (int k = 0; k < kVectors; ++k)
      ahead_[k] -= all(offset) + all(tilt_u) * vicinity_.u[k] + all(tilt_v) * vicinity_.v[k];
    squared_radius_ = share * (spread_u + spread_v);
  }

  /// From the points behind the plane, but for strays beyond the band so far.
  void measure_scatter() {
    constexpr float kFittedBehind = 1.5F;  // Half of the plane's three parameters.
    constexpr float kRounding = 1e-3F;
    Floats count = all(0), squares = all(0);
    for (const Floats ahead : ahead_) {
      const Floats behind = hn::IfThenElseZero(hn::And(ahead <= all(0), ahead >= all(-band())), all(1));
      count += behind;
      squares += behind * ahead * ahead;
    }
    sigma_ = std::sqrt(sum_of(squares) / std::max(sum_of(count) - kFittedBehind, 1.0F)) + kRounding;
  }

  const Vicinity& vicinity_;
  /// Each point's distance before the plane.
  Values ahead_;
  float sigma_ = kUnbounded;
  float count_ = 0;
  float centre_u_ = 0;
  float centre_v_ = 0;
  float squared_radius_ = 0;
};

void find_places(const Point* points, const Shape& shape, std::array<Place, kVicinityPoints>& places) {
  const Floats per_unit = all(1 / std::sqrt((shape.variances[0] + shape.variances[1]) / 2));
  const Vector normal = everywhere(shape.normal);
  const auto [first, second] = across(normal);
  Vicinity vicinity;
  for (int k = 0; k < kVectors; ++k) {
    Vector offset;
    hn::LoadInterleaved3(kFloats, points[k * kWidth].data(), offset[0], offset[1], offset[2]);
    for (int axis = 0; axis < 3; ++axis) offset[axis] = (offset[axis] - all(shape.centroid[axis])) * per_unit;
    vicinity.u[k] = dot(offset, first);
    vicinity.v[k] = dot(offset, second);
    vicinity.height[k] = dot(offset, normal);
  }

  const std::array<Face, 2> faces{Face(vicinity, 1), Face(vicinity, -1)};
  const std::array<bool, 2> real{faces[0].is_real(), faces[1].is_real()};
  for (int side = 0; side < 2; ++side) {
    const bool is_top_of_plants = real[1 - side] && faces[side].band() > kUnlikeScatter * faces[1 - side].band();
    if (real[side] && !is_top_of_plants) faces[side].mark(places);
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {

HWY_EXPORT(find_places);

std::array<Place, kVicinityPoints> places_in_vicinity(std::span<const Point> points, const Shape& shape) {
  std::array<Place, kVicinityPoints> places{};
  HWY_DYNAMIC_DISPATCH(find_places)(points.data(), shape, places);
  return places;
}

}  // namespace stillpoint
#endif
