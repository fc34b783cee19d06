#pragma once

#include "stillpoint/geometry/filters.hpp"

namespace stillpoint {

/// A part of a scan that the user names. A point is in it if it meets every condition that is given.
struct AreaOptions : BoxOptions {
  std::filesystem::path file;
  std::string layer;
  std::string where;
  std::vector<double> classes;

  void declare(Parameters& p) {
    p.add("min", min, 0, "The box's lowest x, y and z, in the files' coordinates. Without z it has no floor.");
    p.add("max", max, 0, "The box's highest x, y and z. Without z it has no ceiling.");
    p.add("file", file, "Polygons in a vector file, such as GeoPackage, Shapefile, GeoJSON or DXF. Tested in plan.");
    p.add("layer", layer, "Take only this layer of the file.");
    p.add("where", where, "Take only the polygons whose attributes meet this condition: kind = 'rock'.");
    p.add("classes", classes, 0, "LAS classes, from the attribute Classification.", Range::from(0, 255));
  }

  /// Throws InputError if no condition is given, or they contradict each other.
  void check() const;
  [[nodiscard]] Reads reads() const {
    return {.attributes = std::vector<std::string>(classes.empty() ? 0 : 1, "Classification"), .doubles = true};
  }
};

/// Sets an area stage's parameters from a command-line value: a vector file, "X0,Y0,X1,Y1", "X0,Y0,Z0,X1,Y1,Z1" or
/// "class:2,6". Throws InputError.
void set_area(const Parameters& parameters, std::string_view text);

struct Selection {
  /// One flag per point, 1 if it is in the area.
  std::vector<std::uint8_t> inside;
  /// For a message: the extent of the box and of the polygons, and the classes, beside those of the scan.
  std::string comparison;
};

/// Throws InputError if the polygons cannot be read, or classes are asked of a scan that has none.
Selection select_area(const AreaOptions& area, const Epoch& epoch, const Frame& frame);

}  // namespace stillpoint
