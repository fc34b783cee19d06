#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "stillpoint/drawing/colours.hpp"
#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {

/// Series of numbers over two axes.
struct Chart {
  struct Axis {
    std::string label;
    /// Values that the axis takes in, besides those of the series.
    std::vector<double> including;
    /// Empty for round numbers.
    std::vector<Tick> ticks;
    /// It then is logarithmic if the values are positive and span a wide range.
    bool may_be_logarithmic = false;
  };

  enum class Mark { kLine, kMarkedLine, kDots, kBand };

  /// There is a gap where a value is not finite. Without a name, a series is not in the legend.
  struct Series {
    std::string name;
    Mark mark = Mark::kLine;
    std::vector<double> x;
    std::vector<double> y;
    /// The other edge of a band.
    std::vector<double> base;
    /// Otherwise one by its place among the series.
    std::optional<Colour> colour;
  };

  std::string title;
  Axis x;
  Axis y;
  std::vector<Series> series;
  /// Of the whole, and of the area between the axes.
  double width = 720;
  double height = 260;
  /// Whether y is a length like x, so that the chart should say how much it is stretched.
  bool states_exaggeration = false;
  /// Both axes have one scale, so that a circle is round. One of them then takes in more than its values.
  bool true_to_shape = false;

  [[nodiscard]] std::string svg() const;
};

/// One document with the charts below each other.
std::string stacked_svg(std::span<const Chart> charts);
/// The same for a page's <figure>, which decides on the width.
std::string charts_for_page(std::span<const Chart> charts);

}  // namespace stillpoint
