#include "stillpoint/io/table.hpp"

#include <algorithm>

#include "input_file.hpp"
#include "stillpoint/io/write.hpp"
#include "text/cells.hpp"

namespace stillpoint {
namespace {

/// Titles and notes have commas too, and so have numbers. So it goes by the rows that hold a digit, and among the
/// separators that split as many of those, the comma comes last.
char separator_of(std::span<const std::string_view> lines) {
  const auto has_digit = [](std::string_view line) {
    return io::is_row(line) && line.find_first_of("0123456789") != std::string_view::npos;
  };
  char separator = ' ';
  auto most = std::max(1L, std::ranges::count_if(lines, has_digit) / 3);
  for (const char candidate : {',', '|', ';', '\t'}) {
    const auto split = std::ranges::count_if(
        lines, [&](std::string_view line) { return has_digit(line) && io::split_cells(line, candidate).size() > 1; });
    if (3 * split < 2 * most || split == 0) continue;
    separator = candidate;
    most = std::max(most, split);
  }
  return separator;
}

}  // namespace

std::vector<TextRow> read_text_rows(const std::filesystem::path& path) {
  return at_place(path.native(), [&] {
    const io::InputFile file(path);
    constexpr std::size_t kLargest = 16 << 20;
    if (file.bytes().size() > kLargest) throw InputError("a table may have {} MiB", kLargest >> 20);
    std::vector<std::string_view> lines;
    for (std::string_view text = file.text(); !text.empty();) lines.push_back(io::take_line(text, file.newline()));
    const char separator = separator_of(lines);
    std::vector<TextRow> rows;
    for (std::size_t k = 0; k < lines.size(); ++k) {
      if (!io::is_row(lines[k])) continue;
      std::ranges::transform(io::split_cells(lines[k], separator), std::back_inserter(rows.emplace_back(k + 1).cells),
                             io::cell_text);
    }
    return rows;
  });
}

void CsvRows::write(const std::filesystem::path& path) const {
  Columns columns;
  for (std::size_t i = 0; i < names_.size(); ++i) {
    std::vector<double> values;
    std::vector<std::string> words;
    for (const std::vector<Cell>& row : rows_) {
      const auto* word = std::get_if<std::string>(&row.at(i));
      values.push_back(word ? static_cast<double>(words.size()) : std::get<double>(row[i]));
      if (word) words.push_back(*word);
    }
    columns.set({names_[i], std::move(values), std::move(words)});
  }
  write_csv(columns, path);
}

}  // namespace stillpoint
