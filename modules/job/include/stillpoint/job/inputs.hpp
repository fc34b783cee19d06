#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "stillpoint/io/read.hpp"

namespace stillpoint {

struct Input {
  std::filesystem::path path;
  std::shared_ptr<Scan> scan;
  std::string sha256;
  /// Of the scan as it was read.
  std::size_t points = 0;
};

/// In hexadecimal. For a scan in several files, it is that of one after the other.
std::string sha256(const std::filesystem::path& path);
Input read_input(const std::filesystem::path& path, const ReadOptions& reading);

/// If one of the two is a mesh that needs points on its faces, and no spacing is set: sets one that makes them about as
/// dense as the other scan's, and renews its outline.
void fit_mesh_spacing(const std::array<std::filesystem::path, 2>& paths, std::array<ScanOutline, 2>& outlines,
                      ReadOptions& reading);

/// By name, the options that choose among a file's records and are not at their default.
std::map<std::string, std::string> choices_on_content(ReadOptions reading);

}  // namespace stillpoint
