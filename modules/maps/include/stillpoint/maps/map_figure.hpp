#pragma once

#include <set>
#include <string>
#include <vector>

#include "stillpoint/drawing/picture.hpp"
#include "stillpoint/maps/arrows.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/maps/raster.hpp"
#include "stillpoint/maps/views.hpp"

namespace stillpoint {

/// An epoch laid flat once, on which any number of layers can then be drawn. It refers to the epoch.
class MapSheet {
 public:
  /// `spacings` are those of the epoch's leaves. `detail` scales the number of cells along each side.
  MapSheet(const Epoch& epoch, std::vector<float> spacings, View view, std::span<const Point> plants = {},
           double detail = 1);
  /// In the view that suits it best.
  MapSheet(Epoch& epoch, const Frame& frame) : MapSheet(epoch, leaf_spacings(epoch), frame) {}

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
    /// The regions whose numbers are struck through.
    std::set<Index> struck;
  };

  /// For a page's <figure>: the map with its coordinates, a scale bar and the legend. A long one is cut into strips.
  /// `id` tells it from the page's other maps. A `small` one is only drawn narrow, and has half the resolution.
  [[nodiscard]] std::string svg(const Layer& layer, const std::string& id, const Overlay& overlay = {},
                                bool small = false) const;

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] const Projection& projection() const { return view_.projection; }
  [[nodiscard]] const Grid& grid() const { return grid_; }
  /// The point that each cell shows, or kNoIndex.
  [[nodiscard]] std::span<const Index> shown() const { return shown_; }
  [[nodiscard]] std::span<const float> spacings() const { return spacings_; }
  /// How brightly a lamp at the map's top left lights the point, from 0 to 1.
  [[nodiscard]] float light(Index point) const;

 private:
  class Drawing;

  MapSheet(const Epoch& epoch, const std::vector<float>& spacings, const Frame& frame)
      : MapSheet(epoch, spacings, views_of(epoch, spacings, frame).front()) {}

  /// The point's normal in the map's coordinates, or towards the viewer if it has none.
  [[nodiscard]] Point facing(Index point) const;
  [[nodiscard]] Picture paint(const Layer& layer, std::span<const Index> regions, int stride) const;

  const Epoch& epoch_;
  View view_;
  std::vector<float> spacings_;
  Grid grid_;
  int strips_ = 1;
  /// Per cell.
  std::vector<Index> shown_;
  std::vector<std::uint8_t> has_plants_;
};

}  // namespace stillpoint
