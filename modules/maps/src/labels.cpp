#include "labels.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "stillpoint/drawing/svg.hpp"

namespace stillpoint {
namespace {

using Vector = Eigen::Vector2d;
using Box = Eigen::AlignedBox2d;

constexpr double kHeight = 18;
/// Of bold letters of size 14, in the size of plain ones.
constexpr double kBoldFont = 16;

Box around(const Vector& centre, const Vector& size) { return {centre - size / 2, centre + size / 2}; }

/// The part of the thing that its label must leave free. Of a long one, that is not all.
Box core_of(const Label& label) {
  return label.bounds.intersection(around(label.places[0], Vector::Constant(1.5 * kHeight)));
}

/// For the label's centre, with the best first.
std::vector<Vector> candidates(const Label& label, const Vector& size) {
  std::vector<Vector> places = label.has_room ? label.places : std::vector<Vector>();
  const Box core = core_of(label);
  for (const double gap : {0.5, kHeight / 2, kHeight}) {
    const Vector reach = (core.sizes() + size) / 2 + Vector::Constant(gap);
    for (const Vector& side : {Vector(0, -1), Vector(1, 0), Vector(-1, 0), Vector(0, 1), Vector(1, -1), Vector(-1, -1),
                               Vector(1, 1), Vector(-1, 1)})
      places.emplace_back(core.center() + side.cwiseProduct(reach));
  }
  return places;
}

}  // namespace

std::string draw_labels(const std::vector<Label>& labels, const Box& frame) {
  std::vector<Box> taken;
  for (const Label& label : labels) {
    if (!label.has_room) taken.push_back(core_of(label));
  }
  std::string svg;
  for (const Label& label : labels) {
    const Vector size(text_width(label.text, kBoldFont) + 3, kHeight);
    for (const Vector& wanted : candidates(label, size)) {
      const Vector centre = wanted.cwiseMax(frame.min() + size / 2).cwiseMin(frame.max() - size / 2);
      const Box box = around(centre, size);
      if (std::ranges::any_of(taken, [&](const Box& other) { return other.intersects(box); })) continue;
      taken.push_back(box);
      const bool lies_on_it =
          std::ranges::any_of(label.places, [&](const Vector& place) { return box.contains(place); });
      if (!lies_on_it && box.exteriorDistance(core_of(label)) > kHeight / 4) {
        const Vector end = label.places[0].cwiseMax(box.min()).cwiseMin(box.max());
        svg += fmt::format("<path d='M{:.1f} {:.1f}L{:.1f} {:.1f}' stroke='#000'/>", label.places[0].x(),
                           label.places[0].y(), end.x(), end.y());
      }
      svg += svg_text(
          centre.x(), centre.y() + 5, label.text, "middle",
          label.attributes + " font-size='14' font-weight='bold' stroke='#fff' stroke-width='3' paint-order='stroke'");
      break;
    }
  }
  return svg;
}

}  // namespace stillpoint
