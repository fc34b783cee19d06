#pragma once

#include <optional>

#include "stillpoint/registration/stable_ground.hpp"

// The ways in which another pose can be as good as the largest body's.

namespace stillpoint {

/// A second rigid body among what the first left over, if there is one of at least a tenth of its size.
std::optional<RigidBody> find_rival(RigidBodyFinder& finder, const RigidBody& body);

/// How far apart two bodies' poses put their surfaces.
double separation(const RigidBody& first, const RigidBody& second);

/// A floor, or a row of parallel walls, leaves one shift to the few faces across it. The rest of the body then says
/// nothing about which of those are its own. Returns that direction if most of them moved against the body.
std::optional<Eigen::Vector3d> contested_direction(const RigidBody& body);

/// A corrugated wall fits just as well one period off, and only its outline tells. This tries the pose that makes the
/// scans' centres meet, and says whether that is another one, and fits more of the scan.
bool fits_better_elsewhere(RigidBodyFinder& finder, const RigidBody& body, Epoch& reference);

}  // namespace stillpoint
