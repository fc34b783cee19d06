#pragma once

#include <cstdio>

#include "stillpoint/core/error.hpp"

namespace stillpoint {

enum ExitStatus { kResult = 0, kFailure = 1, kBadInput = 2, kUntrustedPose = 3, kAlarm = 4 };

/// Returns the work's exit status, or tells what it threw and returns the status for that.
template <class Work>
int run_program(const Work& work) noexcept {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    std::fputs("stillpoint: there is not enough memory for this job\n", stderr);
    return kFailure;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "stillpoint: %s\n", error.what());
    return dynamic_cast<const InputError*>(&error) != nullptr ? kBadInput : kFailure;
  }
}

}  // namespace stillpoint
