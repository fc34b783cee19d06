#pragma once

#include <string>
#include <vector>

#include "stillpoint/drawing/picture.hpp"
#include "stillpoint/maps/arrows.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/maps/raster.hpp"

namespace stillpoint {

/// An epoch laid flat once, on which any number of layers can then be drawn. It refers to the epoch.
class MapSheet {
 public:
  MapSheet(Epoch& epoch, const Frame& frame, std::span<const Point> plants = {});

  /// What is drawn over a layer.
  struct Overlay {
    /// Per point, 0 for none; or empty. Regions get an outline, and the first ones their number.
    std::span<const Index> regions;
    struct Line {
      std::string name;
      Point start;
      Point end;
    };
    std::vector<Line> lines;
    std::optional<Arrows> arrows;
  };

  /// The map with its coordinates, a scale bar and the legend. A long one is cut into strips.
  /// `id` tells it from the other maps of a page. A `small` one has half the resolution.
  [[nodiscard]] std::string svg(const Layer& layer, const std::string& id, const Overlay& overlay = {},
                                bool small = false) const;

  [[nodiscard]] const Projection& projection() const { return projection_; }
  [[nodiscard]] std::span<const float> spacings() const { return spacings_; }
  /// How brightly a lamp at the map's top left lights the point, from 0 to 1.
  [[nodiscard]] float light(Index point) const;

 private:
  [[nodiscard]] Picture paint(const Layer& layer, std::span<const Index> regions, int stride) const;
  /// The data of an SVG path, at that many pixels per cell. Empty if none shows.
  [[nodiscard]] std::string trace(const Arrows& arrows, double zoom) const;

  const Epoch& epoch_;
  double metres_per_unit_;
  Projection projection_;
  std::vector<float> spacings_;
  Grid grid_;
  int strips_ = 1;
  /// Per cell.
  std::vector<Index> shown_;
  std::vector<std::uint8_t> has_plants_;
};

}  // namespace stillpoint
