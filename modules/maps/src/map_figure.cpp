#include "stillpoint/maps/map_figure.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <ranges>

#include <fmt/format.h>

#include "labels.hpp"
#include "stillpoint/drawing/svg.hpp"
#include "stillpoint/maps/legend.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

/// Where a region lies on a map, in cells.
struct Blot {
  Eigen::AlignedBox2d bounds;
  Eigen::Vector2d sum = Eigen::Vector2d::Zero();
  double cells = 0;
  /// The cells of its own that are nearest to its centre, and to a place on either side of that.
  std::array<Eigen::Vector2d, 3> spots{};
  std::array<double, 3> misses{HUGE_VAL, HUGE_VAL, HUGE_VAL};
};

namespace {

using Vector = Eigen::Vector2d;

/// Of one strip of the picture: enough for the width of a printed page.
constexpr double kPixelsAcross = 1100;
constexpr double kPixelsDown = 780;
constexpr int kMostStrips = 6;
/// One region is numbered for this many pixels of a figure's width. More would cover the map.
constexpr double kPixelsPerNumber = 19;
constexpr double kMargin = 4;
constexpr double kTickFont = 12;

/// The box around the surface on a map. No region lies outside it, however sparse the scan is there.
Eigen::AlignedBox2d bounds_of(const Epoch& epoch, const Projection& projection) {
  constexpr std::size_t kSample = 120'000;
  Eigen::AlignedBox2d box = map_bounds(gather(epoch.points(), even_sample(epoch.size(), kSample)), projection, 0.25);
  const std::span<const Index> regions = epoch.columns.get_or_empty(keys::kRegion);
  // The first point of each run of one region, and one in each leaf.
  for (const Index i : indices_where(regions.size(), [&](Index j) {
         return regions[j] != 0 && (j % kLeafSize == 0 || regions[j - 1] != regions[j]);
       }))
    box.extend(projection(epoch.points()[i]).head<2>());
  return box;
}

/// Where a cell holds several points, about one of them; but all of a leaf that is not the same throughout, so that no
/// speck of change or of shadow is lost. `spacings` become those of the chosen points.
std::vector<Index> enough_for(const Grid& grid, const Epoch& epoch, std::span<float> spacings) {
  const std::span<const std::uint8_t> status = epoch.columns.get_or_empty(keys::kStatus);
  std::vector<std::uint8_t> masks(spacings.size(), 0);
  parallel_for(spacings.size(), [&](std::size_t leaf) {
    if (!status.empty()) {
      const auto codes =
          status.subspan(leaf * kLeafSize).first(std::min<std::size_t>(kLeafSize, status.size() - leaf * kLeafSize));
      if (std::ranges::count(codes, codes.front()) < std::ssize(codes)) return;
    }
    const double per_cell = grid.cell * grid.cell / (spacings[leaf] * spacings[leaf]);
    const unsigned stride = std::bit_floor(static_cast<unsigned>(std::fmin(std::fmax(per_cell, 1), 8)));
    masks[leaf] = static_cast<std::uint8_t>(stride - 1);
    spacings[leaf] *= std::sqrt(static_cast<float>(stride));
  });
  return indices_where(epoch.size(), [&](Index i) { return (i & masks[i / kLeafSize]) == 0; });
}

/// For a normal in a map's coordinates.
float light_on(const Point& normal) {
  return std::max(0.0F, std::copysign(0.42F, normal.z()) * (normal.y() - normal.x()) + 0.8F * std::abs(normal.z()));
}

std::map<Index, Blot> blots_of(const Grid& grid, std::span<const Index> shown, std::span<const Index> regions) {
  std::map<Index, Blot> blots;
  if (regions.empty()) return blots;
  const std::vector<Index> cells =
      indices_where(shown.size(), [&](Index cell) { return shown[cell] != kNoIndex && regions[shown[cell]] != 0; });
  const auto for_each = [&](const auto& visit) {
    auto blot = blots.end();
    for (const Index cell : cells) {
      const Index region = regions[shown[cell]];
      if (blot == blots.end() || blot->first != region) blot = blots.try_emplace(region).first;
      const Index row = cell / grid.width;
      visit(blot->second, Vector(cell - row * grid.width + 0.5, row + 0.5));
    }
  };
  for_each([](Blot& blot, const Vector& cell) { blot.bounds.extend(cell), blot.sum += cell, ++blot.cells; });
  for_each([](Blot& blot, const Vector& cell) {
    const Vector sizes = blot.bounds.sizes();
    const Vector aside = sizes.x() > sizes.y() ? Vector(sizes.x() / 6, 0) : Vector(0, sizes.y() / 6);
    const Vector off_centre = cell - blot.sum / blot.cells;
    const std::array misses{off_centre.squaredNorm(), (off_centre - aside).squaredNorm(),
                            (off_centre + aside).squaredNorm()};
    for (std::size_t k = 0; k < misses.size(); ++k) {
      if (misses[k] < blot.misses[k]) blot.misses[k] = misses[k], blot.spots[k] = cell;
    }
  });
  return blots;
}

/// Round numbers of the ruler between two of the map's coordinates. Their values are such coordinates too.
std::vector<Tick> ticks_of(const Ruler& ruler, double from, double to, double most) {
  std::vector<Tick> ticks = round_ticks(std::min(ruler(from), ruler(to)), std::max(ruler(from), ruler(to)), most);
  for (Tick& tick : ticks) tick.value = ruler.on_map(tick.value);
  return ticks;
}

double widest(const std::vector<Tick>& ticks) {
  double width = 0;
  for (const Tick& tick : ticks) width = std::max(width, text_width(tick.label, kTickFont));
  return width;
}

std::string draw_scale_bar(double right, double y, double pixels_per_unit, const std::string& unit) {
  const double length = round_step(32 / pixels_per_unit);
  const double left = right - length * pixels_per_unit;
  return fmt::format("<path class='scale-bar' d='M{:.1f} {}v-5v5H{}v-5' fill='none' stroke='#000' stroke-width='2'/>",
                     left, y, right) +
         svg_text(left - 6, y + 1, fmt::format("{:g} {}", length, unit), "end");
}

/// The page's y runs downwards.
std::string trace_arrow(const Vector& tail, const Vector& arrow) {
  std::string path;
  for (const Vector& corner : Arrows::stroke(arrow))
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', tail.x() + corner.x(), tail.y() - corner.y());
  return path;
}

/// Black on white, which shows on any colour.
std::string draw_arrows(const std::string& path, const char* name) {
  return fmt::format(
      "<g class='{0}' fill='none' stroke-linejoin='round' stroke-linecap='round'><path d='{1}' stroke='#fff' "
      "stroke-width='2.8'/><path d='{1}' stroke='#000' stroke-width='1.2'/></g>\n",
      name, path);
}

}  // namespace

MapSheet::MapSheet(const Epoch& epoch, std::vector<float> spacings, View view, std::span<const Point> plants,
                   double detail)
    : epoch_(epoch), view_(std::move(view)), spacings_(std::move(spacings)) {
  Eigen::AlignedBox2d box = bounds_of(epoch, projection());
  const Vector margin = Vector::Constant(std::max(0.01 * box.sizes().minCoeff(), 2 * epoch.scale().spacing));
  box = {box.min() - margin, box.max() + margin};
  strips_ = static_cast<int>(std::clamp<double>(std::sqrt(box.sizes().x() / box.sizes().y() / 1.1), 1, kMostStrips));
  grid_ =
      Grid::covering(box, std::max({box.sizes().x() / (detail * kPixelsAcross * strips_),
                                    box.sizes().y() * strips_ / (detail * kPixelsDown), epoch.scale().spacing / 4}));
  std::vector<float> apart = spacings_;
  const std::vector<Index> chosen = enough_for(grid_, epoch, apart);
  shown_ = rasterise(epoch, apart, projection(), grid_, chosen);
  has_plants_ = cells_near(plants, epoch.scale().spacing, projection(), grid_);
}

Point MapSheet::facing(Index point) const {
  if (epoch_.normals.empty() || std::isnan(epoch_.normals[point].x())) return Point::UnitZ();
  return projection().turned(epoch_.normals[point], epoch_.points()[point]);
}

float MapSheet::light(Index point) const { return light_on(facing(point)); }

Picture MapSheet::paint(const Layer& layer, std::span<const Index> regions, int stride) const {
  Picture picture{std::max(1, grid_.width / stride), std::max(1, grid_.height / stride), {}, layer.palette()};
  picture.codes.assign(static_cast<std::size_t>(picture.width) * picture.height, Layer::kPaper);
  const auto cell_at = [&](int column, int row) {
    return (static_cast<std::size_t>(std::clamp(row, 0, picture.height - 1)) * grid_.width +
            std::clamp(column, 0, picture.width - 1)) *
           stride;
  };
  const auto point_at = [&](int column, int row) { return shown_[cell_at(column, row)]; };
  const int stripe = std::max(2, picture.width / strips_ / (stride > 1 ? 130 : 200));
  parallel_for(
      picture.height,
      [&](int row) {
        // A tube's axes take long to find, and hardly turn within a few cells of a row.
        constexpr int kCellsPerAxes = 8;
        Eigen::Matrix3f axes = Eigen::Matrix3f::Identity();
        int axes_hold_until = 0;
        const auto light_at = [&](int column, Index point) {
          if (epoch_.normals.empty() || std::isnan(epoch_.normals[point].x())) return light(point);
          if (column >= axes_hold_until)
            axes = projection().axes_at(epoch_.points()[point]), axes_hold_until = column + kCellsPerAxes;
          return light_on(axes * epoch_.normals[point]);
        };
        for (int column = 0; column < picture.width; ++column) {
          const Index point = point_at(column, row);
          std::uint8_t& code = picture.codes[static_cast<std::size_t>(row) * picture.width + column];
          const auto hatching = static_cast<float>((row + column) / stripe % 2);
          if (point == kNoIndex) {
            if (layer.key_of_plants && has_plants_[cell_at(column, row)] != 0)
              code = Layer::code_of_key(*layer.key_of_plants, hatching);
            continue;
          }
          const int key = layer.paint(point).key;
          const bool hatched = key >= 0 && layer.keys[key].hatched;
          code = layer.code(point, key < 0 ? 1 : (hatched ? hatching : light_at(column, point)));
          if (regions.empty()) continue;
          // Just outside a region, so that a small one keeps its colour.
          for (const Index next : {point_at(column - 1, row), point_at(column + 1, row), point_at(column, row - 1),
                                   point_at(column, row + 1)}) {
            if (next == kNoIndex || regions[next] <= regions[point] || hatched) continue;
            // Regions that are seen edge-on lie over each other, and would be all outline.
            if (regions[point] == 0 || std::abs(facing(point).z()) > 0.5F) code = Layer::kInk;
          }
        }
      },
      16);
  return picture;
}

/// One map at one width. Lengths are in pixels.
class MapSheet::Drawing {
 public:
  Drawing(const MapSheet& sheet, const Overlay& overlay, const std::map<Index, Blot>& blots, double width)
      : sheet_(sheet), grid_(sheet.grid_), overlay_(overlay), blots_(blots), width_(width) {
    // The numbers at the left take room from the map, whose size decides how many digits they have.
    for (int round = 0; round < 2; ++round) {
      const double tallest = width > kNarrowFigure ? 0.72 * width : 1.3 * width;
      zoom_ =
          std::min((width - left_ - kMargin) * sheet.strips_ / grid_.width, tallest / (grid_.height * sheet.strips_));
      strip_ = zoom_ * Vector(static_cast<double>(grid_.width) / sheet.strips_, grid_.height);
      if (round == 0) left_ = widest(ticks_up()) + 10;
    }
  }

  /// `picture` is the id of the image.
  [[nodiscard]] std::string svg(const Layer& layer, const std::string& picture) const {
    const double metres = sheet_.epoch_.scale().metres_per_unit;
    const auto axis_label = [&](int axis) {
      return fmt::format("{} ({})", sheet_.view_.rulers[axis].name, unit_name(metres));
    };
    const std::string arrows = trace_arrows();
    std::string body = svg_text(kMargin, 14, axis_label(1), "start");
    double top = 26;
    for (int part = 0; part < sheet_.strips_; ++part, top += strip_.y() + 28)
      body += draw_strip(part, top, picture, arrows) + draw_ticks(part, top);
    body += svg_text(left_, top + 8, axis_label(0), "start");
    body += draw_scale_bar(std::max(left_ + strip_.x(), kNarrowFigure - kMargin), top + 8, zoom_ / grid_.cell,
                           unit_name(metres));
    top += 20;
    body += draw_legend(layer, picture, width_, top);
    if (!arrows.empty()) {
      body += draw_arrows(trace_arrow({kMargin, top + 8}, {Arrows::kKeyPixels, 0}), "arrow-key");
      const ShownUnit shown = ShownUnit::suiting(*overlay_.arrows->key(), metres);
      body += svg_text(kMargin + Arrows::kKeyPixels + 8, top + 12,
                       fmt::format("Motion of {:.3g} {} in the plane of the map",
                                   *overlay_.arrows->key() * shown.factor, shown.name),
                       "start");
      top += 20;
    }
    return svg_document(width_, top, layer.title, body);
  }

 private:
  /// On the whole map, before it is cut into strips.
  [[nodiscard]] Vector place_of(const Point& point) const {
    return zoom_ * grid_.place(sheet_.projection()(point).head<2>());
  }

  [[nodiscard]] std::vector<Tick> ticks_up() const {
    return ticks_of(sheet_.view_.rulers[1], grid_.corner.y() - grid_.height * grid_.cell, grid_.corner.y(),
                    strip_.y() / 24);
  }

  /// The data of an SVG path. Empty if no arrow shows.
  [[nodiscard]] std::string trace_arrows() const {
    std::string path;
    const int pitch = std::max(1, static_cast<int>(std::lround(Arrows::kPitch / zoom_)));
    for (int row = pitch / 2; overlay_.arrows && row < grid_.height; row += pitch) {
      for (int column = pitch / 2; column < grid_.width; column += pitch) {
        const Index point = sheet_.shown_[static_cast<std::size_t>(row) * grid_.width + column];
        if (point == kNoIndex) continue;
        if (const std::optional<Vector> arrow =
                overlay_.arrows->of(point, sheet_.projection().axes_at(sheet_.epoch_.points()[point])))
          path += trace_arrow(zoom_ * Vector(column + 0.5, row + 0.5), *arrow);
      }
    }
    return path;
  }

  /// Those that lie in that part of the whole map.
  [[nodiscard]] std::vector<Label> labels_in(const Eigen::AlignedBox2d& part) const {
    constexpr double kRoomForNumber = 1000;
    std::vector<Label> labels;
    for (const auto& [region, blot] : blots_ | std::views::take(std::lround(width_ / kPixelsPerNumber))) {
      labels.push_back(
          {std::to_string(region),
           overlay_.struck.contains(region) ? "class='region' text-decoration='line-through'" : "class='region'",
           {zoom_ * blot.spots[0], zoom_ * blot.spots[1], zoom_ * blot.spots[2]},
           {zoom_ * blot.bounds.min(), zoom_ * blot.bounds.max()},
           blot.cells * zoom_ * zoom_ > kRoomForNumber});
    }
    for (const Overlay::Line& line : overlay_.lines) {
      const Vector start = place_of(line.start).cwiseMax(0).cwiseMin(zoom_ * Vector(grid_.width - 1, grid_.height - 1));
      // Before all numbers but those of the sections' own regions.
      labels.insert(labels.begin() + std::min(std::ssize(labels), std::ssize(overlay_.lines)),
                    {line.name, "font-style='italic'", {start}, Eigen::AlignedBox2d(start), true});
    }
    std::erase_if(labels, [&](const Label& label) { return !part.contains(label.places.front()); });
    return labels;
  }

  /// Its frame tells a script which of the grid's cells it shows: the first column, and how many columns and rows.
  [[nodiscard]] std::string draw_strip(int part, double top, const std::string& picture,
                                       const std::string& arrows) const {
    const Vector corner(part * strip_.x(), 0);
    std::string map = fmt::format("<use href='#{}' transform='scale({:.6f})'/>", picture, zoom_);
    for (const Overlay::Line& line : overlay_.lines) {
      const Vector start = place_of(line.start);
      const Vector end = place_of(line.end);
      map += fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#000' stroke-dasharray='6 4'/>", start.x(),
                         start.y(), end.x(), end.y());
    }
    if (!arrows.empty()) map += draw_arrows(arrows, "arrows");
    const Eigen::AlignedBox2d frame(corner, corner + strip_);
    return fmt::format(
        "<svg x='{0:.1f}' y='{1:.1f}' width='{2:.1f}' height='{3:.1f}' viewBox='{4:.1f} 0 {2:.1f} {3:.1f}'>{5}</svg>"
        "<g transform='translate({6:.1f} {1:.1f})'>{7}</g>"
        "<rect class='frame' x='{0:.1f}' y='{1:.1f}' width='{2:.1f}' height='{3:.1f}' fill='none' stroke='#444' "
        "data-cells='{8:.1f} {9:.1f} {10}'/>\n",
        left_, top, strip_.x(), strip_.y(), corner.x(), map, left_ - corner.x(), draw_labels(labels_in(frame), frame),
        corner.x() / zoom_, strip_.x() / zoom_, grid_.height);
  }

  [[nodiscard]] std::string draw_ticks(int part, double top) const {
    const double per_pixel = grid_.cell / zoom_;
    const double west = grid_.corner.x() + part * strip_.x() * per_pixel;
    const auto across = [&](double pitch) {
      return ticks_of(sheet_.view_.rulers[0], west, west + strip_.x() * per_pixel, strip_.x() / pitch);
    };
    const double bottom = top + strip_.y();
    std::string svg;
    for (const Tick& tick : across(std::max(44.0, widest(across(44)) + 10))) {
      const double x = left_ + (tick.value - west) / per_pixel;
      const double half = text_width(tick.label, kTickFont) / 2;
      svg += fmt::format("<path d='M{:.1f} {:.1f}v4' stroke='#444'/>", x, bottom);
      if (x > half && x + half < width_)
        svg += svg_text(x, bottom + 18, tick.label, "middle", "class='across' font-size='12'");
    }
    for (const Tick& tick : ticks_up()) {
      const double y = top + (grid_.corner.y() - tick.value) / per_pixel;
      svg += fmt::format("<path d='M{:.1f} {:.1f}h-4' stroke='#444'/>", left_, y);
      svg += svg_text(left_ - 6, std::min(y + 4, bottom + 2), tick.label, "end", "class='up' font-size='12'");
    }
    return svg;
  }

  const MapSheet& sheet_;
  const Grid& grid_;
  const Overlay& overlay_;
  const std::map<Index, Blot>& blots_;
  double width_;
  double left_ = 0;
  /// Pixels per cell.
  double zoom_ = 1;
  Vector strip_;
};

std::string MapSheet::svg(const Layer& layer, const std::string& id, const Overlay& overlay, bool small) const {
  const std::string picture = id + "-picture";
  const std::map<Index, Blot> blots = blots_of(grid_, shown_, overlay.regions);
  const auto draw = [&](double width) { return Drawing(*this, overlay, blots, width).svg(layer, picture); };
  return fmt::format(
      "<svg class='shared' aria-hidden='true'><defs><image id='{}' width='{}' height='{}' preserveAspectRatio='none' "
      "href='{}'/></defs></svg>\n{}",
      picture, grid_.width, grid_.height, paint(layer, overlay.regions, small && grid_.width > 700 ? 2 : 1).data_url(),
      small ? fmt::format("<div class='narrow'>{}</div>\n", draw(kNarrowFigure)) : for_page(draw));
}

}  // namespace stillpoint
