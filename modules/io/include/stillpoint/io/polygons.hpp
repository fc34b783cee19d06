#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <Eigen/Core>

namespace stillpoint {

/// Corners in plan. The last one is joined to the first.
using Ring = std::vector<Eigen::Vector2d>;
/// The outline, and then the holes.
using Polygon = std::vector<Ring>;

/// Which features of a file to take. An empty member takes all.
struct FeatureFilter {
  std::string layer;
  /// A condition on the attributes, as in SQL: "kind = 'rock'".
  std::string where;
};

/// Reads the polygons and closed lines of a local vector file. Where both the file and `crs` (well-known text) name a
/// coordinate reference system, they are transformed into `crs`. Nothing reaches the network.
/// Throws InputError, naming the file, if it is unreadable, cannot be transformed or has no polygon.
std::vector<Polygon> read_polygons(const std::filesystem::path& path, const std::string& crs = {},
                                   const FeatureFilter& filter = {});

/// Likewise its lines, each as its corners in order.
std::vector<Ring> read_lines(const std::filesystem::path& path, const std::string& crs = {},
                             const FeatureFilter& filter = {});

}  // namespace stillpoint
