#pragma once

#include <string>
#include <string_view>

namespace stillpoint {

/// The parts of a Warp that are to be fitted.
struct Corrections {
  bool scale = false;
  bool dome = false;
  bool strips = false;

  /// From "none", or from a list such as "scale,dome". Throws InputError.
  static Corrections parse(std::string_view text);
  [[nodiscard]] bool any() const { return scale || dome || strips; }
};

/// A warp that nobody asked for, and that would explain what a rigid pose leaves over.
struct SuspectedWarp {
  /// What --correct would take: "scale,dome".
  std::string names;
  /// "a dome of 20 cm"
  std::string sizes;
  /// Of the common surface: what fits with it, and not without.
  double share = 0;
};

}  // namespace stillpoint
