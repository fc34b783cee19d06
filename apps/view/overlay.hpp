#pragma once

#include <string>
#include <vector>

#include <vtkRenderer.h>
#include <vtkSmartPointer.h>
#include <vtkTextActor.h>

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
  /// In the bottom left corner.
  void add_legend(const Layer& layer);

 private:
  vtkTextActor& add(const std::string& text, const Colour& background = kBackground);
  void add_ramp(const Layer& layer, int bottom);

  vtkRenderer& renderer_;
  std::vector<vtkSmartPointer<vtkProp>> props_;
};

/// With line breaks, so that no line is much longer than that.
std::string wrapped(std::string text, std::size_t letters);

}  // namespace stillpoint::viewer
