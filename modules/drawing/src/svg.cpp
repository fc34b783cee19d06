#include "stillpoint/drawing/svg.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include <fmt/format.h>

namespace stillpoint {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char letter : text) {
    if (std::string_view("<>&\"'").find(letter) != std::string_view::npos) {
      safe += fmt::format("&#{};", static_cast<int>(letter));
    } else {
      safe += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return safe;
}

std::string svg_document(double width, double height, std::string_view title, std::string_view body) {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' viewBox='0 0 {0:.0f} {1:.0f}' "
      "role='img' font-family='sans-serif' font-size='13'>\n<title>{2}</title>\n"
      "<rect width='100%' height='100%' fill='#fff'/>\n{3}</svg>\n",
      width, height, escaped(title), body);
}

std::string svg_text(double x, double y, std::string_view text, const char* anchor, std::string_view attributes) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' {}>{}</text>\n", x, y, anchor, attributes,
                     escaped(text));
}

double text_width(std::string_view text, double font_size) {
  double ems = 0;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    const auto is_among = [&](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
    if (byte >= 0x80) {
      ems += byte < 0xc0 ? 0 : (byte < 0xe0 ? 0.7 : 1);  // Only the first byte of a letter counts.
    } else if (is_among("fijlrtI .,:;!'()-/")) {
      ems += 0.37;
    } else {
      ems += is_among("mwMW%@+") ? 0.97 : (letter >= 'A' && letter <= 'Z' ? 0.75 : 0.64);
    }
  }
  return ems * font_size;
}

std::string svg_lines(double left, double right, double& top, std::string_view text, bool bold) {
  std::vector<std::string> lines;
  for (const auto letters : std::views::split(text, ' ')) {
    const std::string word(letters.begin(), letters.end());
    if (lines.empty() || left + text_width(lines.back() + " " + word, bold ? 15 : 13) > right) {
      lines.push_back(word);
    } else {
      lines.back() += " " + word;
    }
  }
  std::string svg;
  for (const std::string& line : lines)
    svg += svg_text(left, top += 18, line, "start", bold ? "font-weight='bold'" : "");
  return svg;
}

std::string for_page(const std::function<std::string(double width)>& draw) {
  return fmt::format("<div class='wide'>{}</div><div class='narrow'>{}</div>\n", draw(kWideFigure),
                     draw(kNarrowFigure));
}

double round_step(double at_least) {
  const double power = std::pow(10, std::floor(std::log10(at_least)));
  for (const double factor : {1.0, 2.0, 5.0}) {
    if (factor * power >= at_least * (1 - 1e-9)) return factor * power;
  }
  return 10 * power;
}

std::vector<Tick> round_ticks(double low, double high, double most) {
  if (!(high > low) || !std::isfinite(high - low)) return {};
  const double step = round_step((high - low) / std::max(most, 1.0));
  const int decimals = std::max(0, -static_cast<int>(std::floor(std::log10(step) + 1e-9)));
  const double first = std::ceil(low / step - 1e-9);
  std::vector<Tick> ticks;
  for (int k = 0; k <= most + 1 && first + k <= high / step + 1e-9; ++k) {
    const double value = (first + k) * step + 0.0;  // Adding zero turns -0 into 0.
    ticks.push_back({value, fmt::format("{:.{}f}", value, decimals)});
  }
  return ticks;
}

}  // namespace stillpoint
