#pragma once

#include <array>

#include "stillpoint/core/columns.hpp"

// The columns that pass from one stage to another. docs/results.md says what those of a result mean.

namespace stillpoint::keys {

inline constexpr ColumnKey<float> kDisplacement{"displacement"};
inline constexpr ColumnKey<float> kLod95{"lod95"};
inline constexpr ColumnKey<std::uint8_t> kStatus{"status"};
inline constexpr ColumnKey<Index> kRegion{"region"};

/// The x, y and z of the vector that takes a point to where it is in the current scan.
inline constexpr std::array<ColumnKey<float>, 3> kMotion{{{"motion_x"}, {"motion_y"}, {"motion_z"}}};
inline constexpr ColumnKey<float> kMotionLod95{"motion_lod95"};
/// 1 where that vector shows that the ground has moved.
inline constexpr ColumnKey<std::uint8_t> kMoving{"moving"};

/// 1 where the alignment may look for stable ground. Without the column, it may look everywhere.
inline constexpr ColumnKey<std::uint8_t> kAnchor{"anchor"};
inline constexpr ColumnKey<std::uint8_t> kStable{"stable"};
inline constexpr ColumnKey<std::uint8_t> kSecondBody{"second_body"};
/// 1 on the ground that took no part in finding the stable ground.
inline constexpr ColumnKey<std::uint8_t> kHeldOut{"held_out"};

// Of the papers' detectors.
inline constexpr ColumnKey<float> kScore{"score"};
inline constexpr ColumnKey<std::uint8_t> kCandidate{"candidate"};
inline constexpr ColumnKey<float> kSupport{"support"};

/// The standard deviation of the part of a displacement's error that does not average out over an area.
inline constexpr ColumnKey<float> kSystematic{"systematic"};
/// In a part of a site: a Role.
inline constexpr ColumnKey<std::uint8_t> kRole{"role"};
/// In a part of a site: 1 on the points that have changed if a seed lies beyond its halo.
inline constexpr ColumnKey<std::uint8_t> kUnseeded{"unseeded"};

/// Those that only stages read, and no result has.
inline constexpr std::array kWorkingColumns{kHeldOut.name, kSystematic.name, kRole.name, kUnseeded.name, kMoving.name};

}  // namespace stillpoint::keys
