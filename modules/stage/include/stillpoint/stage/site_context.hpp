#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint {

/// Figures that must be the same all over a site, by the step that measured them and their name.
using SiteFigures = std::map<std::string, std::vector<double>>;

/// Points from all over a site, with normals that say which side is the positive one.
struct Sides {
  KdTree places;
  std::vector<Point> normals;
};

/// What an epoch knows of the site beyond its own points. By default it is the whole site, and needs to know nothing.
struct SiteContext {
  bool is_whole = true;
  /// The site's points for each that the epoch started with.
  double weight = 1;

  SiteFigures figures;
  /// If so, the figures are those of the whole site, and this epoch may not add its own.
  bool figures_are_settled = false;
  /// Keeps the names of the running step's figures apart from those of the others.
  std::string scope;

  /// The station that the whole scan's raster shows, in its file's coordinates, once that has been looked for.
  std::optional<std::vector<double>> station;

  /// Null if the epoch chooses its own.
  std::shared_ptr<const Sides> sides;
};

}  // namespace stillpoint
