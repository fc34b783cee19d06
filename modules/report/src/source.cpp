#include "stillpoint/report/source.hpp"

#include <charconv>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/table.hpp"
#include "stillpoint/stage/result_tables.hpp"

namespace stillpoint {

ResultTable ResultTable::read(const std::filesystem::path& file) {
  const std::vector<TextRow> rows = read_text_rows(file);
  if (rows.empty()) return ResultTable({});
  const std::vector<std::string>& names = rows.front().cells;
  for (const TextRow& row : rows) {
    if (row.cells.size() == names.size()) continue;
    throw InputError("{}, line {}: it has {} fields, and the heading has {}", file.string(), row.line, row.cells.size(),
                     names.size());
  }
  // As words throughout, since a name may look like a number.
  Columns columns;
  for (std::size_t k = 0; k < names.size(); ++k) {
    Column column{names[k], even_sample(static_cast<Index>(rows.size() - 1), SIZE_MAX)};
    for (std::size_t row = 1; row < rows.size(); ++row) column.words.push_back(rows[row].cells[k]);
    columns.set(std::move(column));
  }
  return ResultTable(std::move(columns));
}

double ResultTable::number(std::string_view column, std::size_t row) const {
  const Column* values = columns_.find(column);
  if (values == nullptr) return kUnknown;
  if (values->words.empty()) return values->number(row);
  const std::string cell = text(column, row);
  double value = kUnknown;
  return std::from_chars(cell.data(), cell.data() + cell.size(), value).ptr == cell.data() + cell.size() ? value
                                                                                                         : kUnknown;
}

std::string ResultTable::text(std::string_view column, std::size_t row) const {
  const Column* values = columns_.find(column);
  if (values == nullptr || std::isnan(values->number(row))) return "";
  if (!values->words.empty()) return values->words.at(static_cast<std::size_t>(values->number(row)));
  return std::visit([row](const auto& typed) { return fmt::to_string(typed[row]); }, values->values);
}

std::vector<std::string> ResultTable::names() const {
  std::vector<std::string> names;
  for (const Column& column : columns_) names.push_back(column.name);
  return names;
}

std::optional<ResultTable> ReportSource::table(const std::string& file) const {
  const std::map<std::string, Columns>& in_memory = survey.products.get<ResultTables>().by_file;
  if (const auto found = in_memory.find(file); found != in_memory.end()) return ResultTable(found->second);
  // A file of the user's that only has such a name is no part of the result.
  const std::vector<std::string> outputs = record.value("outputs", std::vector<std::string>());
  if (folder.empty() || std::ranges::count(outputs, file) == 0) return std::nullopt;
  return ResultTable::read(folder / file);
}

std::vector<nlohmann::json> ReportSource::stages(std::string_view name) const {
  std::vector<nlohmann::json> found;
  for (const nlohmann::json& stage : record.at("stages")) {
    if (stage.at("name").get<std::string>() == name) found.push_back(stage);
  }
  return found;
}

}  // namespace stillpoint
