#pragma once

#include "alarm_log.hpp"

namespace stillpoint::series {

/// Hands the change to the hook, unless that has taken it already. Returns what went wrong, or nothing.
std::string tell(const Hook& hook, const EventRecord& event, UnrecordedDeliveries& unrecorded);

struct Delivery {
  std::size_t waiting = 0;
  /// Of the last that failed.
  std::string error;
};

/// Hands each stored change that is still due to the hook. The series must not be locked, and is not while the hook
/// runs, so that the hook may read it.
Delivery deliver(const std::filesystem::path& folder, const AlarmFile& file, double now,
                 UnrecordedDeliveries& unrecorded);

}  // namespace stillpoint::series
