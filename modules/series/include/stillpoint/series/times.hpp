#pragma once

#include <filesystem>
#include <vector>

#include "stillpoint/job/times.hpp"

namespace stillpoint {

struct TimedScan {
  std::filesystem::path path;
  std::optional<double> time;
};

/// A table of files and their times. Relative paths start at its folder. Throws InputError.
std::vector<TimedScan> read_manifest(const std::filesystem::path& path, DateOrder order = {});

}  // namespace stillpoint
