#include "stillpoint/areas/area.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/ranges.h>

#include "polygon_index.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

template <class Box>
std::string extent_text(const Box& box) {
  return fmt::format("({:.10g}) to ({:.10g})", fmt::join(box.min(), ", "), fmt::join(box.max(), ", "));
}

template <class Test>
void narrow(Selection& selection, const Test& passes) {
  parallel_for(selection.inside.size(), [&](std::size_t i) {
    if (selection.inside[i] != 0 && !passes(i)) selection.inside[i] = 0;
  });
}

void narrow_to_box(Selection& selection, const AreaOptions& area, const Epoch& epoch, const Frame& frame) {
  const BoxOptions::LocalBox box = area.local_box(frame);
  narrow(selection, [&](std::size_t i) { return box.contains(epoch.points()[i]); });
  const auto corner_text = [](const std::vector<double>& corner) {
    return corner.empty() ? "anywhere" : fmt::format("({})", fmt::join(corner, ", "));
  };
  selection.comparison += fmt::format(" The box spans {} to {}.", corner_text(area.min), corner_text(area.max));
}

void narrow_to_polygons(Selection& selection, const AreaOptions& area, const Epoch& epoch, const Frame& frame) {
  const PolygonIndex polygons(read_polygons(area.file, crs_of_plan(frame, epoch.scan()), {area.layer, area.where}));
  const Eigen::Affine2d to_plan = frame.to_plan();
  narrow(selection,
         [&](std::size_t i) { return polygons.contains(to_plan * epoch.points()[i].head<2>().cast<double>()); });
  selection.comparison +=
      fmt::format(" The polygons of {} span {}.", area.file.string(), extent_text(polygons.bounds()));
}

void narrow_to_classes(Selection& selection, const AreaOptions& area, const Epoch& epoch) {
  const Column* column = epoch.scan().attributes.find("Classification");
  if (column == nullptr) {
    throw InputError(
        "the area is given by class, but the scan of {} points is not classified: it has no attribute "
        "'Classification', or only class 0",
        epoch.scan().points.size());
  }
  const auto class_of = [&](std::size_t i) { return column->number(epoch.rows()[i]); };
  narrow(selection, [&](std::size_t i) { return std::ranges::count(area.classes, class_of(i)) > 0; });
  std::set<double> present;
  for (Index i = 0; i < epoch.size(); ++i) {
    if (const double code = class_of(i); !std::isnan(code)) present.insert(code);
  }
  selection.comparison += fmt::format(" The area's classes are {}, and the scan's are {}.",
                                      fmt::join(area.classes, ", "), fmt::join(present, ", "));
}

void set_box(const Parameters& parameters, std::string_view text) {
  std::vector<double> numbers;
  for (const std::string& item : split_list(text)) numbers.push_back(parse_number(item));
  if (numbers.size() != 4 && numbers.size() != 6) {
    throw InputError("a box is X0,Y0,X1,Y1 or X0,Y0,Z0,X1,Y1,Z1, but '{}' has {} numbers", text, numbers.size());
  }
  const std::span<double> low = std::span(numbers).first(numbers.size() / 2);
  const std::span<double> high = std::span(numbers).last(low.size());
  for (std::size_t axis = 0; axis < low.size(); ++axis) {
    if (low[axis] > high[axis]) std::swap(low[axis], high[axis]);
  }
  parameters.set("min", fmt::to_string(fmt::join(low, ",")));
  parameters.set("max", fmt::to_string(fmt::join(high, ",")));
}

}  // namespace

void AreaOptions::check() const {
  check_box();
  if (min.empty() && max.empty() && file.empty() && classes.empty()) {
    throw InputError("it names no area. Give 'min' and 'max', 'file' or 'classes'.");
  }
  if (file.empty() && !(layer.empty() && where.empty())) throw InputError("'layer' and 'where' need a 'file'");
  for (const double code : classes) {
    if (code != std::floor(code)) throw InputError("the class {} is not a whole number", code);
  }
}

void set_area(const Parameters& parameters, std::string_view text) {
  constexpr std::string_view kClassPrefix = "class:";
  std::error_code ignored;
  if (text.starts_with(kClassPrefix)) {
    parameters.set("classes", text.substr(kClassPrefix.size()));
  } else if (std::filesystem::exists(text, ignored)) {
    parameters.set("file", std::filesystem::absolute(text).string());
  } else if (is_list_of_numbers(text)) {
    set_box(parameters, text);
  } else {
    throw InputError("'{}' is not a local file, X0,Y0,X1,Y1, X0,Y0,Z0,X1,Y1,Z1 or classes as in class:2,6", text);
  }
}

Selection select_area(const AreaOptions& area, const Epoch& epoch, const Frame& frame) {
  Eigen::AlignedBox3d bounds;
  for (const Index row : epoch.rows()) bounds.extend(epoch.scan().points[row]);
  Selection selection{std::vector<std::uint8_t>(epoch.size(), 1),
                      fmt::format(" The scan spans {}.", extent_text(bounds))};
  if (!area.min.empty() || !area.max.empty()) narrow_to_box(selection, area, epoch, frame);
  if (!area.classes.empty()) narrow_to_classes(selection, area, epoch);
  if (!area.file.empty()) narrow_to_polygons(selection, area, epoch, frame);
  return selection;
}

}  // namespace stillpoint
