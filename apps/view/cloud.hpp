#pragma once

#include <functional>
#include <span>

#include <vtkActor.h>
#include <vtkNew.h>
#include <vtkRenderer.h>

#include "stillpoint/core/rigid.hpp"
#include "stillpoint/drawing/colours.hpp"
#include "stillpoint/search/kd_tree.hpp"

namespace stillpoint::viewer {

/// Coloured points in a viewport, of any number.
///
/// While the camera moves, only a fixed overview is drawn. When it rests, as many of the points in sight are added as
/// even software rendering can bear, so zooming in brings out all of them.
class Cloud {
 public:
  /// It refers to the points.
  struct Part {
    std::span<const Point> points;
    std::function<Colour(Index)> colour;
    Eigen::Isometry3f pose = Eigen::Isometry3f::Identity();
  };

  explicit Cloud(vtkRenderer& renderer);

  void show(std::vector<Part> parts);
  void camera_moves() { detail_->VisibilityOff(); }
  void camera_rests();
  /// Makes the dots as large as covers a surface whose points are that far apart, at the camera's zoom.
  void size_dots(double spacing);

  /// The foremost point of the first part that lies within a few pixels of that one, or kNoIndex.
  [[nodiscard]] Index pick(int x, int y) const;

 private:
  /// Takes a point to (x, y) from -1 to 1 over the viewport, and a depth.
  [[nodiscard]] Eigen::Affine3f to_view() const;
  void fill(vtkActor& actor, const std::function<bool(const Part&, Index)>& wanted) const;

  vtkRenderer& renderer_;
  std::vector<Part> parts_;
  vtkNew<vtkActor> overview_;
  vtkNew<vtkActor> detail_;
  /// Of all points, and of those in sight.
  double overview_share_ = 1;
  double detail_share_ = 1;
};

}  // namespace stillpoint::viewer
