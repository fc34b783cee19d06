#pragma once

#include <array>
#include <filesystem>

#include "stillpoint/core/scan.hpp"

namespace stillpoint {

/// What the readers call a normal, however the file spells it.
inline constexpr std::array<std::string_view, 3> kNormalAttributes{"NormalX", "NormalY", "NormalZ"};

/// Reads LAS, LAZ, COPC, E57, PTS, PTX, PLY, PCD or delimited text from a local file.
/// Throws InputError, naming the file, if it is unreadable, cut off or has no valid point. Safe on several threads.
Scan read_scan(const std::filesystem::path& path);

}  // namespace stillpoint
