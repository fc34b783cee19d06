#include "text/cells.hpp"

#include <algorithm>
#include <limits>

#include <fast_float/fast_float.h>
#include <fmt/format.h>

#include "records/names.hpp"

namespace stillpoint::io {
namespace {

bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The quote that ends a cell opened at `open`, or `end`.
const char* closing_quote(const char* open, const char* end) {
  const char* quote = std::find(open + 1, end, '"');
  while (end - quote > 1 && quote[1] == '"') quote = std::find(quote + 2, end, '"');
  return quote;
}

std::optional<double> parse_with(std::string_view cell, char mark) {
  constexpr auto kFormat = fast_float::chars_format::general | fast_float::chars_format::allow_leading_plus;
  const char* begin = cell.data();
  const char* end = begin + cell.size();
  double value = 0;
  const auto result = fast_float::from_chars_advanced(begin, end, value, fast_float::parse_options(kFormat, mark));
  // A comma at either end is a separator in the wrong place, not a decimal mark.
  if (result.ptr != end || cell.empty() || cell.back() == ',' || cell.front() == ',') return std::nullopt;
  return value;
}

}  // namespace

std::string_view trim(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::string_view take_line(std::string_view& text, char newline) {
  std::string_view line = text.substr(0, text.find(newline));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

bool is_comment(std::string_view line) {
  line = trim(line);
  if (line.starts_with('#')) {
    // A row may start with a spreadsheet's error value, and must not vanish for it.
    constexpr std::string_view kErrors = "#DIV/0! #N/A #NAME? #NULL! #NUM! #REF! #VALUE! #NV #WERT! #ZAHL! #BEZUG!";
    return !is_among(line.substr(0, line.find_first_of(" \t,;|")), kErrors);
  }
  return line.starts_with("//") || line.starts_with('%');
}

bool is_row(std::string_view line) {
  if (!line.empty() && (is_digit(line.front()) || line.front() == '-')) return true;
  // 0x1A is the end-of-file mark of DOS.
  return line.find_first_not_of(" \t\r,;|\"\x1A") != kNowhere && !is_comment(line);
}

void split_cells(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  const bool by_blanks = separator == ' ';
  const char* end = line.data() + line.size();
  for (const char* at = line.data();; ++at) {
    while (at != end && is_blank(*at) && (by_blanks || *at != separator)) ++at;
    if (at == end && by_blanks) return;
    const char* begin = at;
    const char* quote = at != end && *at == '"' ? closing_quote(at, end) : end;
    if (quote != end) at = quote;
    if (by_blanks) {
      while (at != end && !is_blank(*at)) ++at;
    } else {
      while (at != end && *at != separator) ++at;
    }
    const std::string_view cell = trim({begin, at});
    const bool quoted = quote != end && quote == &cell.back();
    cells.push_back(quoted ? trim({begin + 1, quote}) : cell);
    if (at == end) return;
  }
}

Cells split_cells(std::string_view line, char separator) {
  Cells cells;
  split_cells(line, separator, cells);
  return cells;
}

std::string cell_text(std::string_view cell) {
  if (cell.size() > 1 && cell.front() == '\'' && kFormulaStarts.find(cell[1]) != kNowhere) cell.remove_prefix(1);
  std::string text(cell);
  for (std::size_t at = text.find("\"\""); at != kNowhere; at = text.find("\"\"", at + 1)) text.erase(at, 1);
  return text;
}

std::optional<double> to_number(std::string_view cell, char decimal_mark) {
  if (decimal_mark == Dialect::kEither) decimal_mark = cell.find(',') != kNowhere ? ',' : '.';
  if (const std::optional<double> number = parse_with(cell, decimal_mark)) return number;

  constexpr std::string_view kTypographicMinus = "\xE2\x88\x92";
  if (cell.starts_with(kTypographicMinus))
    return parse_with("-" + std::string(cell.substr(kTypographicMinus.size())), decimal_mark);
  // Old Windows programs print 1.#QNAN, -1.#IND or 1.#INF.
  if (cell.starts_with("1.#") || cell.starts_with("-1.#")) return std::numeric_limits<double>::quiet_NaN();
  return std::nullopt;
}

bool means_missing(std::string_view cell) {
  return cell.empty() || is_among(lower_case(cell), "na n/a #n/a null none -");
}

bool looks_numeric(std::string_view cell) {
  if (to_number(cell, Dialect::kEither)) return true;
  const std::size_t first_group = cell.find_first_not_of("+-0123456789");
  return first_group > 0 && first_group <= 4 && cell.size() > first_group + 4 && is_digit(cell.back()) &&
         std::ranges::all_of(cell.substr(first_group + 1, 3), is_digit) && !is_digit(cell[first_group + 4]) &&
         cell.find_first_not_of("0123456789.,'", first_group) == kNowhere;
}

std::string why_no_number(std::string_view cell) {
  if (cell.empty()) return "is empty";
  std::string shown(cell.substr(0, 40));
  std::ranges::replace_if(shown, [](unsigned char c) { return c < ' '; }, '?');
  if (to_number(cell, Dialect::kEither)) {
    return fmt::format(
        "is '{}', whose decimal mark is not that of the other numbers; use one mark and no thousands separators",
        shown);
  }
  return fmt::format("is '{}', which is not a number{}", shown,
                     looks_numeric(cell) ? "; remove the thousands separators" : "");
}

}  // namespace stillpoint::io
