#include <fmt/format.h>

#include "parts.hpp"
#include "stillpoint/maps/section.hpp"

namespace stillpoint {

ReportPart section_part(const PartSource& source) {
  constexpr std::size_t kMostSections = 12;
  const ResultTable& table = source.table;
  std::map<double, Section> sections;
  Columns change;
  const std::span<float> displacement = change.add(keys::kDisplacement, table.rows());
  const std::span<float> lod95 = change.add(keys::kLod95, table.rows());
  for (Index row = 0; row < table.rows(); ++row) {
    Section& section = sections[table.number("section", row)];
    const SectionPoint point{row, table.number("chainage", row), table.number("height", row), 0};
    (table.text("scan", row) == "reference" ? section.reference : section.current).push_back(point);
    section.length = std::max(section.length, point.chainage);
    displacement[row] = static_cast<float>(table.number(keys::kDisplacement, row));
    lod95[row] = static_cast<float>(table.number(keys::kLod95, row));
  }

  const bool is_vertical = source.stage.value("section_plane", "") == "vertical";
  const std::string unit = unit_name(source.metres());
  const ShownUnit shown =
      ShownUnit::suiting(displacement_range(source.result.survey.reference.columns), source.metres());
  ReportPart part{"chosen-section", "Section along a chosen line"};
  for (const auto& [number, section] : sections) {
    if (section.reference.empty() || part.blocks.size() == kMostSections) continue;
    std::array charts{section.shape(unit, is_vertical ? "Height" : "Distance from the line"),
                      section.displacement(change, unit, shown)};
    for (Chart& chart : charts) chart.height = 150;
    if (sections.size() > 1) charts[0].title = fmt::format("Line {}", number);
    part.blocks.emplace_back(ReportPart::Figure{
        charts_for_page(charts),
        fmt::format("{} from ({}) to ({}). Within the grey band, a displacement cannot be told from none.",
                    is_vertical ? "A vertical cut" : "A cut at right angles to the surface",
                    source.place(section.reference.front().point), source.place(section.reference.back().point))});
  }
  if (sections.size() > kMostSections)
    part.blocks.emplace_back(
        fmt::format("All {} lines are in {}.", sections.size(), source.stage["section_file"].get<std::string>()));
  return part;
}

}  // namespace stillpoint
