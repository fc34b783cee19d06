#pragma once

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

/// About how wide `svg_text` draws it.
double text_width(std::string_view text);

/// The least of 1, 2 and 5 times a power of ten that is not below the number, which must be positive.
double round_step(double at_least);

struct Tick {
  double value;
  std::string label;
};

/// At most about `most` round values between the two.
std::vector<Tick> round_ticks(double low, double high, double most);

}  // namespace stillpoint
