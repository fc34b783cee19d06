#pragma once

#include <filesystem>

// Paths that are stored, and must still hold when a project's folder has been renamed, moved or copied.

namespace stillpoint {

/// Absolute, and without links or `..` among its folders. The file itself may be a link, and need not exist.
std::filesystem::path full_path(const std::filesystem::path& file);

/// The relative path from a folder to a file. It never is a bare name.
std::filesystem::path path_from(const std::filesystem::path& folder, const std::filesystem::path& file);

/// Where a file is now, whose absolute path was stored in `folder`. If a folder on that path has gone, and one above
/// `folder` has taken its place or has its name, the file is looked for in that. Otherwise it is the path as it is.
std::filesystem::path follow_move(const std::filesystem::path& file, const std::filesystem::path& folder);

}  // namespace stillpoint
