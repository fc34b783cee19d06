#pragma once

#include <pcl/point_types.h>
#include <pcl/register_point_struct.h>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/change/surface_distance.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

/// The columns of the change stages, for one reference point. Each stage fills its own and passes the others on.
struct Change {
  float normal_x = kUnknown;
  float normal_y = kUnknown;
  float normal_z = kUnknown;
  float displacement = kUnknown;
  float lod95 = kUnknown;
  /// The x, y and z of the vector by which the point moved, and its lod95.
  float motion[4] = {kUnknown, kUnknown, kUnknown, kUnknown};

  float residual = kUnknown;
  float confidence = kUnknown;
  float score = kUnknown;
  float threshold = kUnknown;
  float support = kUnknown;
  float p_stable = kUnknown;
  float p_deformed = kUnknown;
  float p_unreliable = kUnknown;
  std::uint32_t region = 0;
  std::uint8_t status = kMasked;
  std::uint8_t candidate = 0;
  /// Set to 1 on ground that stood still, for the stages that measure their errors there.
  std::uint8_t stable = 0;
  std::uint8_t anchor = 0;

  /// What the stages of the default method hand on to each other. These are no fields, since PCL allows only 20.
  struct Working {
    float systematic = kUnknown;
    float unexplained = 0;
    float enclosed_volume = kUnknown;
    float volume_doubt = 0;
    std::uint8_t held_out = 0;
    std::uint8_t object = 0;
    std::uint8_t moving = 0;

    /// Calls visit(column's key, member) for each.
    static void members(const auto& visit) {
      visit(keys::kSystematic, &Working::systematic), visit(keys::kUnexplained, &Working::unexplained);
      visit(keys::kEnclosedVolume, &Working::enclosed_volume), visit(keys::kVolumeDoubt, &Working::volume_doubt);
      visit(keys::kHeldOut, &Working::held_out), visit(keys::kObject, &Working::object);
      visit(keys::kMoving, &Working::moving);
    }
  } working;
};

/// The columns of the shape stage, for up to four scales.
struct MultiscaleShape {
  float linearity[4] = {kUnknown, kUnknown, kUnknown, kUnknown};
  float planarity[4] = {kUnknown, kUnknown, kUnknown, kUnknown};
  float scattering[4] = {kUnknown, kUnknown, kUnknown, kUnknown};
  float curvature[4] = {kUnknown, kUnknown, kUnknown, kUnknown};
  float density[4] = {kUnknown, kUnknown, kUnknown, kUnknown};
};

/// The columns of the match_features stage, in their order. The paper's set fills 14.
struct MatchFeatures {
  float feature[16] = {};
};

}  // namespace stillpoint

// clang-format off
POINT_CLOUD_REGISTER_POINT_STRUCT(stillpoint::Change,
    (float, normal_x, normal_x)(float, normal_y, normal_y)(float, normal_z, normal_z)
    (float, displacement, displacement)(float, lod95, lod95)(float[4], motion, motion)
    (float, residual, residual)(float, confidence, confidence)(float, score, score)
    (float, threshold, threshold)(float, support, support)
    (std::uint32_t, region, region)(std::uint8_t, status, status)(std::uint8_t, candidate, candidate)
    (float, p_stable, p_stable)(float, p_deformed, p_deformed)(float, p_unreliable, p_unreliable)
    (std::uint8_t, stable, stable)(std::uint8_t, anchor, anchor))

POINT_CLOUD_REGISTER_POINT_STRUCT(stillpoint::MatchFeatures, (float[16], feature, feature))

POINT_CLOUD_REGISTER_POINT_STRUCT(stillpoint::MultiscaleShape,
    (float[4], linearity, linearity)(float[4], planarity, planarity)(float[4], scattering, scattering)
    (float[4], curvature, curvature)(float[4], density, density))
// clang-format on
