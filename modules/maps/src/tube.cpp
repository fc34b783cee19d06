#include "tube.hpp"

#include <algorithm>
#include <numbers>

#include <Eigen/Dense>

#include "stillpoint/core/statistics.hpp"

namespace stillpoint {
namespace {

constexpr float kFullTurn = 2 * std::numbers::pi_v<float>;

}  // namespace

std::optional<Tube> Tube::fit(std::span<const Point> points, std::span<const Point> normals, const Point& axis) {
  Tube tube;
  Eigen::Index main = 0;
  axis.cwiseAbs().maxCoeff(&main);
  tube.axis_ = axis[main] > 0 ? axis : -axis;
  tube.crown_ = tube.is_upright() ? Point::UnitY() : Point::UnitZ();
  if (!tube.find_centre_line(points, normals) || !tube.find_profile(points, normals)) return std::nullopt;
  return tube;
}

/// The centre of a slice is the point that its normals pass closest to.
bool Tube::find_centre_line(std::span<const Point> points, std::span<const Point> normals) {
  const std::vector<float> along = sample_of(points.size(), [&](std::size_t i) { return axis_.dot(points[i]); });
  const auto low = static_cast<float>(quantile(along, 0.002));
  const auto length = static_cast<float>(quantile(along, 0.998)) - low;
  if (!(length > 0)) return false;
  const int slices = std::clamp(static_cast<int>(points.size() / 400), 2, 24);
  step_ = length / static_cast<float>(slices);
  start_ = low + step_ / 2;

  std::vector<Eigen::Matrix3f> across(slices, Eigen::Matrix3f::Zero());
  std::vector<Point> pull(slices, Point::Zero());
  const Eigen::Matrix3f on_axis = axis_ * axis_.transpose();
  for (std::size_t i = 0; i < points.size(); ++i) {
    const float slice = (axis_.dot(points[i]) - low) / step_;
    if (slice < 0 || slice >= static_cast<float>(slices)) continue;
    const Point tangent = axis_.cross(normals[i]);
    across[static_cast<int>(slice)] += tangent * tangent.transpose();
    pull[static_cast<int>(slice)] += tangent * tangent.dot(points[i]);
  }
  // A cubic through the centres, each weighted by what its slice can tell, bridges gaps and keeps the line smooth.
  constexpr int kTerms = 4;
  const auto terms = [&](int slice) {
    const float t = 2 * static_cast<float>(slice) / static_cast<float>(slices - 1) - 1;
    return Eigen::Vector4d(1, t, slices > 5 ? t * t : 0, slices > 11 ? t * t * t : 0);
  };
  Eigen::Matrix<double, 3 * kTerms, 3 * kTerms> left = 1e-6 * decltype(left)::Identity();
  Eigen::Matrix<double, 3 * kTerms, 1> right = decltype(right)::Zero();
  for (int slice = 0; slice < slices; ++slice) {
    const Eigen::Vector4d t = terms(slice);
    for (int a = 0; a < kTerms; ++a) {
      right.segment<3>(3 * a) += t[a] * pull[slice].cast<double>();
      for (int b = 0; b < kTerms; ++b)
        left.block<3, 3>(3 * a, 3 * b) += t[a] * t[b] * (across[slice] + on_axis).cast<double>();
    }
  }
  const Eigen::Matrix<double, 3, kTerms> cubic = left.ldlt().solve(right).reshaped(3, kTerms);
  const auto centre = [&](int slice) -> Point {
    return (cubic * terms(slice)).cast<float>() + (start_ + static_cast<float>(slice) * step_) * axis_;
  };
  for (int slice = 0; slice < slices; ++slice) {
    const float chainage =
        slice == 0 ? step_ / 2 : stations_.back().chainage + (centre(slice) - centre(slice - 1)).norm();
    stations_.push_back({centre(slice), (centre(slice + 1) - centre(slice - 1)).normalized(), chainage});
  }
  return cubic.allFinite();
}

bool Tube::find_profile(std::span<const Point> points, std::span<const Point> normals) {
  std::array<std::vector<float>, kSectors> radii;
  std::size_t radial = 0;
  std::size_t truly_radial = 0;
  Point mean_normal = Point::Zero();
  float outwards = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Place at = place(points[i]);
    const float facing = normals[i].dot(at.spoke.normalized());
    if (std::abs(facing) > 0.5F) radii[static_cast<int>(at.turn)].push_back(at.spoke.norm());
    radial += std::abs(facing) > 0.5F ? 1 : 0;
    truly_radial += std::abs(facing) > 0.95F ? 1 : 0;
    mean_normal += normals[i] / static_cast<float>(points.size());
    outwards += facing;
  }
  facing_ = outwards < 0 ? -1 : 1;

  std::vector<float> radius(kSectors, kUnknown);
  std::vector<float> scatter;
  for (int sector = 0; sector < kSectors; ++sector) {
    if (radii[sector].size() * kSectors * 20 < points.size()) continue;
    const RobustSpread spread = robust_spread(radii[sector]);
    radius[sector] = static_cast<float>(spread.median);
    scatter.push_back(static_cast<float>(spread.sigma / spread.median));
  }
  // A wall with the ground before it also wraps half-way around some line, so a half tube must be round.
  const double covered = static_cast<double>(scatter.size()) / kSectors;
  const bool round = truly_radial > points.size() * 3 / 4;
  if (!round && mean_normal.norm() > 0.55F) return false;
  if (covered < (round ? 0.4 : 0.65) || radial < points.size() * 8 / 10 || !(median(scatter) < 0.15)) return false;

  // So do a bridge's deck and the ground below it, but they form no unbroken lining. A room is about as wide as long.
  int breaks = 0;
  for (int sector = 0; sector < kSectors; ++sector) {
    const auto at = [&](int ahead) { return radius[(sector + ahead) % kSectors]; };
    const bool opens = !std::isnan(at(0)) && std::isnan(at(1)) && std::isnan(at(2));
    breaks += opens || at(1) > 2 * at(0) || at(0) > 2 * at(1) ? 1 : 0;
  }
  const auto usual = static_cast<float>(median(radius));
  if (!round && (breaks > 1 || stations_.back().chainage < 3 * usual)) return false;

  // Where the floor was scanned, it is cut there. Otherwise in the opening.
  int longest = 0;
  for (int sector = 0, open = 0; !std::isnan(radius[0] + radius.back()) && sector < kSectors; ++sector) {
    open = std::isnan(radius[sector]) ? open + 1 : 0;
    if (open > std::max(longest, 2)) longest = open, seam_ = sector - open / 2;
  }
  std::ranges::replace_if(radius, [](float value) { return std::isnan(value); }, usual);
  std::ranges::rotate(radius, radius.begin() + seam_);
  for (int sector = 0; sector < kSectors; ++sector) {
    const float rise = (radius[(sector + 1) % kSectors] - radius[(sector + kSectors - 1) % kSectors]) / 2;
    girth_[sector + 1] = girth_[sector] + std::hypot(radius[sector] * kFullTurn / kSectors, rise);
  }
  const float at_crown = girth_[(kSectors + kSectors / 2 - seam_) % kSectors];
  for (float& distance : girth_) distance -= at_crown;
  return true;
}

Tube::Place Tube::place(const Point& point) const {
  const auto last = static_cast<float>(stations_.size() - 2);
  float position = (axis_.dot(point) - start_) / step_;
  Place at{};
  for (int round = 0; round < 2; ++round) {  // The second finds the foot on a line that is not along the axis.
    const float below = std::clamp(std::floor(position), 0.0F, last);
    const Station& from = stations_[static_cast<std::size_t>(below)];
    const Station& to = stations_[static_cast<std::size_t>(below) + 1];
    const float share = position - below;
    at.tangent = (from.tangent + std::clamp(share, 0.0F, 1.0F) * (to.tangent - from.tangent)).normalized();
    const Point away = point - (from.centre + share * (to.centre - from.centre));
    const float ahead = away.dot(at.tangent);
    at.chainage = std::lerp(from.chainage, to.chainage, share) + ahead;
    at.spoke = away - ahead * at.tangent;
    position += ahead / (to.chainage - from.chainage);
  }
  const Point side = at.tangent.cross(crown_).normalized();
  const float angle = std::atan2(at.spoke.dot(side), at.spoke.dot(side.cross(at.tangent)));
  const float turn = (angle / kFullTurn + 0.5F) * kSectors - static_cast<float>(seam_);
  at.turn = std::isnan(turn) ? 0 : std::min(turn < 0 ? turn + kSectors : turn, kSectors - 1e-3F);
  return at;
}

Eigen::Vector3d Tube::unroll(const Point& point) const {
  const Place at = place(point);
  const auto sector = static_cast<int>(at.turn);
  const float around = facing_ * std::lerp(girth_[sector], girth_[sector + 1], at.turn - static_cast<float>(sector));
  const float towards = facing_ * at.spoke.norm();
  return is_upright() ? Eigen::Vector3d(around, at.chainage, towards) : Eigen::Vector3d(at.chainage, -around, towards);
}

Eigen::Matrix3f Tube::axes_at(const Point& point) const {
  const Place at = place(point);
  Eigen::Matrix3f axes;
  axes.row(2) = facing_ * at.spoke.normalized();
  const Point around = at.tangent.cross(Point(axes.row(2)));
  axes.row(0) = is_upright() ? around : at.tangent;
  axes.row(1) = is_upright() ? at.tangent : Point(-around);
  return axes;
}

}  // namespace stillpoint
