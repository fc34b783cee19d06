#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint {

struct Input {
  std::filesystem::path path;
  std::shared_ptr<Scan> scan;
  std::string sha256;
  /// Of the scan as it was read.
  std::size_t points = 0;
};

/// In hexadecimal.
std::string sha256(const std::filesystem::path& path);
Input read_input(const std::filesystem::path& path);

struct Units {
  Frame frame;
  /// "option", "crs", "headings" or "assumed".
  std::string source;
};

/// The units of both scans, from the files, or else from the `unit` setting. Throws InputError if the scans'
/// coordinates are not lengths, or do not mean the same: a registration would quietly absorb the difference.
Units common_units(const Input& reference, const Input& current, const std::string& unit_setting);

}  // namespace stillpoint
