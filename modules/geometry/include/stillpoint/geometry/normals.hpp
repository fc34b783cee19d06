#pragma once

#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// Gives the epoch normals, of either sign, if no stage has. Enough for registration, where the sign cancels.
std::span<const Point> ensure_normals(Epoch& epoch);

/// Estimates them anew, as the default pipeline does. Each keeps the side of the normal that it had, if it had one.
void refit_normals(Epoch& epoch);

struct NormalOptions {
  int count = kDefaultNeighbours;
  std::optional<Length> radius;
  int max_count = kMostNeighbours;
  bool widen_if_thick = false;
  bool orient = true;

  void declare(Parameters& p) {
    p.add("count", count, "Nearest points to fit a plane to, the point itself included.", Range::from(3, 5000));
    p.add("radius", radius, "none", "Fit to all points within this radius instead.");
    p.add("max_count", max_count, "Where the nearest points lie along one scan line, take more, up to this many.",
          Range::from(3, 5000));
    p.add("widen_if_thick", widen_if_thick,
          "Also take more where that turns a ball of noise, or both sides of a thin plate, into a sheet.");
    p.add("orient", orient, "Turn the normals towards the scanner, or else consistently upwards or outwards.");
  }
};

class NormalStage : public WithOptions<SurfaceStage, NormalOptions> {
 public:
  static constexpr auto kName = "normals";
  static constexpr auto kSummary = "Estimates normals and orients them, which fixes the sign of displacements";
  /// The finding that has the reference's station, if its raster showed one.
  static constexpr auto kFoundStation = "reference_station";

  /// False for a series whose earlier epochs got their sign without a station, and must keep it.
  bool looks_for_station = true;

  [[nodiscard]] Contract contract() const override;

 private:
  void apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) override;
};

struct ShapeOptions {
  std::vector<int> counts{10, 20, 40};

  void declare(Parameters& p) {
    p.add("counts", counts, "Nearest points per scale. Each count ends the names of its columns.",
          Range::from(3, 5000));
  }
};

class ShapeStage : public WithOptions<SurfaceStage, ShapeOptions> {
 public:
  static constexpr auto kName = "shape";
  static constexpr auto kSummary = "Linearity, planarity, scattering, curvature and density at several scales";

  [[nodiscard]] Contract contract() const override;

 private:
  void apply(Epoch& epoch, const Frame& frame, const Scale& scale, Findings& findings) override;
};

}  // namespace stillpoint
