#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/maps/projection.hpp"
#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// How one of a map's coordinates is numbered for its reader.
struct Ruler {
  std::string name;
  /// -1 where the numbers fall to the right or upwards, as x does for someone who looks south.
  double sign = 1;
  double offset = 0;

  double operator()(double on_map) const { return sign * on_map + offset; }
  [[nodiscard]] double on_map(double number) const { return sign * (number - offset); }
};

/// A way of looking at a site as a drawing does: from above, level from one side, or unrolled.
struct View {
  Projection projection;
  /// To the right and upwards. They give the files' own coordinates wherever a map's axis runs along one of those.
  std::array<Ruler, 2> rulers;
  /// Sentences: from where it is seen, and what the axes are if they are no coordinates.
  std::string description;
};

/// The view that shows the site best, and above all what has changed. A second follows if the first shows a good part
/// of that edge-on, or if there is something overhead, such as a bridge. `spacings` are the leaves'.
/// The first is `from` that direction, if one is given: straight up, straight down or level.
std::vector<View> views_of(const Epoch& epoch, std::span<const float> spacings, const Frame& frame,
                           const std::optional<Point>& from = {});

/// The direction towards someone who looks from "above", "below", a point of the compass, or a bearing in degrees.
/// Throws InputError.
Point direction_named(const std::string& name);

}  // namespace stillpoint
