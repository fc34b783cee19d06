#include <cstdlib>

#include <hwy/targets.h>

#include "commands.hpp"

namespace stillpoint::cli {

void limit_vectors() {
  const char* setting = std::getenv("STILLPOINT_VECTORS");
  const std::string_view widest = setting != nullptr ? setting : "";
  if (widest.empty()) return;
  if (widest != "avx2" && widest != "sse2")
    throw InputError("STILLPOINT_VECTORS is '{}', and may be avx2 or sse2", widest);
  hwy::DisableTargets((widest == "avx2" ? HWY_AVX2 : HWY_SSE2) - 1);  // Better sets have lower bits.
}

}  // namespace stillpoint::cli
