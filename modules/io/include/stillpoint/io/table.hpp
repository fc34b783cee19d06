#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace stillpoint {

struct TextRow {
  /// From 1.
  std::size_t line;
  std::vector<std::string> cells;
};

/// The rows of a small table of text, without comments and empty rows. Its last row decides between tabs, semicolons
/// and commas. Throws InputError, naming the file.
std::vector<TextRow> read_text_rows(const std::filesystem::path& path);

}  // namespace stillpoint
