#pragma once

#include <span>
#include <string>
#include <vector>

#include "stillpoint/drawing/colours.hpp"

namespace stillpoint {

/// An image with at most 256 colours.
struct Picture {
  int width = 0;
  int height = 0;
  /// Row by row from the top: places in the palette.
  std::vector<std::uint8_t> codes;
  std::vector<Colour> palette;

  /// A PNG as an address that holds its own data.
  [[nodiscard]] std::string data_url() const;
};

/// "image/png" or "image/jpeg", by a file's first bytes. Empty for any other.
std::string picture_type(std::string_view bytes);

std::string base64(std::span<const std::byte> bytes);

}  // namespace stillpoint
