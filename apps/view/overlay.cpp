#include "overlay.hpp"

#include <ranges>

#include <Eigen/Geometry>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>
#include <vtkCamera.h>
#include <vtkImageData.h>
#include <vtkImageMapper.h>
#include <vtkMatrix4x4.h>
#include <vtkPolyData.h>
#include <vtkPolyDataMapper2D.h>
#include <vtkProperty2D.h>
#include <vtkTextProperty.h>

namespace stillpoint::viewer {
namespace {

constexpr int kMargin = 14;
constexpr int kRow = 24;

}  // namespace

void Overlay::clear() {
  for (vtkProp* prop : props_) renderer_.RemoveViewProp(prop);
  props_.clear();
}

vtkTextActor& Overlay::add(const std::string& text, const Colour& background) {
  const vtkNew<vtkTextActor> actor;
  actor->SetInput(boost::locale::conv::utf_to_utf<char>(text).c_str());  // VTK throws on what is not UTF-8.
  vtkTextProperty& style = *actor->GetTextProperty();
  style.SetFontSize(16);
  style.SetLineSpacing(1.25);
  style.SetBackgroundColor(background[0] / 255.0, background[1] / 255.0, background[2] / 255.0);
  style.SetBackgroundOpacity(1);
  renderer_.AddViewProp(props_.emplace_back(actor));
  return *actor;
}

void Overlay::add_text(const std::string& text, Corner corner) {
  if (text.empty()) return;
  vtkTextActor& actor = add(text);
  // A corner of the viewport, and from there a margin in pixels.
  const bool centred = corner == Corner::kCentre;
  const bool left = corner == Corner::kTopLeft;
  const bool top = corner != Corner::kBottomRight;
  const vtkNew<vtkCoordinate> anchor;
  anchor->SetCoordinateSystemToNormalizedViewport();
  anchor->SetValue(centred ? 0.5 : (left ? 0 : 1), centred ? 0.5 : (top ? 1 : 0));
  if (centred) actor.GetTextProperty()->SetFontFamilyToCourier();
  double size[2];
  actor.GetSize(&renderer_, size);
  actor.GetPositionCoordinate()->SetReferenceCoordinate(anchor);
  actor.SetPosition(centred ? -size[0] / 2 : (left ? kMargin : -kMargin - size[0]),
                    centred ? -size[1] / 2 : (top ? -kMargin - size[1] : kMargin));
}

void Overlay::add_label(const std::string& text, const Point& place, const Colour& background) {
  vtkTextActor& actor = add(text, background);
  actor.GetPositionCoordinate()->SetCoordinateSystemToWorld();
  actor.GetPositionCoordinate()->SetValue(place.x(), place.y(), place.z());
}

void Overlay::add_strokes(std::span<const std::array<Point, 5>> strokes, bool in_scene) {
  const vtkNew<vtkPoints> corners;
  const vtkNew<vtkCellArray> lines;
  for (const std::array<Point, 5>& stroke : strokes) {
    lines->InsertNextCell(static_cast<int>(stroke.size()));
    for (const Point& corner : stroke) lines->InsertCellPoint(corners->InsertNextPoint(corner.data()));
  }
  const vtkNew<vtkPolyData> shape;
  shape->SetPoints(corners);
  shape->SetLines(lines);
  const vtkNew<vtkCoordinate> scene;
  scene->SetCoordinateSystemToWorld();
  // White on black, which shows on any colour.
  for (const auto& [grey, width] : {std::pair(0.0, 4.0F), {1.0, 1.5F}}) {
    const vtkNew<vtkPolyDataMapper2D> mapper;
    mapper->SetInputData(shape);
    if (in_scene) mapper->SetTransformCoordinate(scene);
    mapper->TransformCoordinateUseDoubleOn();
    const vtkNew<vtkActor2D> actor;
    actor->SetMapper(mapper);
    actor->GetProperty()->SetColor(grey, grey, grey);
    actor->GetProperty()->SetLineWidth(width);
    renderer_.AddViewProp(props_.emplace_back(actor));
  }
}

void Overlay::add_arrows(const Arrows& arrows, std::span<const Point> points, const std::string& unit) {
  if (!arrows.key()) return;
  vtkCamera& camera = *renderer_.GetActiveCamera();
  const Eigen::Affine3f to_camera(
      Eigen::Matrix4d(camera.GetViewTransformMatrix()->GetData()).transpose().cast<float>());
  const Eigen::Array2i pixels(renderer_.GetSize());
  const double pixel = 2 * camera.GetParallelScale() / pixels.y();

  // Each square of the screen takes the point that is nearest to its middle.
  const Eigen::Array2i squares = pixels / static_cast<int>(Arrows::kPitch) + 1;
  constexpr double kFarthest = 0.3;
  std::vector<std::pair<double, Index>> nearest(squares.prod(), {kFarthest, kNoIndex});
  for (const Index i : indices_where(points.size(), [&](Index j) { return arrows.has(j); })) {
    const Eigen::Array2d place =
        ((to_camera * points[i]).head<2>().cast<double>().array() / pixel + pixels.cast<double>() / 2) / Arrows::kPitch;
    if ((place < 0).any() || (place >= squares.cast<double>()).any()) continue;
    auto& best = nearest[static_cast<std::size_t>(place.y()) * squares.x() + static_cast<std::size_t>(place.x())];
    best = std::min(best, {(place - place.floor() - 0.5).matrix().norm(), i});
  }

  const auto stroke_of = [](const Point& tail, const Eigen::Vector2d& arrow,
                            const Eigen::Matrix<float, 3, 2>& per_pixel) {
    std::array<Point, 5> stroke;
    std::ranges::transform(Arrows::stroke(arrow), stroke.begin(), [&](const Eigen::Vector2d& corner) -> Point {
      return tail + per_pixel * corner.cast<float>();
    });
    return stroke;
  };
  std::vector<std::array<Point, 5>> strokes;
  for (const Index i : nearest | std::views::values) {
    if (const auto arrow = i == kNoIndex ? std::nullopt : arrows.of(i, to_camera.linear()))
      strokes.push_back(
          stroke_of(points[i], *arrow, static_cast<float>(pixel) * to_camera.linear().topRows<2>().transpose()));
  }
  if (strokes.empty()) return;
  add_strokes(strokes, true);
  const Point tail(pixels.x() - kMargin - Arrows::kKeyPixels, kMargin + kRow + 9, 0);
  const std::array<Point, 5> key = stroke_of(tail, {Arrows::kKeyPixels, 0}, Eigen::Matrix<float, 3, 2>::Identity());
  add_strokes({&key, 1}, false);
  vtkTextActor& label = add(fmt::format("Motion of {:g} {}", *arrows.key(), unit));
  label.GetTextProperty()->SetJustificationToRight();
  label.SetPosition(tail.x() - 8, kMargin + kRow);
}

void Overlay::add_ramp(const Layer& layer, int bottom) {
  constexpr int kWidth = 22;
  constexpr int kHeight = 201;
  const Layer::Ramp& ramp = *layer.ramp;
  const vtkNew<vtkImageData> image;
  image->SetDimensions(kWidth, kHeight, 1);
  image->AllocateScalars(VTK_UNSIGNED_CHAR, 3);
  for (int row = 0; row < kHeight; ++row) {
    std::fill_n(static_cast<Colour*>(image->GetScalarPointer(0, row, 0)), kWidth, ramp.at(row / (kHeight - 1.0)));
  }
  const vtkNew<vtkImageMapper> mapper;
  mapper->SetInputData(image);
  mapper->SetColorWindow(255);
  mapper->SetColorLevel(127.5);
  const vtkNew<vtkActor2D> bar;
  bar->SetMapper(mapper);
  bar->SetPosition(kMargin, bottom);
  renderer_.AddViewProp(props_.emplace_back(bar));
  for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    add(ramp.label(share)).SetPosition(kMargin + kWidth + 6, bottom + share * kHeight - 9);
  }
  add(layer.title).SetPosition(kMargin, bottom + kHeight + 16);
}

void Overlay::add_legend(const Layer& layer) {
  int bottom = kMargin;
  for (const Layer::Key& key : layer.keys | std::views::reverse) {
    vtkTextActor& swatch = add("M", key.colour);
    swatch.GetTextProperty()->SetColor(swatch.GetTextProperty()->GetBackgroundColor());
    swatch.SetPosition(kMargin, bottom);
    add(key.name).SetPosition(kMargin + 28, bottom);
    bottom += kRow;
  }
  if (layer.ramp) return add_ramp(layer, bottom + 12);
  add(layer.title).SetPosition(kMargin, bottom + 4);
}

std::string wrapped(std::string text, std::size_t letters) {
  for (std::size_t start = 0; start + letters < text.size();) {
    const std::size_t blank = text.find(' ', start + letters - 8);
    if (blank == std::string::npos) break;
    text[blank] = '\n';
    start = blank + 1;
  }
  return text;
}

}  // namespace stillpoint::viewer
