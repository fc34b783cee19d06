#pragma once

namespace stillpoint {

/// The ASPRS classes for low and high noise.
inline bool is_noise_class(double code) { return code == 7 || code == 18; }

}  // namespace stillpoint
