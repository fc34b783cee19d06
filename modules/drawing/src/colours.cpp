#include "stillpoint/drawing/colours.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include <fmt/ranges.h>

namespace stillpoint {
namespace {

Colour along(std::span<const unsigned> stops, double place) {
  const double position = std::clamp(place, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t below = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  Colour colour{};
  for (std::size_t channel = 0; channel < colour.size(); ++channel) {
    colour[channel] = static_cast<std::uint8_t>(std::lround(std::lerp(
        from_hex(stops[below])[channel], from_hex(stops[below + 1])[channel], position - static_cast<double>(below))));
  }
  return colour;
}

}  // namespace

Colour diverging_colour(double place) {
  // Without the palest steps, so that a small change still shows against grey.
  static constexpr unsigned kStops[] = {0x17508f, 0x2166ac, 0x4393c3, 0x92c5de, 0xf7f7f7,
                                        0xf4a582, 0xd6604d, 0xb2182b, 0x8c0c25};
  return along(kStops, place);
}

Colour sequential_colour(double place) {
  static constexpr unsigned kStops[] = {0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xfde725};
  return along(kStops, place);
}

Colour darkened(const Colour& colour, double factor) {
  Colour dark{};
  std::ranges::transform(colour, dark.begin(), [&](double part) { return static_cast<std::uint8_t>(part * factor); });
  return dark;
}

std::string hex(const Colour& colour) { return fmt::format("#{:02x}", fmt::join(colour, "")); }

}  // namespace stillpoint
