#pragma once

#include "probes.hpp"

namespace stillpoint {

/// Matches probes to the surface fitted through the reference, which neither its curvature nor one point's noise
/// biases.
class SurfaceMatcher {
 public:
  /// Only the probes with a 1 are kept up to date, or all if there are no flags.
  SurfaceMatcher(const Probes& probes, Survey& survey, std::span<const std::uint8_t> among,
                 const std::optional<Length>& max_distance);

  /// Refits only where a probe has slid off the place of its last fit, so late iterations are cheap and smooth.
  void match(const Pose& pose, std::vector<Match>& matches);
  /// The reference's surface at each probe of the last `match`.
  [[nodiscard]] std::span<const SurfaceFit> fits() const { return last_.fits; }
  SurfaceMatches take() { return std::move(last_); }

 private:
  /// Whether it is the front of a wall in one scan, and its back in the other.
  [[nodiscard]] bool is_seen_from_both_sides(Index probe, const Match& match, const Pose& pose) const;
  void refit(std::span<const Index> stale, std::span<const Point> moved, const Pose& pose);

  const Probes& probes_;
  Epoch& reference_;
  std::vector<Eigen::Vector3d> current_scanners_;
  std::span<const std::uint8_t> among_;
  float max_distance_;
  SurfaceMatches last_;
};

}  // namespace stillpoint
