#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The pieces that all figures are made of.

namespace stillpoint {

/// The text as it must stand in XML or HTML, between tags or in an attribute, to stay text.
std::string escaped(std::string_view text);

/// A whole SVG document, which can also stand inside HTML. `title` is for those who cannot see it.
std::string svg_document(double width, double height, std::string_view title, std::string_view body);

/// `anchor` is "start", "middle" or "end".
std::string svg_text(double x, double y, std::string_view text, const char* anchor, std::string_view attributes = "");

/// How wide `svg_text` draws it in the widest of the usual fonts.
double text_width(std::string_view text, double font_size = 13);

/// The text in lines from `left` to at most `right`, below `top`, which it moves to the last baseline.
std::string svg_lines(double left, double right, double& top, std::string_view text, bool bold = false);

/// The widths for which a page's figures are drawn: that of a desk or a sheet of paper, and that of a phone. Text
/// cannot be read in a figure that is merely shrunk.
inline constexpr double kWideFigure = 760;
inline constexpr double kNarrowFigure = 350;

/// What `draw` gives for either width. The pages' style shows the one that suits the <figure> around them.
std::string for_page(const std::function<std::string(double width)>& draw);

/// The least of 1, 2 and 5 times a power of ten that is not below the number, which must be positive.
double round_step(double at_least);

struct Tick {
  double value;
  std::string label;
};

/// At most about `most` round values between the two.
std::vector<Tick> round_ticks(double low, double high, double most);

}  // namespace stillpoint
