#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillpoint::io {

using Cells = std::vector<std::string_view>;

inline constexpr auto kNowhere = std::string_view::npos;

/// How a file spells its rows.
struct Dialect {
  /// A space stands for any run of spaces and tabs.
  char separator = ' ';
  /// '.', ',' or kEither.
  char decimal_mark = '.';

  static constexpr char kEither = 0;
};

/// A spreadsheet takes text that starts with one of these for a formula, unless an apostrophe comes first.
inline constexpr std::string_view kFormulaStarts = "=+-@";

std::string_view trim(std::string_view text);
/// Removes the first line from the text and returns it, without its ending.
std::string_view take_line(std::string_view& text, char newline);
bool is_comment(std::string_view line);
/// Whether a line is more than a comment, blanks and separators.
bool is_row(std::string_view line);

/// Views of a line's cells, without the blanks and quotes around them.
void split_cells(std::string_view line, char separator, Cells& cells);
Cells split_cells(std::string_view line, char separator = ' ');
/// A cell as text: a doubled quote becomes one, and the apostrophe that disarms a formula goes.
std::string cell_text(std::string_view cell);

/// The number that is the whole cell. NaN and infinity are numbers.
std::optional<double> to_number(std::string_view cell, char decimal_mark = '.');
/// Whether a cell is a usual way to say that there is no value.
bool means_missing(std::string_view cell);
/// Whether it is a number in any spelling, including those with thousands separators, which are not read.
bool looks_numeric(std::string_view cell);
/// For a message: the cell and why it is no number.
std::string why_no_number(std::string_view cell);

template <class Integer>
std::optional<Integer> to_integer(std::string_view cell) {
  Integer value{};
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  return error == std::errc() && end == cell.data() + cell.size() ? std::optional(value) : std::nullopt;
}

}  // namespace stillpoint::io
