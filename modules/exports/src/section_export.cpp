#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/polygons.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/maps/section.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/result_tables.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Legs = std::vector<Cut>;

Legs vertical_legs(const Ring& corners, const Frame& frame, double half_width) {
  Legs legs;
  const auto local = [&](const Eigen::Vector2d& corner) -> Eigen::Vector3d {
    const Eigen::Vector2d in_plan = frame.to_plan().inverse() * corner;
    return {in_plan.x(), in_plan.y(), 0};
  };
  for (std::size_t k = 1; k < corners.size(); ++k) {
    const Eigen::Vector3d step = local(corners[k]) - local(corners[k - 1]);
    if (step.isZero(0)) continue;
    legs.push_back({local(corners[k - 1]), step.normalized(), Eigen::Vector3d::UnitZ(), step.norm(), half_width,
                    HUGE_VAL, frame.height_of_origin()});
  }
  return legs;
}

/// Through the line and the mean normal of the surface that lies nearest to it.
Cut across_surface(std::span<const double> ends, Survey& survey, double half_width) {
  const Eigen::Vector3d start = survey.frame.to_local(Eigen::Vector3d(ends.data()));
  const Eigen::Vector3d step = survey.frame.to_local(Eigen::Vector3d(ends.data() + 3)) - start;
  std::vector<Point> stations;
  for (int k = 0; k <= 64; ++k) stations.emplace_back((start + step * k / 64).cast<float>());
  const std::span<const Point> normals = ensure_normals(survey.reference);
  Eigen::Vector3d up = Eigen::Vector3d::Zero();
  double farthest = 0;
  for (const Nearest& nearest : find_nearest(survey.reference.tree(), stations)) {
    if (!normals[nearest.index].hasNaN()) up += normals[nearest.index].cast<double>();
    farthest = std::max<double>(farthest, std::sqrt(nearest.squared_distance));
  }
  const Eigen::Vector3d along = step.normalized();
  const Eigen::Vector3d across = up - up.dot(along) * along;
  if (!(across.norm() > 0.1 * up.norm())) throw InputError("the line runs into the surface, and not along it");
  return {start, along, across.normalized(), step.norm(), half_width, farthest + step.norm() / 4};
}

/// One row per point of either scan.
Columns tabulate(std::span<const Section> sections, const Survey& survey) {
  std::vector<Index> numbers;
  std::vector<std::uint8_t> scans;
  std::vector<SectionPoint> points;
  std::vector<Index> on_reference;
  for (Index number = 1; number <= sections.size(); ++number) {
    for (const bool current : {false, true}) {
      for (const SectionPoint& point : current ? sections[number - 1].current : sections[number - 1].reference) {
        numbers.push_back(number);
        scans.push_back(current ? 1 : 0);
        points.push_back(point);
        on_reference.push_back(current ? kNoIndex : point.point);
      }
    }
  }
  Columns table;
  table.set({"section", numbers});
  table.set({"scan", scans, {"reference", "current"}});
  const auto add = [&](const std::string& name, const auto& value, int more_decimals = 0) {
    const std::span<double> column = table.add<double>(name, points.size());
    // Digits beyond these are only the rounding of floats.
    const double steps = std::pow(10, more_decimals) / round_step(0.1 * survey.reference.resolution());
    for (std::size_t k = 0; k < points.size(); ++k) column[k] = std::round(value(k) * steps) / steps;
  };
  add("chainage", [&](std::size_t k) { return points[k].chainage; });
  add("height", [&](std::size_t k) { return points[k].height; });
  add("offset", [&](std::size_t k) { return points[k].offset; });
  for (int axis = 0; axis < 3; ++axis) {
    add(
        std::string(1, "xyz"[axis]),
        [&](std::size_t k) {
          const Epoch& epoch = scans[k] == 0 ? survey.reference : survey.current;
          return survey.frame.to_file(epoch.points()[points[k].point].cast<double>())[axis];
        },
        extra_decimals(survey.frame, axis));
  }
  for (const char* name : {keys::kDisplacement.name, keys::kLod95.name})
    table.set(survey.reference.columns.find(name)->gather(on_reference));
  Column status = *survey.reference.columns.find(keys::kStatus);
  status.words.assign(kStatusWords.begin(), kStatusWords.end());
  status.missing_code = static_cast<std::uint8_t>(status.words.size());
  status.words.emplace_back();
  table.set(status.gather(on_reference));
  return table;
}

}  // namespace

Contract SectionStage::contract() const {
  const std::vector<double>& line = options.line;
  if (line.empty() == options.lines.empty()) throw InputError("it needs either a 'line' or a file of 'lines'");
  if (!line.empty() && line.size() != 4 && line.size() != 6) {
    throw InputError("a line is X0,Y0,X1,Y1 or X0,Y0,Z0,X1,Y1,Z1, but this has {} numbers", line.size());
  }
  const auto end = line.begin() + std::ssize(line) / 2;
  if (!line.empty() && std::equal(line.begin(), end, end)) throw InputError("the line starts where it ends");
  return {{"displacement", "lod95", "status"}, {}, Reads{}};
}

void SectionStage::run(Survey& survey, Findings& findings) {
  const double half_width = options.width.in(survey.reference.scale()) / 2;
  const std::vector<double>& line = options.line;
  std::vector<Section> sections;
  if (line.size() == 6) {
    sections.emplace_back(survey, Legs{across_surface(line, survey, half_width)});
  } else {
    for (const Ring& corners : line.empty()
                                   ? read_lines(options.lines, crs_of_plan(survey.frame, survey.reference.scan()))
                                   : std::vector<Ring>{Ring{{line[0], line[1]}, {line[2], line[3]}}}) {
      sections.emplace_back(survey, vertical_legs(corners, survey.frame, half_width));
    }
  }
  const auto misses = std::ranges::count_if(sections, [](const Section& section) { return section.reference.empty(); });
  if (misses == std::ssize(sections)) {
    throw InputError("no line meets the reference, which lies around ({:.2f})", fmt::join(survey.frame.origin, ", "));
  }
  if (misses > 0)
    findings.notes.push_back(fmt::format("{} of the {} lines of {} miss the reference.", misses, sections.size(),
                                         options.lines.filename().string()));
  Columns table = tabulate(sections, survey);
  write_csv(table, folder / files()[0]);
  survey.products.edit<ResultTables>().by_file[files()[0]] = std::move(table);
  findings.record("section_file", files()[0]);
  findings.record("section_plane", line.size() == 6 ? "across the surface" : "vertical");

  const std::string unit = unit_name(survey.frame.metres_per_unit);
  const ShownUnit shown =
      ShownUnit::suiting(displacement_range(survey.reference.columns), survey.frame.metres_per_unit);
  std::vector<Chart> charts;
  for (std::size_t k = 0; k < sections.size(); ++k) {
    charts.push_back(sections[k].shape(unit, line.size() == 6 ? "Distance from the line" : "Height"));
    charts.back().title = fmt::format("Section {}", k + 1);
    charts.push_back(sections[k].displacement(survey.reference.columns, unit, shown));
  }
  write_text(folder / files()[1], stacked_svg(charts));
}

}  // namespace stillpoint
