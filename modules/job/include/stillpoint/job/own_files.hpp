#pragma once

#include <filesystem>
#include <string>

// Only a file that we wrote, and whose content proves it, may be removed. Any other that is in the way is moved aside.

namespace stillpoint {

/// Within a folder of results or a series, where such files go.
inline constexpr const char* kPreviousFolder = "previous";

/// Whether that is a plain file with this SHA-256. Times say nothing: a copy has new ones.
bool is_unchanged(const std::filesystem::path& file, const std::string& hash);

/// Moves it into the folder, with a number before its name if that is taken there. Returns its new path.
std::filesystem::path move_aside(const std::filesystem::path& file, const std::filesystem::path& folder);

/// Unlike std::filesystem::exists, this holds for a link that leads nowhere too.
inline bool is_taken(const std::filesystem::path& name) { return exists(std::filesystem::symlink_status(name)); }

std::string sha256_of_text(std::string_view text);

}  // namespace stillpoint
