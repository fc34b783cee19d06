#pragma once

#include <string>
#include <vector>

#include <vtkRenderer.h>
#include <vtkSmartPointer.h>
#include <vtkTextActor.h>

#include "stillpoint/maps/arrows.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint::viewer {

inline constexpr Colour kBackground = from_hex(0x1e2228);

/// The text and the legend over a viewport.
class Overlay {
 public:
  enum class Corner { kTopLeft, kTopRight, kBottomRight, kCentre };

  explicit Overlay(vtkRenderer& renderer) : renderer_(renderer) {}

  void clear();
  void add_text(const std::string& text, Corner corner);
  /// It follows the place as the camera moves.
  void add_label(const std::string& text, const Point& place, const Colour& background);
  /// Evenly over what the camera now sees, with their key in the bottom right corner. They lie before everything, and
  /// follow the camera.
  void add_arrows(const Arrows& arrows, std::span<const Point> points, const std::string& unit);
  /// In the bottom left corner.
  void add_legend(const Layer& layer);

 private:
  vtkTextActor& add(const std::string& text, const Colour& background = kBackground);
  /// In the scene's coordinates, or else in the viewport's pixels.
  void add_strokes(std::span<const std::array<Point, 5>> strokes, bool in_scene);
  void add_ramp(const Layer& layer, int bottom);

  vtkRenderer& renderer_;
  std::vector<vtkSmartPointer<vtkProp>> props_;
};

/// With line breaks, so that no line is much longer than that.
std::string wrapped(std::string text, std::size_t letters);

}  // namespace stillpoint::viewer
