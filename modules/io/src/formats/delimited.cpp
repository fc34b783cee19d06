// Delimited text, and PTS, which is delimited text with count lines and a fixed meaning for each column.

#include <algorithm>
#include <cmath>

#include "formats/formats.hpp"
#include "formats/leica_fields.hpp"
#include "records/names.hpp"
#include "text/headings.hpp"
#include "text/preamble.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

using Kind = TextField::Kind;

constexpr std::string_view kNameTheColumns = "put a line above the rows that names the columns, such as 'id x y z'";

/// The cells of one column in the sample that are not missing.
Cells sampled_column(const Preamble& preamble, std::size_t column) {
  Cells filled;
  for (const Cells& cells : preamble.sample) {
    if (column < cells.size() && !means_missing(cells[column])) filled.push_back(cells[column]);
  }
  return filled;
}

/// The number of cells up to the last that any sampled row fills.
std::size_t filled_width(const Preamble& preamble) {
  std::size_t width = preamble.sample.front().size();
  const auto is_filled = [&](const Cells& cells) { return width <= cells.size() && !cells[width - 1].empty(); };
  while (std::ranges::none_of(preamble.sample, is_filled)) --width;
  return width;
}

TextField attribute_field(const Preamble& preamble, std::size_t column, const std::string& heading) {
  const Cells cells = sampled_column(preamble, column);
  TextField field{heading.empty() ? fmt::format("column{}", column + 1) : heading};
  if (cells.empty()) {
    field.kind = heading.empty() && preamble.sample.size() > 1 ? Kind::ignored : Kind::number_or_word;
  } else if (2 * std::ranges::count_if(cells, looks_numeric) < std::ssize(cells)) {
    field.kind = Kind::word;
  } else if (const auto integer = to_integer<std::uint64_t>(cells.front()); integer && *integer > 1ULL << 53) {
    field.type = Type::u64;  // such as a time in nanoseconds, which a double would round
  } else if (names_a_label(heading)) {
    field.kind = Kind::number_or_word;
  }
  return field;
}

/// The last line before the rows that names all three coordinates, if there is one.
std::optional<Headings> find_headings(const InputFile& file, const Preamble& preamble) {
  const std::size_t width = filled_width(preamble);
  const char separator = preamble.dialect.separator;
  std::optional<Headings> unusable;
  for (auto line = preamble.lines.rbegin(); line != preamble.lines.rend(); ++line) {
    for (const char candidate : {separator, '\t', ';', ',', ' '}) {
      Headings headings(*line, candidate);
      const std::size_t names = headings.names.size();
      const bool fits = names >= width && names <= preamble.sample.front().size();
      if (headings.axes_found() == 3 && fits) return headings;
      // Between blanks, any title could pass for names.
      const bool meant_as_names =
          headings.axes_found() >= 2 || (fits && headings.angles) ||
          (fits && candidate == separator && separator != ' ' && !is_row_of_units(*line, separator));
      if (!unusable && meant_as_names && (fits || !is_comment(*line))) unusable = headings;
    }
  }
  if (!unusable) return std::nullopt;
  if (unusable->axes_found() == 3) return unusable;  // The rows' parser tells which row has another width.
  if (unusable->angles) file.fail_at(unusable->line, "latitude and longitude are angles; project the points first");
  const std::size_t axis = std::ranges::find(unusable->axes, std::optional<std::size_t>()) - unusable->axes.begin();
  file.fail_at(unusable->line,
               "no column is named {}; name the coordinates x, y and z, or easting, northing and height",
               kAxisNames[axis]);
}

/// Below the headings, a line that is neither a count nor units is a row, however damaged.
void check_lines_below(const InputFile& file, const Preamble& preamble, const Headings& headings,
                       const std::vector<TextField>& fields) {
  for (const std::string_view line : preamble.lines) {
    const bool is_rule = line.find_first_not_of("-=_+| \t") == std::string_view::npos;
    if (line.data() <= headings.line.data() || !is_row(line) || is_rule || lone_count(line)) continue;
    if (!is_row_of_units(line, preamble.dialect.separator))
      parse_rows(file, {line}, preamble.dialect, fields, [](const ScanRows& /*rows*/) {});
  }
}

std::vector<TextField> named_fields(const InputFile& file, const Preamble& preamble, const Headings& headings) {
  std::vector<TextField> fields;
  fields.reserve(headings.names.size());
  for (std::size_t i = 0; i < headings.names.size(); ++i)
    fields.push_back(attribute_field(preamble, i, headings.names[i]));
  for (int axis = 0; axis < 3; ++axis) {
    TextField& field = fields[*headings.axes[axis]];
    if (std::ranges::count(headings.names, field.name) > 1)
      file.fail_at(headings.line, "two columns are named '{}'", field.name);
    field.kind = static_cast<Kind>(axis);
  }
  check_lines_below(file, preamble, headings, fields);
  return fields;
}

bool all_whole_numbers(const Cells& cells) {
  return std::ranges::all_of(cells, [](std::string_view cell) { return to_integer<std::int64_t>(cell).has_value(); });
}

/// Whole numbers that rise from row to row, before three columns with decimals.
bool starts_with_point_numbers(const Preamble& preamble) {
  const Cells first = sampled_column(preamble, 0);
  const auto value = [](std::string_view cell) { return to_integer<std::int64_t>(cell); };
  return all_whole_numbers(first) && std::ranges::adjacent_find(first, std::greater_equal(), value) == first.end() &&
         first.size() > 1 && !all_whole_numbers(sampled_column(preamble, 1)) &&
         !all_whole_numbers(sampled_column(preamble, 3));
}

/// Without names, the first three columns of numbers are the coordinates.
std::vector<TextField> unnamed_fields(const InputFile& file, const Preamble& preamble) {
  const std::size_t width = filled_width(preamble);
  if (preamble.dialect.separator == ',' && width >= 6 && std::ranges::all_of(preamble.sample, all_whole_numbers)) {
    file.fail_at(preamble.body, "the commas could separate values or mark decimals; use semicolons, or {}",
                 kNameTheColumns);
  }
  std::vector<TextField> fields;
  int axis = 0;
  for (std::size_t i = 0; i < width; ++i) {
    fields.push_back(attribute_field(preamble, i, ""));
    // Words may come before the coordinates, but not between them.
    const bool has_numbers = fields.back().kind == Kind::number;
    if (axis < 3 && (has_numbers || (axis > 0 && fields.back().kind == Kind::word))) {
      fields.back() = {std::string(kAxisNames[axis]), static_cast<Kind>(axis)};
      ++axis;
    }
  }
  if (axis < 3) file.fail_at(preamble.body, "there are no three columns of numbers; {}", kNameTheColumns);
  if (width > 3 && fields[3].kind == Kind::number && starts_with_point_numbers(preamble)) {
    file.fail_at(preamble.body, "the first column could be x or a point number; {}", kNameTheColumns);
  }
  return fields;
}

/// The rows, cut at the count lines and checked against them.
std::vector<std::string_view> counted_parts(const InputFile& file, const Preamble& preamble) {
  std::optional<std::size_t> count;
  for (const std::string_view line : preamble.lines) {
    if (const auto found = lone_count(line)) count = found;
  }
  if (!count) return {preamble.body};

  std::vector<std::string_view> parts;
  std::size_t declared = 0;
  std::string_view rest = preamble.body;
  while (count) {
    parts.push_back(take_rows(file, rest, *count, "points"));
    declared += *count;
    std::string_view after_count = rest;
    count = lone_count(take_row(file, after_count));
    if (count) rest = after_count;
  }
  check_no_rows_in(file, rest, declared);
  return parts;
}

/// The unit in the heading of a coordinate, or in a row of units beside the headings.
std::optional<double> axis_unit(const Preamble& preamble, const Headings& headings, int axis) {
  const std::size_t column = *headings.axes[axis];
  for (const std::string_view line : preamble.lines) {
    const Cells cells = split_cells(line, preamble.dialect.separator);
    if (cells.size() == headings.names.size() && is_row_of_units(line, preamble.dialect.separator))
      return unit_in(cells[column]);
  }
  return unit_in(headings.names[column]);
}

void read_text(const InputFile& file, bool is_pts, const TakeRows& take) {
  const Preamble preamble = read_preamble(file, "points");
  std::vector<TextField> fields;
  const std::optional<Headings> headings = find_headings(file, preamble);
  if (headings) {
    fields = named_fields(file, preamble, *headings);
  } else if (is_pts &&
             std::ranges::all_of(std::span(preamble.sample.front()).first(filled_width(preamble)), looks_numeric)) {
    fields = leica_fields(filled_width(preamble));
  } else {
    fields = unnamed_fields(file, preamble);
  }
  parse_rows(file, counted_parts(file, preamble), preamble.dialect, std::move(fields), [&](ScanRows rows) {
    if (headings) {
      rows.system.horizontal_unit = axis_unit(preamble, *headings, 0);
      rows.system.vertical_unit = axis_unit(preamble, *headings, 2);
    }
    take(std::move(rows));
  });
}

}  // namespace

void read_pts(const InputFile& file, const TakeRows& take) { read_text(file, true, take); }
void read_delimited(const InputFile& file, const TakeRows& take) { read_text(file, false, take); }

}  // namespace stillpoint::io
