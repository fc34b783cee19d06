#include "stillpoint/maps/map_figure.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include <fmt/format.h>

#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {
namespace {

using Vector = Eigen::Vector2d;

/// Of one strip of the picture: enough for the width of a printed page.
constexpr double kPixelsAcross = 1300;
constexpr double kPixelsDown = 850;
constexpr int kMostStrips = 6;
constexpr std::size_t kRegionsNumbered = 40;

constexpr const char* kHalo = "font-weight='bold' stroke='#fff' stroke-width='3.5' paint-order='stroke'";

/// Where the number of each region goes, in cells: on the region if there is room, and else just above it.
std::vector<std::pair<Index, Vector>> label_places(const Grid& grid, std::span<const Index> shown,
                                                   std::span<const Index> regions, double letter) {
  std::map<Index, std::vector<Vector>> cells_of;
  for (std::size_t cell = 0; cell < shown.size(); ++cell) {
    const Index region = shown[cell] == kNoIndex ? 0 : regions[shown[cell]];
    if (region == 0) continue;
    const std::size_t row = cell / grid.width;
    cells_of[region].emplace_back(cell % grid.width, row);
  }
  std::vector<std::pair<Index, Vector>> places;
  for (const auto& [region, cells] : cells_of | std::views::take(kRegionsNumbered)) {
    const Vector centre = std::accumulate(cells.begin(), cells.end(), Vector(0, 0)) / cells.size();
    Vector place = std::ranges::min(cells, {}, [&](const Vector& cell) { return (cell - centre).squaredNorm(); });
    if (static_cast<double>(cells.size()) < 8 * letter * letter) place = cells.front() - Vector(0, 0.7 * letter);
    // A number that finds no room near its region would mislead more than help.
    for (const Vector& step : {Vector(0, 0), Vector(0.8, 0.3), Vector(-0.8, 0.3), Vector(0, 1.6)}) {
      const Vector tried = place + letter * step;
      const auto crowds = [&](const auto& other) {
        return ((other.second - tried).array().abs() < letter * Eigen::Array2d(1.45, 1)).all();
      };
      if (std::ranges::any_of(places, crowds)) continue;
      places.emplace_back(region, tried);
      break;
    }
  }
  return places;
}

std::string draw_ramp(const Layer& layer, const std::string& id, double left, double top, double width) {
  const Layer::Ramp& ramp = *layer.ramp;
  std::string svg = fmt::format("<linearGradient id='{}-ramp'>", id);
  for (int stop = 0; stop <= 8; ++stop)
    svg += fmt::format("<stop offset='{}' stop-color='{}'/>", stop / 8.0, hex(ramp.at(stop / 8.0)));
  svg +=
      fmt::format("</linearGradient><rect x='{}' y='{}' width='{}' height='14' fill='url(#{}-ramp)' stroke='#444'/>\n",
                  left, top + 18, width, id);
  svg += svg_text(left, top + 12, layer.title, "start");
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const char* beyond = share == 1 ? "≥ " : (share == 0 && ramp.diverging ? "≤ " : "");
    svg += svg_text(left + share * width, top + 47, beyond + ramp.label(share), "middle", "font-size='12'");
  }
  return svg;
}

/// Moves `top` below it.
std::string draw_legend(const Layer& layer, const std::string& id, double left, double right, double& top) {
  constexpr double kRampWidth = 240;
  std::string svg = layer.ramp ? draw_ramp(layer, id, left, top, kRampWidth) : "";
  double x = layer.ramp ? left + kRampWidth + 36 : left;
  top += layer.ramp ? 18 : 0;
  for (const Layer::Key& key : layer.keys) {
    if (x > left && x + 24 + text_width(key.name) > right) x = left, top += layer.ramp ? 40 : 20;
    svg += fmt::format("<rect x='{}' y='{}' width='18' height='14' fill='{}' stroke='#444'/>", x, top, hex(key.colour));
    if (key.hatched)
      svg += fmt::format("<path d='M{} {}m0 7l7-7m-6 14l14-14m-6 14l9-9' stroke='#555' stroke-width='2'/>", x, top);
    svg += svg_text(x + 24, top + 12, key.name, "start");
    x += 40 + text_width(key.name);
  }
  top += layer.ramp ? 36 : 22;
  return svg;
}

std::string draw_scale_bar(double right, double y, double pixels_per_unit, const std::string& unit) {
  const double length = round_step(45 / pixels_per_unit);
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

MapSheet::MapSheet(Epoch& epoch, const Frame& frame, std::span<const Point> plants)
    : epoch_(epoch),
      metres_per_unit_(frame.metres_per_unit),
      projection_(Projection::suiting(epoch.points(), epoch.normals, frame, main_change(epoch.columns))),
      spacings_(leaf_spacings(epoch)) {
  Eigen::AlignedBox2d box = map_bounds(epoch.points(), projection_, 0.25);
  // No region may lie off the map, however sparse the scan is there.
  const auto regions =
      epoch.columns.contains(keys::kRegion) ? epoch.columns.get(keys::kRegion) : std::span<const Index>();
  for (Index i = 0; i < regions.size(); i += 3) {
    if (regions[i] != 0) box.extend(projection_(epoch.points()[i]).head<2>());
  }
  const Vector margin = Vector::Constant(std::max(0.01 * box.sizes().minCoeff(), 2 * epoch.scale().spacing));
  box = {box.min() - margin, box.max() + margin};
  strips_ = static_cast<int>(std::clamp<double>(std::sqrt(box.sizes().x() / box.sizes().y() / 1.1), 1, kMostStrips));
  grid_ = Grid::covering(box, std::max({box.sizes().x() / (kPixelsAcross * strips_),
                                        box.sizes().y() * strips_ / kPixelsDown, epoch.scale().spacing / 4}));
  shown_ = rasterise(epoch, spacings_, projection_, grid_);
  has_plants_ = cells_near(plants, epoch.scale().spacing, projection_, grid_);
}

float MapSheet::light(Index point) const {
  if (epoch_.normals.empty() || epoch_.normals[point].hasNaN()) return 0.7F;
  const Point normal = projection_.turned(epoch_.normals[point], epoch_.points()[point]);
  return std::max(0.0F, std::copysign(0.42F, normal.z()) * (normal.y() - normal.x()) + 0.8F * std::abs(normal.z()));
}

Picture MapSheet::paint(const Layer& layer, std::span<const Index> regions, int stride) const {
  Picture picture{std::max(1, grid_.width / stride), std::max(1, grid_.height / stride), {}, layer.palette()};
  picture.codes.assign(static_cast<std::size_t>(picture.width) * picture.height, Layer::kPaper);
  const auto cell_at = [&](int column, int row) {
    return (static_cast<std::size_t>(std::clamp(row, 0, picture.height - 1)) * grid_.width +
            std::clamp(column, 0, picture.width - 1)) *
           stride;
  };
  const auto point_at = [&](int column, int row) { return shown_[cell_at(column, row)]; };
  const int stripe = std::max(2, picture.width / strips_ / 250);
  parallel_for(
      picture.height,
      [&](int row) {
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
          code = layer.code(point, key < 0 ? 1 : (hatched ? hatching : light(point)));
          if (regions.empty()) continue;
          // Just outside a region, so that a small one keeps its colour.
          for (const Index next : {point_at(column - 1, row), point_at(column + 1, row), point_at(column, row - 1),
                                   point_at(column, row + 1)}) {
            if (next != kNoIndex && regions[next] > regions[point] && !hatched) code = Layer::kInk;
          }
        }
      },
      16);
  return picture;
}

std::string MapSheet::trace(const Arrows& arrows, double zoom) const {
  std::string path;
  const int pitch = std::max(1, static_cast<int>(std::lround(Arrows::kPitch / zoom)));
  for (int row = pitch / 2; row < grid_.height; row += pitch) {
    for (int column = pitch / 2; column < grid_.width; column += pitch) {
      const Index point = shown_[static_cast<std::size_t>(row) * grid_.width + column];
      if (point == kNoIndex) continue;
      if (const std::optional<Vector> arrow = arrows.of(point, projection_.axes_at(epoch_.points()[point])))
        path += trace_arrow(zoom * Vector(column + 0.5, row + 0.5), *arrow);
    }
  }
  return path;
}

std::string MapSheet::svg(const Layer& layer, const std::string& id, const Overlay& overlay, bool small) const {
  const double width = small ? 520 : 900;
  const double strip_cells = static_cast<double>(grid_.width) / strips_;
  const double left = projection_.kind() == Projection::Kind::kPlan ? 92 : 64;
  const double zoom = std::min((width - left - 16) / strip_cells, 0.72 * width / (grid_.height * strips_));
  const Vector strip = zoom * Vector(strip_cells, grid_.height);

  std::string map =
      fmt::format("<image width='{:.1f}' height='{:.1f}' preserveAspectRatio='none' href='{}'/>\n", zoom * grid_.width,
                  strip.y(), paint(layer, overlay.regions, small && grid_.width > 700 ? 2 : 1).data_url());
  for (const Overlay::Line& line : overlay.lines) {
    const Vector start = zoom * grid_.place(projection_(line.start).head<2>());
    const Vector end = zoom * grid_.place(projection_(line.end).head<2>());
    map += fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#000' stroke-dasharray='6 4'/>", start.x(),
                       start.y(), end.x(), end.y());
    map += svg_text(std::clamp(start.x() - 7, 7.0, zoom * grid_.width - 7),
                    std::clamp(start.y() + 4, 13.0, std::max(13.0, strip.y() - 3)), line.name, "middle",
                    fmt::format("font-style='italic' {}", kHalo));
  }
  const std::string arrows = overlay.arrows ? trace(*overlay.arrows, zoom) : "";
  if (!arrows.empty()) map += draw_arrows(arrows, "arrows");
  if (!overlay.regions.empty()) {
    for (const auto& [region, place] : label_places(grid_, shown_, overlay.regions, 14 / zoom)) {
      map += svg_text(std::max(zoom * place.x(), 9.0), std::max(zoom * place.y() + 5, 13.0), std::to_string(region),
                      "middle", fmt::format("class='region' font-size='15' {}", kHalo));
    }
  }

  std::string body = fmt::format("<defs><g id='{}'>{}</g></defs>\n", id, map);
  double top = 8;
  for (int part = 0; part < strips_; ++part, top += strip.y() + 26) {
    body += fmt::format(
        "<svg x='{0}' y='{1:.1f}' width='{2:.1f}' height='{3:.1f}' viewBox='{4:.1f} 0 {2:.1f} {3:.1f}'><use "
        "href='#{5}'/></svg>"
        "<rect class='frame' x='{0}' y='{1:.1f}' width='{2:.1f}' height='{3:.1f}' fill='none' stroke='#444'/>\n",
        left, top, strip.x(), strip.y(), part * strip.x(), id);
    const double west = grid_.corner.x() + part * strip_cells * grid_.cell;
    for (const Tick& tick : round_ticks(west, west + strip_cells * grid_.cell, strip.x() / 80)) {
      const double x = left + (tick.value - west) / grid_.cell * zoom;
      body += fmt::format("<path d='M{:.1f} {:.1f}v4' stroke='#444'/>", x, top + strip.y());
      body += svg_text(x, top + strip.y() + 17, tick.label, "middle", "font-size='12'");
    }
    for (const Tick& tick :
         round_ticks(grid_.corner.y() - grid_.height * grid_.cell, grid_.corner.y(), strip.y() / 40)) {
      const double y = top + (grid_.corner.y() - tick.value) / grid_.cell * zoom;
      body += fmt::format("<path d='M{} {:.1f}h-4' stroke='#444'/>", left, y);
      body += svg_text(left - 6, y + 4, tick.label, "end", "font-size='12'");
    }
  }
  const std::string unit = unit_name(metres_per_unit_);
  const auto axis_label = [&](int axis) { return fmt::format("{} ({})", projection_.axis_name(axis), unit); };
  body += svg_text(-std::max((top - 18) / 2, 48.0), 14, axis_label(1), "middle", "transform='rotate(-90)'");
  body += svg_text(left, top + 10, axis_label(0), "start");
  body += draw_scale_bar(left + std::max(strip.x(), 330.0), top + 10, zoom / grid_.cell, unit);
  top += 24;
  body += draw_legend(layer, id, left, width, top);
  if (!arrows.empty()) {
    body += draw_arrows(trace_arrow({left, top + 8}, {Arrows::kKeyPixels, 0}), "arrow-key");
    const ShownUnit shown = ShownUnit::suiting(*overlay.arrows->key(), metres_per_unit_);
    body += svg_text(
        left + Arrows::kKeyPixels + 8, top + 12,
        fmt::format("Motion of {:.3g} {} in the plane of the map", *overlay.arrows->key() * shown.factor, shown.name),
        "start");
    top += 20;
  }
  return svg_document(width, top, layer.title, body);
}

}  // namespace stillpoint
