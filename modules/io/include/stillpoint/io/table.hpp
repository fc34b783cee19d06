#pragma once

#include <filesystem>
#include <string>
#include <variant>
#include <vector>

namespace stillpoint {

struct TextRow {
  /// From 1.
  std::size_t line;
  std::vector<std::string> cells;
};

/// The rows of a small table of text, without comments and empty rows. Its cells are parted by tabs, semicolons,
/// commas or blanks. Throws InputError, naming the file.
std::vector<TextRow> read_text_rows(const std::filesystem::path& path);

/// A CSV file that is made row by row. A column holds either words or numbers.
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

}  // namespace stillpoint
