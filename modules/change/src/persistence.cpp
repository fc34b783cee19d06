#include "stillpoint/change/multiscale.hpp"
#include "stillpoint/search/flagged_points.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

Contract PersistenceStage::contract() const {
  return {{keys::kCandidate, keys::kStatus}, {keys::kSupport}, Reads{{options.radius.value_or(0)}}};
}

void PersistenceStage::run(Survey& survey, Findings& /*findings*/) {
  Epoch& reference = survey.reference;
  const std::span<const std::uint8_t> candidate = reference.columns.get(keys::kCandidate);
  const std::span<std::uint8_t> status = reference.columns.edit(keys::kStatus);
  const std::span<float> support = reference.columns.add(keys::kSupport, reference.size(), kUnknown);

  const FlaggedPoints candidates(reference.size(), [&](Index i) { return candidate[i] != 0; });
  const Neighbourhood neighbourhood = options.radius ? Neighbourhood::within(options.radius->in(reference.scale()))
                                                     : Neighbourhood::nearest(options.count + 1);
  reference.for_each_batch(neighbourhood, [&](const NeighbourBatch& batch) {
    for (Index lane = 0; lane < batch.queries; ++lane) {
      const Index i = batch.first_query + lane;
      if (!is_measured(status[i])) continue;
      // The point itself is among those that the search finds, and has no say.
      const double others = std::max<Index>(1, batch.count(lane) - 1);
      const double share =
          (candidates.count_around(batch, lane) - (candidate[i] != 0 ? 1 : 0)) / others;  // Equation 12
      support[i] = static_cast<float>(share);
      if (share < options.min_support) status[i] = kUnchanged;  // Equation 13
    }
  });
}

}  // namespace stillpoint
