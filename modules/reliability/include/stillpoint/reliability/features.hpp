#pragma once

#include <span>
#include <string>
#include <vector>

#include "stillpoint/geometry/matching.hpp"

namespace stillpoint {

enum class FeatureSet {
  /// Equation 7 of the three-class paper. Three of its 14 features are in millimetres, which ties a model to one scale.
  kPublished,
  /// 16 features without a unit: residuals are measured against the scan pair's own noise.
  kDimensionless,
};

const std::vector<std::string>& feature_names(FeatureSet set);

/// One row per match.
using FeatureMatrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Describes the matches from each point of one epoch to another epoch. What does not depend on the pose is found once.
class FeatureExtractor {
 public:
  /// Points per neighbourhood. The paper leaves it open; models are trained with this one.
  static constexpr int kNeighbours = 12;

  /// `scale` has the nominal spacing h, which is the reference's.
  FeatureExtractor(Epoch& source, Epoch& target, const Scale& scale);

  /// `matches` has one entry per source point, made under `pose`. The row of a point without a match is zero.
  [[nodiscard]] FeatureMatrix extract(FeatureSet set, std::span<const Match> matches, const Pose& pose) const;

  /// 1.4826 times the median absolute deviation of the residuals around each source point, from their median.
  [[nodiscard]] std::vector<float> local_sigmas(std::span<const Match> matches) const;

 private:
  struct Descriptor {
    Point normal;
    float planarity;
    float curvature;
    float spacing;
  };
  struct Neighbours;

  static std::vector<Descriptor> describe(Epoch& epoch);
  [[nodiscard]] std::vector<Neighbours> summarise_neighbours(std::span<const Match> matches) const;

  const Epoch& source_;
  const NeighbourGraph& graph_;
  Scale scale_;
  std::vector<Descriptor> of_source_;
  std::vector<Descriptor> of_target_;
};

/// The match of each reference point in the current scan, within the distance. The residual is along the reference's
/// normal and has the sign of the displacement, which is the opposite of Equation 18's.
std::vector<Match> match_reference_points(Epoch& reference, const Epoch& current, float max_distance);

}  // namespace stillpoint
