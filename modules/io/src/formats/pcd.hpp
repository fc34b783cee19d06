#pragma once

#include <string_view>

namespace stillpoint::io {

/// The TYPE letter of each Type.
inline constexpr std::string_view kTypeLetters = "FFUIUIUIUI";

// Our comments in the header, for what the format has no place for. The origin is to be added to every point.
inline constexpr std::string_view kOriginComment = "# stillpoint origin ";
inline constexpr std::string_view kScannerComment = "# stillpoint scanner ";
inline constexpr std::string_view kCrsComment = "# stillpoint crs ";

}  // namespace stillpoint::io
