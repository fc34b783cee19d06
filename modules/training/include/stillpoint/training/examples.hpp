#pragma once

#include <functional>

#include "stillpoint/reliability/class_scores.hpp"
#include "stillpoint/reliability/features.hpp"
#include "stillpoint/simulation/scenes.hpp"

namespace stillpoint {

/// Matches with a known class.
struct Examples {
  FeatureMatrix features;
  /// MatchClass; or, for a binary model, 0 for reliable and 1 for unreliable.
  std::vector<std::uint8_t> labels;

  [[nodiscard]] Examples select(const std::vector<Index>& rows) const;
};

struct Labelling {
  FeatureSet features = FeatureSet::kPublished;
  /// The share of the peak displacement from which a point is deformed: tau in Equation 24 of the three-class paper.
  double core = 0.5;
  bool binary = false;

  [[nodiscard]] int classes() const { return binary ? 2 : 3; }
};

/// Is called on all threads, each time with a stream of its own.
using PairSource = std::function<ScanPair(Random&)>;

/// About `count` examples, the same number of each class, from as many new pairs as that takes. Different streams give
/// different pairs, so sets from different streams are split by pair.
Examples collect_examples(const PairSource& source, const Labelling& labelling, std::size_t count, std::uint64_t seed,
                          std::uint64_t stream);

}  // namespace stillpoint
