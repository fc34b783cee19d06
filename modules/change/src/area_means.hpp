#pragma once

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// Parts of a point's variance, as the columns of these names give them.
struct ErrorShares {
  float systematic = 0;
  float unexplained = 0;
};

/// How many of its deviations an error may reach by chance in any of that many tries, if that share of its variance
/// is unexplained.
class ChanceLimits {
 public:
  ChanceLimits(double chance, double tries);
  [[nodiscard]] float sigmas(float unexplained_share) const;

 private:
  std::array<float, 11> by_share_{};
};

/// Displacements, each in its own deviations, averaged over areas of a few hundred and a few thousand points. A change
/// that is too faint for any one point shows there.
class AreaMeans {
 public:
  /// `scores` and `shares` have one value per point, and NaN scores take no part. The chance is that of a
  /// false alarm anywhere on the site. Ground that moved by less than the tolerance gets no verdict.
  AreaMeans(Epoch& reference, std::span<const float> scores, std::span<const ErrorShares> shares, double chance,
            double tolerance);

  /// +1 or -1 where the area around the point has moved that way, and otherwise 0.
  [[nodiscard]] int verdict(Index point) const { return cell_of_[point] == kNoIndex ? 0 : verdicts_[cell_of_[point]]; }
  /// By how many deviations a spot of that many points around this one would have to move to be found, whichever way.
  [[nodiscard]] float least_detectable(Index point, int spot) const;
  /// Per size of area: how large the errors of its mean are on stable ground, over what they would be if all systematic
  /// errors in it went one way.
  [[nodiscard]] const std::vector<double>& coherence() const { return coherence_; }

 private:
  std::vector<Index> cell_of_;
  std::vector<std::int8_t> verdicts_;
  /// Per size of area and cell: its points, and how far their mean is from being found.
  struct Margin {
    float points;
    float scores;
  };
  std::vector<std::vector<Margin>> margins_;
  std::vector<double> coherence_;
};

}  // namespace stillpoint
