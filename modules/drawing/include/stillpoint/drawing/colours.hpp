#pragma once

#include <array>
#include <cstdint>
#include <string>

// Colours that stay apart under all common kinds of colour blindness.

namespace stillpoint {

using Colour = std::array<std::uint8_t, 3>;

constexpr Colour from_hex(unsigned rgb) {
  return {static_cast<std::uint8_t>(rgb >> 16), static_cast<std::uint8_t>(rgb >> 8), static_cast<std::uint8_t>(rgb)};
}

// After Okabe and Ito.
inline constexpr Colour kBlue = from_hex(0x0072b2);
inline constexpr Colour kVermilion = from_hex(0xd55e00);
inline constexpr Colour kGreen = from_hex(0x009e73);
inline constexpr Colour kPurple = from_hex(0xcc79a7);
inline constexpr Colour kOrange = from_hex(0xe69f00);
inline constexpr Colour kSkyBlue = from_hex(0x56b4e9);
inline constexpr Colour kBlack = from_hex(0x000000);
inline constexpr std::array kDistinctColours{kBlue, kVermilion, kGreen, kPurple, kOrange, kSkyBlue, kBlack};

/// From blue at 0 through near white to red at 1, after Brewer's RdBu.
Colour diverging_colour(double place);
/// From violet at 0 to yellow at 1, with rising lightness, after viridis.
Colour sequential_colour(double place);

Colour darkened(const Colour& colour, double factor);
/// "#0072b2"
std::string hex(const Colour& colour);

}  // namespace stillpoint
