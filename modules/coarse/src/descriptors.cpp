#include "descriptors.hpp"

#include "fpfh.hpp"
#include "stillpoint/geometry/orientation.hpp"

namespace stillpoint::coarse {
namespace {

/// Three histograms, padded to whole vector registers.
using Descriptor = Eigen::Matrix<float, 36, 1>;

std::vector<Descriptor> describe(Epoch& epoch, double radius) {
  orient_normals(epoch, kPiecePoints);
  const std::vector<Histograms> histograms =
      feature_histograms(epoch.tree(), epoch.normals, static_cast<float>(radius));

  // Between roots, a few counts in a rare bin weigh as much as many in the bin that every flat place fills.
  std::vector<Descriptor> descriptors(histograms.size(), Descriptor::Zero());
  for (std::size_t i = 0; i < histograms.size(); ++i) {
    descriptors[i].head<3 * kBins>() = histograms[i].cwiseSqrt();
  }
  return descriptors;
}

/// The descriptor of the same place with all normals reversed, which negates the first and the third angle.
Descriptor from_behind(Descriptor descriptor) {
  descriptor.segment<kBins>(0).reverseInPlace();
  descriptor.segment<kBins>(2 * kBins).reverseInPlace();
  return descriptor;
}

Index most_alike(const Descriptor& wanted, std::span<const Descriptor> among) {
  Index best = 0;
  float least = kUnbounded;
  for (Index i = 0; i < among.size(); ++i) {
    const float distance = (among[i] - wanted).squaredNorm();
    if (distance >= least) continue;
    least = distance;
    best = i;
  }
  return best;
}

}  // namespace

std::vector<Pairing> pair_by_shape(Sketches& sketches) {
  const double radius = 4 * sketches.spacing;
  std::vector<Descriptor> reference;
  std::vector<Descriptor> current;
  parallel_both([&] { reference = describe(sketches.reference.epoch, radius); },
                [&] { current = describe(sketches.current.epoch, radius); });

  // Normals agree along each piece of surface, but nothing says that two scans chose the same side. So try both.
  const std::vector<Index> queries = even_sample(static_cast<Index>(current.size()), 800);
  std::vector<Pairing> pairings(2 * queries.size());
  const auto pair_up = [&](std::size_t k) {
    const Index i = queries[k / 2];
    pairings[k] = {i, most_alike(k % 2 == 0 ? current[i] : from_behind(current[i]), reference)};
  };
  parallel_for(pairings.size(), pair_up, 64);
  return pairings;
}

}  // namespace stillpoint::coarse
