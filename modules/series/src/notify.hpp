#pragma once

#include "alarm_log.hpp"

namespace stillpoint::series {

/// Runs the hook with that text on its standard input. Returns what went wrong, or nothing.
std::string run_hook(const Hook& hook, std::string_view input);

struct Delivery {
  std::size_t waiting = 0;
  /// Of the last that failed.
  std::string error;
};

/// Hands each stored change that is still due to the hook. The series must not be locked, and is not while the hook
/// runs, so that the hook may read it.
Delivery deliver(const std::filesystem::path& folder, const AlarmFile& file, double now);

}  // namespace stillpoint::series
