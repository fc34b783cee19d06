#pragma once

#include "stillpoint/stage/stage.hpp"

namespace stillpoint {

/// Keeps, of each cube of a grid through the origin, the point nearest to the mean of its points.
/// Throws InputError if the grid has more cubes than a 64-bit key can number.
std::vector<std::uint8_t> thin_by_voxel(std::span<const Point> points, double size);
/// The same points, as ascending indices.
std::vector<Index> one_per_voxel(std::span<const Point> points, double size);

struct VoxelOptions {
  Length size = Length::spacings(2);

  void declare(Parameters& p) { p.add("size", size, "The edge of a voxel."); }
};

class VoxelStage : public WithOptions<FilterStage, VoxelOptions> {
 public:
  static constexpr auto kName = "voxel";
  static constexpr auto kSummary = "Thins to one measured point per voxel";
  static constexpr bool kDropsDuplicates = true;

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{{options.size}}}; }

 private:
  std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) override;
};

struct StatisticalOutlierOptions {
  int count = 19;
  double sigmas = 3;

  void declare(Parameters& p) {
    p.add("count", count, "Other points to average the distance over.", Range::from(1, 1000));
    p.add("sigmas", sigmas, "Standard deviations above the scan's mean at which a point is removed.", Range::from(0));
  }
};

class StatisticalOutlierStage : public WithOptions<FilterStage, StatisticalOutlierOptions> {
 public:
  static constexpr auto kName = "statistical_outliers";
  static constexpr auto kSummary = "Removes points that are unusually far from their neighbours";

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{}}; }

 private:
  std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) override;
};

struct RadiusOutlierOptions {
  Length radius = Length::spacings(4);
  int min_count = 4;

  void declare(Parameters& p) {
    p.add("radius", radius, "The radius of the ball around each point.");
    p.add("min_count", min_count, "Other points that the ball must hold.", Range::from(1, 1000));
  }
};

class RadiusOutlierStage : public WithOptions<FilterStage, RadiusOutlierOptions> {
 public:
  static constexpr auto kName = "radius_outliers";
  static constexpr auto kSummary = "Removes points with too few others within a radius";

  [[nodiscard]] Contract contract() const override { return {.reads = Reads{{options.radius}}}; }

 private:
  std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) override;
};

/// A box in the files' coordinates, which includes its faces. It is open where a corner, or its z, is left out.
struct BoxOptions {
  std::vector<double> min;
  std::vector<double> max;

  /// Throws InputError if the corners make no box.
  void check_box() const;
  /// Rounded as the points are, so that a point on a face is inside.
  /// A box along the files' axes, for points in the frame.
  struct LocalBox {
    Eigen::AlignedBox3f box;
    Eigen::Matrix3f to_files_axes;

    [[nodiscard]] bool contains(const Point& point) const { return box.contains(to_files_axes * point); }
  };
  [[nodiscard]] LocalBox local_box(const Frame& frame) const;
};

struct CropOptions : BoxOptions {
  enum class Keep { kInside, kOutside };

  Keep keep = Keep::kInside;

  void declare(Parameters& p) {
    p.add("min", min, 3, "The box's lowest x, y and z, in the files' coordinates.");
    p.add("max", max, 3, "The box's highest x, y and z.");
    p.add("keep", keep, {"inside", "outside"}, "Which points stay. The box includes its faces.");
  }
};

class CropStage : public WithOptions<FilterStage, CropOptions> {
 public:
  static constexpr auto kName = "crop";
  static constexpr auto kSummary = "Keeps the points inside or outside a box";

  [[nodiscard]] Contract contract() const override;

 private:
  std::vector<std::uint8_t> select(Epoch& epoch, const Frame& frame, const Scale& scale) override;
};

}  // namespace stillpoint
