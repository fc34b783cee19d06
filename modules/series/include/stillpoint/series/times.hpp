#pragma once

#include <filesystem>
#include <vector>

#include "stillpoint/job/times.hpp"

namespace stillpoint {

struct TimedScan {
  std::filesystem::path path;
  std::optional<double> time;
};

/// The time by this machine's clock.
double clock_time();

/// Whether that time is later than both the clock's and `now`, by more than a time zone explains.
bool is_in_future(double time, double now);

/// A table of files and their times. Relative paths start at its folder. Throws InputError.
std::vector<TimedScan> read_manifest(const std::filesystem::path& path, DateOrder order = {});

}  // namespace stillpoint
