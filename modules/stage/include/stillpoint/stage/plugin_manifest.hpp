#pragma once

#include <cstdint>

#include <Eigen/Core>
#include <pcl/pcl_config.h>

#include "stillpoint/stage/stage_table.hpp"

extern "C" {

/// What a plugin exports under the name `stillpoint_plugin`. It is plain C and only data, so it can be checked before
/// any C++ type crosses between the program and the plugin. `interface` stays the first member for ever.
struct StillpointManifest {
  std::uint32_t interface;
  std::uint32_t pcl_version;
  std::uint32_t eigen_version;
  /// Eigen's alignment in bytes, plus 1000 if it allocates with something other than plain malloc.
  std::uint32_t allocator;
  /// Takes a stillpoint::StageTable.
  void (*add_stages)(void* table);
};
}

namespace stillpoint {

/// Rises with every change to a type that plugins see.
inline constexpr std::uint32_t kPluginInterface = 2;

/// The manifest of whatever includes this header, as it is being compiled.
template <class... Stages>
constexpr StillpointManifest manifest_of() {
  return {kPluginInterface, PCL_VERSION, EIGEN_MAJOR_VERSION * 100 + EIGEN_MINOR_VERSION,
          EIGEN_DEFAULT_ALIGN_BYTES + (EIGEN_MALLOC_ALREADY_ALIGNED ? 0 : 1000),
          [](void* table) { static_cast<StageTable*>(table)->add<Stages...>(); }};
}

static_assert(EIGEN_DEFAULT_ALIGN_BYTES == 16 && EIGEN_MALLOC_ALREADY_ALIGNED,
              "Compile without -march and -mavx: they change Eigen's allocator, and PCL's libraries use the plain one");

}  // namespace stillpoint

/// Makes a shared library a plugin that brings these stages.
#define STILLPOINT_PLUGIN(...)                                                                   \
  extern "C" __attribute__((visibility("default"))) const StillpointManifest stillpoint_plugin = \
      stillpoint::manifest_of<__VA_ARGS__>()
