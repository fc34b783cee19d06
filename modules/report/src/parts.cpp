#include "parts.hpp"

#include <fmt/format.h>

#include "stillpoint/maps/layer.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {
namespace {

constexpr auto kNoValue = "–";

/// From lists of equal length, by their names.
ResultTable table_of(const nlohmann::json& lists) {
  Columns columns;
  for (const auto& [name, list] : lists.items()) {
    std::vector<double> values;
    std::vector<std::string> words;
    for (const nlohmann::json& cell : list) {
      values.push_back(cell.is_number() ? cell.get<double>()
                                        : (cell.is_string() ? static_cast<double>(words.size()) : NAN));
      if (cell.is_string()) words.push_back(cell);
    }
    columns.set({name, std::move(values), std::move(words)});
  }
  return ResultTable(std::move(columns));
}

}  // namespace

std::string PartSource::length(double value) const {
  return std::isnan(value) ? kNoValue : readable_length(value * metres());
}

std::string PartSource::signed_length(double value) const {
  if (std::isnan(value)) return kNoValue;
  constexpr double kRoundsToZero = 5e-6;  // In metres. It has no sign.
  return stillpoint::signed_length(std::abs(value * metres()) < kRoundsToZero ? 0 : value * metres());
}

std::string PartSource::with_level(std::string_view value, std::string_view level, std::size_t row) const {
  const double displacement = table.number(value, row);
  if (std::isnan(displacement)) return kNoValue;
  const ShownUnit unit = ShownUnit::suiting(std::abs(displacement), metres());
  const double margin = unit.factor * table.number(level, row);
  const int decimals = unit.name != "mm" ? 2 : (margin < 0.1 ? 2 : (margin < 10 ? 1 : 0));
  const double step = std::pow(10, -decimals);
  const double rounded = std::round(unit.factor * displacement / step) * step + 0.0;
  return fmt::format("{}{:.{}f} ± {:.{}f} {}", rounded > 0 ? "+" : "", rounded, decimals, margin, decimals, unit.name);
}

std::string PartSource::place(std::size_t row) const {
  return readable_place(result.survey.frame, {table.number("x", row), table.number("y", row), table.number("z", row)});
}

std::vector<ReportPart> report_parts(const ReportSource& source) {
  // By the finding that holds a stage's table, or names its file. A pipeline may call the stage anything.
  constexpr std::array<std::pair<const char*, ReportPart (*)(const PartSource&)>, 5> kChapters{
      {{"points_file", check_point_part},
       {"convergence_file", tunnel_part},
       {"inventory_file", rockfall_part},
       {"section_file", section_part},
       {"control_points", control_part}}};
  std::vector<ReportPart> parts;
  for (const auto& [key, make] : kChapters) {
    int number = 0;
    for (const nlohmann::json& stage : source.record.at("stages")) {
      if (!stage.contains(key)) continue;
      const std::optional<ResultTable> table = stage[key].is_string() ? source.table(stage[key]) : table_of(stage[key]);
      if (!table) continue;
      ReportPart& part = parts.emplace_back(make({source, stage, *table}));
      if (++number == 1) continue;
      part.id += fmt::format("-{}", number);
      part.title += fmt::format(" ({})", number);
    }
  }
  return parts;
}

}  // namespace stillpoint
