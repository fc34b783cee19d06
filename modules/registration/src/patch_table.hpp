#pragma once

#include "patches.hpp"

namespace stillpoint {

/// Usable patches, laid out for vector code, with the sums over them that the search for a consensus repeats.
class PatchTable {
 public:
  /// How far a patch may be off: its own variance times `factor`, plus `added`.
  struct Allowance {
    float factor = 1;
    float added = 0;
  };
  /// Sixteen patches. A spare one agrees with no step.
  struct Block {
    std::array<Lanes, 6> jacobian;
    Lanes residual;
    Lanes variance;
  };

  explicit PatchTable(std::span<const Observation> patches);

  /// The number of patches that agree with the step, each counted from 1 down to 0 at three deviations, times the share
  /// that they are of those which nearly do. A rigid body's patches agree or are far off, while a surface that bends
  /// gently has as many that nearly agree with any pose.
  [[nodiscard]] double agreement(const Twist& step, const Allowance& allowance) const;
  /// For a further step, with each patch weighted by how well it agrees.
  [[nodiscard]] NormalEquations equations(const Twist& step, const Allowance& allowance) const;
  /// Whether the patches around the step scatter as widely as the allowance says, or more.
  [[nodiscard]] bool is_as_wide_as(const Twist& step, const Allowance& allowance) const;

 private:
  std::vector<Block> blocks_;
};

}  // namespace stillpoint
