#pragma once

#include <vector>

#include "stillpoint/core/parameters.hpp"
#include "stillpoint/core/random.hpp"
#include "stillpoint/core/rigid.hpp"
#include "stillpoint/core/scan.hpp"

namespace stillpoint {

/// Two scans and the truth about them.
struct ScanPair {
  Scan reference;
  Scan current;
  /// Takes the current scan onto the reference.
  Pose pose = Pose::Identity();

  /// At each reference point: the side on which displacement counts as positive.
  std::vector<Eigen::Vector3f> normals;
  /// At each reference point, along its normal.
  std::vector<float> displacement;
  /// The same at each current point. NaN marks one that is not on the surface.
  std::vector<float> current_displacement;
  double peak = 0;
  /// A point is truly changed if its displacement is larger.
  double changed_above = 0;
};

/// Both papers sample the same places in both epochs, which no scanner does.
enum class Sampling { kShared, kIndependent };

/// Section 2.6 and Table 1 of the multiscale paper, in metres.
struct DentScene {
  int points = 7000;
  Sampling sampling = Sampling::kShared;
  Length peak = Length::millimetres(6);
  double noise_factor = 1;
  double dropout_factor = 1;
  double outliers = 0.01;

  void declare(Parameters& p) {
    p.add("points", points, "Reference points.", Range::from(10));
    p.add("sampling", sampling, {"shared", "independent"}, "Whether both epochs sample the same places.");
    p.add("peak", peak, "The height of the bulge.", Range::from(0));
    p.add("noise_factor", noise_factor, "Multiplies the paper's noise of 0.25 to 1 mm.", Range::from(0));
    p.add("dropout_factor", dropout_factor, "Multiplies the paper's dropout of 12 and 32 %.", Range::from(0, 3));
    p.add("outliers", outliers, "Stray points added to the current scan, as a share of it.", Range::from(0, 10));
  }

  [[nodiscard]] ScanPair generate(Random& random) const;
};

/// Sections 5.2 and 5.4 of the three-class paper, in metres. The defaults are the reference settings of its sweeps.
struct StructureScene {
  enum class Geometry { kRibbedPanel, kCylinder, kBoxBeam, kCornerFrame };

  Geometry geometry = Geometry::kRibbedPanel;
  bool stiffened = true;
  int points = 710;
  Sampling sampling = Sampling::kShared;
  Length peak = Length::millimetres(5);
  Length noise = Length::millimetres(2);
  Length reference_noise = 0;
  double outliers = 0.2;
  double overlap = 0.9;
  double density = 1;
  double rotation = 10;
  Length translation = Length::millimetres(10);

  void declare(Parameters& p) {
    p.add("geometry", geometry, {"ribbed_panel", "cylinder", "box_beam", "corner_frame"}, "The object.");
    p.add("stiffened", stiffened,
          "Cross ribs on the panel and the cylinder, and end plates on the beam. Without them, these can slide along "
          "themselves unseen.");
    p.add("points", points, "Reference points, about.", Range::from(50));
    p.add("sampling", sampling, {"shared", "independent"}, "Whether both epochs sample the same places.");
    p.add("peak", peak, "The height of the bulge.", Range::from(0));
    p.add("noise", noise, "The standard deviation of each current coordinate.", Range::from(0));
    p.add("reference_noise", reference_noise, "The same for the reference, which the paper leaves clean.",
          Range::from(0));
    p.add("outliers", outliers, "Stray points added, half isolated and half in clusters, as a share of the others.",
          Range::from(0, 10));
    p.add("overlap", overlap, "The share of the surface that the current scan covers.", Range::above(0, 1));
    p.add("density", density, "The share of those points that uneven thinning leaves.", Range::above(0, 1));
    p.add("rotation", rotation, "The scanner's turn between the epochs, in degrees.", Range::from(0, 180));
    p.add("translation", translation, "The scanner's shift between the epochs.", Range::from(0));
  }

  [[nodiscard]] ScanPair generate(Random& random) const;
};

/// The demo, in metres: a buttressed wall as a terrestrial scanner sees it, with true shadows and a density that falls
/// with the range. Two of its three bays bulge, and the ground before the third sinks.
struct RetainingWallScene {
  int points = 300000;
  Length peak = Length::millimetres(30);
  Length noise = Length::millimetres(1.5);

  void declare(Parameters& p) {
    p.add("points", points, "Points per scan, about.", Range::from(1000));
    p.add("peak", peak, "The height of the bulge. The ground sinks by half as much.", Range::from(0));
    p.add("noise", noise, "The standard deviation of a range of 10 m. It grows with the range.", Range::from(0));
  }

  [[nodiscard]] ScanPair generate(Random& random) const;
};

/// In metres: a rough cliff 24 m long and 12 m high, with 8 m of ground before it towards -y, as a Scanner sees it.
/// Both scans have the attribute `true_object`.
struct CliffScene {
  enum class Van { kNone, kReference, kCurrent };

  int points = 100000;
  int stations = 1;
  Length noise = Length::millimetres(3);
  Length peak = 0;
  Length block = 2;
  int bushes = 0;
  Van van = Van::kNone;

  void declare(Parameters& p) {
    p.add("points", points, "Points per scan, about.", Range::from(1000, 1e8));
    p.add("stations", stations, "Stations that are merged into each scan.", Range::from(1, 2));
    p.add("noise", noise, "The standard deviation of a range of 10 m, head on.", Range::from(0));
    p.add("peak", peak, "The height of a smooth bulge of the cliff, 5 m across.", Range::from(0));
    p.add("block", block,
          "The width and height of a block, half as deep, that falls to the foot. At most 5 m; 0 for none.",
          Range::from(0));
    p.add("bushes", bushes, "Bushes on the ground and the cliff, whose leaves move between the scans.",
          Range::from(0, 1000));
    p.add("van", van, {"none", "reference", "current"}, "The scan in which a van is parked before the cliff.");
  }

  [[nodiscard]] ScanPair generate(Random& random) const;
};

/// In metres: a rough slope of 30 degrees, 30 m wide, as a Scanner sees it. An oval of it slides down towards -y. The
/// reference has the attributes `true_motion_x`, `true_motion_y` and `true_motion_z`.
struct SlideScene {
  int points = 200000;
  Length peak = Length::millimetres(250);
  Length noise = Length::millimetres(2);

  void declare(Parameters& p) {
    p.add("points", points, "Points per scan, about.", Range::from(1000, 1e8));
    p.add("peak", peak, "How far the middle of the slide moves. Its rim moves half as far.", Range::from(0));
    p.add("noise", noise, "The standard deviation of a range of 10 m, head on.", Range::from(0));
  }

  [[nodiscard]] ScanPair generate(Random& random) const;
};

/// Moves the current scan away by the inverse of `pose`, so that `pose` brings it back.
void misplace(ScanPair& pair, const Pose& pose);

/// Adds a point that lies on no surface to the current scan.
void add_stray(ScanPair& pair, const Eigen::Vector3d& point);

/// Anywhere in the box, with equal chance.
Eigen::Vector3d random_point_in(const Eigen::AlignedBox3d& box, Random& random);

Eigen::AlignedBox3d bounds_of(const Scan& scan);

}  // namespace stillpoint
