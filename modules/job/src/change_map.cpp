#include "stillpoint/job/change_map.hpp"

#include <fmt/format.h>

#include "stillpoint/io/read.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {

void add_colours(Columns& results, double range) {
  const Layer layer = displacement_layer(results, range, {}, Showing::kAllMeasured);
  const std::vector<Colour> palette = layer.palette();
  for (std::size_t channel = 0; channel < 3; ++channel) {
    const std::span<std::uint8_t> values =
        results.add<std::uint8_t>(std::array{"Red", "Green", "Blue"}[channel], results.rows());
    parallel_for(values.size(), [&](Index i) { values[i] = palette[layer.code(i)][channel]; });
  }
}

void add_results(Scan& reference, Columns results, const Frame& frame) {
  turn_vectors(results, frame.turn_to_file());

  for (std::size_t axis = 0; axis < kNormalAttributes.size(); ++axis) {
    const std::string name = fmt::format("normal_{}", "xyz"[axis]);
    if (!results.contains(name)) continue;
    Column normal = results.take(name);
    normal.name = kNormalAttributes[axis];
    results.set(std::move(normal));
  }
  // An earlier result's columns are replaced. Anyone else's that have the same names are kept under others.
  const bool earlier_result =
      reference.attributes.contains(keys::kDisplacement) && reference.attributes.contains(keys::kLod95);
  std::vector<Column> attributes = std::move(reference.attributes).release();
  if (earlier_result)
    std::erase_if(attributes, [&](const Column& attribute) { return results.contains(attribute.name); });
  for (Column& attribute : attributes) {
    if (results.contains(attribute.name)) attribute.name.insert(0, "input_");
  }

  Columns ordered;
  for (const char* name :
       {keys::kDisplacement.name, keys::kLod95.name, keys::kStatus.name, keys::kRegion.name, keys::kStable.name}) {
    if (results.contains(name)) ordered.set(results.take(name));
  }
  for (Column& attribute : attributes) ordered.set(std::move(attribute));
  for (Column& result : std::move(results).release()) ordered.set(std::move(result));
  reference.attributes = std::move(ordered);
}

}  // namespace stillpoint
