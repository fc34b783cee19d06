#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "stillpoint/maps/map_figure.hpp"

namespace stillpoint {

/// Packs what a page tells about a point under the pointer, as readings.js unpacks it. It refers to the epoch.
class Readings {
 public:
  /// `with_motion` adds the length of each point's vector.
  Readings(const Epoch& epoch, bool with_motion);

  /// Of these points, of which any may be kNoIndex.
  [[nodiscard]] nlohmann::json of(std::span<const Index> points) const;
  /// Of a coarse grid over the map, with what its axes read.
  [[nodiscard]] nlohmann::json of(const MapSheet& sheet) const;

 private:
  double metres_per_unit_;
  std::span<const float> displacement_;
  std::span<const float> lod95_;
  std::span<const std::uint8_t> status_;
  std::span<const Index> region_;
  std::optional<Vectors> vectors_;
};

/// How many decimals show a step of that size.
int decimals_of_step(double step);

}  // namespace stillpoint
