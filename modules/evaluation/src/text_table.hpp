#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace stillpoint {

/// Rows for a CSV file. The first row decides which columns hold text.
class CsvRows {
 public:
  using Cell = std::variant<std::string, double>;

  explicit CsvRows(std::vector<std::string> names) : names_(std::move(names)) {}
  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  void write(const std::filesystem::path& path) const;

 private:
  std::vector<std::string> names_;
  std::vector<std::vector<Cell>> rows_;
};

/// On one line, and with nothing that Markdown or HTML would act on.
std::string markdown_text(std::string_view text);

/// The first row is the heading. The first `text_columns` are aligned left, and the others right.
std::string markdown_table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

/// With three significant digits, or more before the point. A dash for NaN.
std::string cell_number(double value);

}  // namespace stillpoint
