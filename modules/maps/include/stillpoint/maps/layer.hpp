#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/core/columns.hpp"
#include "stillpoint/drawing/colours.hpp"

namespace stillpoint {

/// The unit in which a legend gives lengths.
struct ShownUnit {
  std::string name;
  /// Of these in one unit of the data.
  double factor = 1;

  static ShownUnit of_data(double metres_per_unit);
  /// Millimetres for lengths of that size if it is under a metre, and else metres.
  static ShownUnit suiting(double size, double metres_per_unit);
};

/// How the values of points become colours, and what the legend says. The viewer, the report and the exports share it.
/// A layer refers to the columns that it was made from.
struct Layer {
  struct Ramp {
    double low = 0;
    double high = 1;
    bool diverging = false;
    /// Multiplies the values in the legend.
    double factor = 1;

    [[nodiscard]] Colour at(double place) const { return (diverging ? diverging_colour : sequential_colour)(place); }
    /// The value at that place, from 0 to 1, for the legend.
    [[nodiscard]] std::string label(double place) const;
  };
  struct Key {
    std::string name;
    Colour colour;
    /// On paper. It marks what was not measured, so that nobody takes its grey for a value.
    bool hatched = false;
  };
  /// A point has a key's colour, or else the ramp's at its value.
  struct Paint {
    double value = 0;
    int key = -1;
  };

  std::string title;
  std::optional<Ramp> ramp;
  std::vector<Key> keys;
  std::function<Paint(Index)> paint;
  /// For the cells of a map that show only plants. Without one, they stay blank.
  std::optional<int> key_of_plants;

  /// The codes of white and of black.
  static constexpr std::uint8_t kPaper = 0;
  static constexpr std::uint8_t kInk = 1;
  /// The point's place in the palette. `light`, from 0 to 1, shades the keys' colours so that relief shows.
  [[nodiscard]] std::uint8_t code(Index point, float light = 1) const;
  [[nodiscard]] static std::uint8_t code_of_key(int key, float light);
  [[nodiscard]] std::vector<Colour> palette() const;
};

/// For the end of a colour scale. It is finer than 1, 2, 5, so that the colours are used well, and its half is a short
/// number too.
double round_range(double at_least);
/// A round size that nearly all changes stay below; a few levels of detection if nothing changed.
double displacement_range(const Columns& change);
/// The same, where only these points count as changed.
double displacement_range(const Columns& change, std::span<const Index> changed);

enum class Showing { kAllMeasured, kChangedOnly };

// These read the columns `displacement`, `lod95`, `status` and `stable`.
Layer displacement_layer(const Columns& change, double range, const ShownUnit& unit, Showing showing);
Layer detection_layer(const Columns& change, const ShownUnit& unit);
/// The length of the vectors, which the columns must have.
Layer motion_layer(const Columns& change, const ShownUnit& unit);
Layer status_layer(const Columns& change);
Layer stable_layer(const Columns& change);

/// Any column: words get a key each, and numbers a ramp over nearly all of them.
Layer column_layer(const Column& column);

}  // namespace stillpoint
