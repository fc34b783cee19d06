#include "stillpoint/maps/legend.hpp"

#include <fmt/format.h>

#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {
namespace {

constexpr double kInset = 4;
constexpr double kRampWidth = 330;
constexpr double kRow = 20;

std::string draw_ramp(const Layer& layer, const std::string& id, double top) {
  const Layer::Ramp& ramp = *layer.ramp;
  std::string svg = fmt::format("<linearGradient id='{}'>", id);
  for (int stop = 0; stop <= 8; ++stop)
    svg += fmt::format("<stop offset='{}' stop-color='{}'/>", stop / 8.0, hex(ramp.at(stop / 8.0)));
  svg += fmt::format(
      "</linearGradient><rect class='ramp' x='{}' y='{}' width='{}' height='14' fill='url(#{})' stroke='#444'/>\n",
      kInset, top + kRow, kRampWidth, id);
  svg += svg_text(kInset, top + 13, layer.title, "start");
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const char* beyond = share == 1 ? "≥ " : (share == 0 && ramp.diverging ? "≤ " : "");
    const char* anchor = share == 0 ? "start" : (share == 1 ? "end" : "middle");
    svg += svg_text(kInset + share * kRampWidth, top + kRow + 29, beyond + ramp.label(share), anchor, "font-size='12'");
  }
  return svg;
}

}  // namespace

std::string draw_legend(const Layer& layer, const std::string& id, double width, double& top) {
  std::string svg = layer.ramp ? draw_ramp(layer, fmt::format("{}-ramp-{}", id, width), top) : "";
  const double below_ramp = layer.ramp ? top + kRow + 36 : top;
  const bool is_beside = layer.ramp && width > 2 * kRampWidth;
  const double left = is_beside ? kInset + kRampWidth + 24 : kInset;
  top = is_beside ? top + kRow : below_ramp;
  double x = left;
  for (const Layer::Key& key : layer.keys) {
    if (x > left && x + 24 + text_width(key.name) > width) x = left, top += kRow;
    svg += fmt::format("<rect x='{:.1f}' y='{}' width='18' height='14' fill='{}' stroke='#444'/>", x, top,
                       hex(key.colour));
    if (key.hatched)
      svg += fmt::format("<path d='M{:.1f} {}m0 7l7-7m-6 14l14-14m-6 14l9-9' stroke='#555' stroke-width='2'/>", x, top);
    svg += svg_text(x + 24, top + 12, key.name, "start");
    x += 38 + text_width(key.name);
  }
  top = std::max(top + kRow, below_ramp);
  return svg;
}

}  // namespace stillpoint
