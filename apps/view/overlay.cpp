#include "overlay.hpp"

#include <ranges>

#include <boost/locale/encoding_utf.hpp>
#include <vtkImageData.h>
#include <vtkImageMapper.h>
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
