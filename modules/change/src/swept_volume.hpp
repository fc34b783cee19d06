#pragma once

#include "stillpoint/stage/epoch.hpp"

namespace stillpoint {

/// For each of some points: the area that it stands for, and the volume between the two surfaces per unit of that area.
/// The latter is the displacement, but for the spreading of the normals where the surface is curved.
struct Sweep {
  std::vector<float> areas;
  std::vector<float> depths;
};

/// The chosen points must be in ascending order.
Sweep sweep_of(const Epoch& reference, std::span<const Index> chosen, std::span<const float> displacement);

}  // namespace stillpoint
