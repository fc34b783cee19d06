#pragma once

#include <vector>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/tiles/sample.hpp"

namespace stillpoint {

/// Cuts all of space into boxes, by halving a sample of both scans again and again. The halving goes on below the
/// tiles, to cells that know how far apart the points are there: a halo is as wide as its own ground needs.
class Partition {
 public:
  struct Sample {
    /// In the site's frame, and aligned.
    std::vector<Eigen::Vector3d> places;
    /// The scan's points for each of them.
    double weight = 1;
  };
  struct Limits {
    /// Of both scans, with the halo.
    double tile_points;
    double tile_extent;
    /// What the stages' own lengths add to a halo, and the spacing below which a filter thins.
    double reach;
    double least_spacing;
  };

  /// The mosaic gets about that many points, and no swatch without one of the `wanted` places.
  Partition(const PerScan<Sample>& samples, std::span<const Eigen::Vector3d> wanted, double mosaic_points);
  /// Throws InputError if no tile can keep to the limits.
  void cut_tiles(const Limits& limits);

  [[nodiscard]] bool is_in_mosaic(const Eigen::Vector3d& place) const;
  /// Amid each tile.
  [[nodiscard]] const std::vector<Eigen::Vector3d>& centres() const { return centres_; }
  /// Swatches from all over the site, which count as one more tile, after the others.
  [[nodiscard]] Index mosaic() const { return static_cast<Index>(centres_.size()); }

  struct Entry {
    Index tile;
    Index row;
    Role role;
  };
  /// Appends one entry for each tile that needs this point.
  void enter(const Eigen::Vector3d& place, Index row, std::vector<Entry>& entries) const;

 private:
  struct Dot {
    Eigen::Vector3d place;
    int scan;
    double spacing = 0;
  };
  /// The lower half of a node is the next one.
  struct Node {
    double cut = 0;
    int axis = 0;
    /// 0 for a cell.
    Index upper = 0;
    Index tile = kNoIndex;
    bool in_mosaic = false;
    float spacing = 0;
  };

  void halve(std::span<Dot> dots);
  void choose_tiles(Index node, std::span<const Dot> own, const std::vector<const Dot*>& with_halo);
  void choose_mosaic(std::span<const Eigen::Vector3d> wanted, double mosaic_points);
  [[nodiscard]] double halo(double spacing) const;
  [[nodiscard]] double points_of(const auto& dots) const;
  [[nodiscard]] Index child(Index node, const Eigen::Vector3d& place) const {
    return place[nodes_[node].axis] < nodes_[node].cut ? node + 1 : nodes_[node].upper;
  }
  void enter_halos(Index node, const Eigen::Vector3d& place, double width, Entry home,
                   std::vector<Entry>& entries) const;

  PerScan<double> weights_;
  Limits limits_{};
  /// Each node's lie side by side.
  std::vector<Dot> dots_;
  std::vector<Node> nodes_;
  std::vector<Eigen::Vector3d> centres_;
};

}  // namespace stillpoint
