#pragma once

#include <filesystem>
#include <vector>

namespace stillpoint {

/// With that of the content, if it is compressed: ".xyz.gz".
std::string extension_of_scan(const std::filesystem::path& file);

/// The files in a folder that are each a scan: its clouds, or else its text, its rasters or its meshes. Throws
/// InputError if it cannot be read.
std::vector<std::filesystem::path> scans_among(const std::filesystem::path& folder);

/// The other files that a raster needs, such as its world file or its .prj. Empty for any other scan.
std::vector<std::filesystem::path> files_beside(const std::filesystem::path& file);

}  // namespace stillpoint
