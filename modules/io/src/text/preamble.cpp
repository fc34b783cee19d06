#include "text/preamble.hpp"

#include <algorithm>

#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

/// In the order of preference, where several explain the rows equally well.
constexpr std::string_view kSeparators = ";\t,| ";
constexpr std::size_t kSampleRows = 200;
constexpr std::size_t kLongestPreamble = 1000;

std::size_t count_numbers(const Cells& cells) { return std::ranges::count_if(cells, looks_numeric); }

/// Three numbers, and not the minority in a sentence such as "Scan 3 of 12 on 2 May".
bool is_row_of_numbers(std::string_view line, char separator) {
  const Cells cells = split_cells(line, separator);
  const std::size_t numbers = count_numbers(cells);
  return numbers >= 3 && (separator != ' ' || 2 * numbers >= cells.size());
}

bool is_row_of_numbers(std::string_view line) {
  return is_row(line) &&
         std::ranges::any_of(kSeparators, [&](char separator) { return is_row_of_numbers(line, separator); });
}

/// The separator that cuts the most lines into numbers, and into as many cells as the first.
char choose_separator(const std::vector<std::string_view>& lines) {
  return std::ranges::max(kSeparators, {}, [&](char separator) {
    const std::size_t width = split_cells(lines.front(), separator).size();
    return std::ranges::count_if(lines, [&](std::string_view line) {
      const Cells cells = split_cells(line, separator);
      return cells.size() == width && count_numbers(cells) >= 3;
    });
  });
}

/// Such as 1,234: a decimal to some and a thousand to others.
bool could_be_thousands(std::string_view cell) {
  if (cell.starts_with('-')) cell.remove_prefix(1);
  const std::size_t mark = cell.find_first_of(".,");
  return mark >= 1 && mark <= 3 && cell.size() == mark + 4 && cell.front() != '0';
}

char choose_decimal_mark(const InputFile& file, const std::vector<Cells>& sample) {
  std::size_t points = 0;
  Cells with_comma;
  bool comma_comes_and_goes = false;
  for (const Cells& cells : sample) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const std::string_view cell = cells[i];
      if (!to_number(cell, Dialect::kEither)) continue;
      if (cell.find('.') != kNowhere) ++points;
      if (cell.find(',') != kNowhere) with_comma.push_back(cell);
      const Cells& first = sample.front();
      if (i < first.size() && (cell.find(',') == kNowhere) != (first[i].find(',') == kNowhere))
        comma_comes_and_goes = true;
    }
  }
  if (with_comma.size() <= points) return points > 0 ? '.' : Dialect::kEither;
  if (comma_comes_and_goes && std::ranges::all_of(with_comma, could_be_thousands)) {
    file.fail_at(with_comma.front(),
                 "the comma in '{}' could mark decimals or thousands; use decimal points and no thousands separators",
                 with_comma.front());
  }
  return ',';
}

/// A line that is mostly numbers is no title, and must not be passed over as one.
void check_no_damaged_row(const InputFile& file, std::string_view line, char separator) {
  const Cells cells = filled_cells(line, separator);
  const std::size_t numbers = count_numbers(cells);
  if (!is_row(line) || numbers < 2 || 2 * numbers <= cells.size()) return;
  const auto word = std::ranges::find_if_not(cells, looks_numeric);
  if (word != cells.end()) file.fail_at(line, "value {} {}", word - cells.begin() + 1, why_no_number(*word));
  file.fail_at(line, "{} values where at least 3 are expected", cells.size());
}

[[noreturn]] void fail_without_rows(const InputFile& file, const std::vector<std::string_view>& lines,
                                    std::string_view content) {
  for (const std::string_view line : lines) {
    for (const char separator : kSeparators) check_no_damaged_row(file, line, separator);
  }
  throw InputError(
      "the file has no {}: no line has three numbers, separated by blanks, commas or semicolons and without thousands "
      "separators",
      content);
}

}  // namespace

Cells filled_cells(std::string_view line, char separator) {
  Cells cells = split_cells(line, separator);
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

std::optional<std::size_t> lone_count(std::string_view line) {
  const std::size_t first = std::min(line.find_first_not_of(" \t\""), line.size());
  return to_integer<std::size_t>(line.substr(first, line.find_last_not_of(" \t\",;|") + 1 - first));
}

Preamble read_preamble(const InputFile& file, std::string_view content) {
  Preamble preamble{.body = file.text()};
  if (const std::size_t null = preamble.body.substr(0, 4096).find('\0'); null != kNowhere) {
    throw InputError("byte {}: it is not text", null);
  }
  for (std::string_view rest = preamble.body;; preamble.body = rest) {
    if (rest.empty() || preamble.lines.size() == kLongestPreamble) fail_without_rows(file, preamble.lines, content);
    const std::string_view line = take_line(file, rest);
    if (is_row_of_numbers(line)) break;
    preamble.lines.push_back(line);
  }

  std::vector<std::string_view> lines;
  for (std::string_view rest = preamble.body; lines.size() < kSampleRows;) {
    const std::string_view line = take_row(file, rest);
    if (line.empty()) break;
    if (!lone_count(line)) lines.push_back(line);
  }
  const char separator = choose_separator(lines);
  for (const std::string_view line : preamble.lines) check_no_damaged_row(file, line, separator);
  for (const std::string_view line : lines) {
    Cells& cells = preamble.sample.emplace_back(split_cells(line, separator));
    if (separator == ' ') cells.erase(std::find_if(cells.begin() + 1, cells.end(), is_comment), cells.end());
  }
  preamble.dialect = {separator, choose_decimal_mark(file, preamble.sample)};
  return preamble;
}

}  // namespace stillpoint::io
