#pragma once

#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"

namespace stillpoint {

/// Throws InputError unless the file has one of the extensions, which are given without the dot.
inline void require_extension(const std::string& file, const std::vector<std::string>& extensions) {
  const std::string given = std::filesystem::path(file).extension().string();
  if (std::ranges::any_of(extensions, [&](const std::string& extension) { return given == "." + extension; })) return;
  throw InputError("the file '{}' must end in .{}", file, fmt::join(extensions, " or ."));
}

}  // namespace stillpoint
