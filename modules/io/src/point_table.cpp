#include "stillpoint/io/point_table.hpp"

#include <algorithm>
#include <cmath>

#include "records/names.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/io/table.hpp"
#include "text/cells.hpp"
#include "text/headings.hpp"

namespace stillpoint {
namespace {

using Place = std::optional<std::size_t>;

constexpr auto kExpected = "It needs the headings name, x, y and z, and a row for each point.";

/// Where a table has what.
struct Layout {
  Place name;
  std::array<Place, 3> axes;
  Place value;
  /// Empty if it has none.
  std::vector<std::string> headings;

  [[nodiscard]] std::optional<double> unit_of(const Place& column) const {
    return column < headings.size() ? io::unit_in(headings[*column]) : std::nullopt;
  }
};

std::string_view cell_of(const TextRow& row, const Place& column) {
  return column && *column < row.cells.size() ? std::string_view(row.cells[*column]) : "";
}

bool is_number(const std::string& cell) { return io::looks_numeric(cell); }

std::optional<Layout> layout_by_headings(const TextRow& row, const PointTableForm& form, std::string& found) {
  Layout layout{.headings = row.cells};
  // Blanks as separators part a heading from its unit.
  for (std::size_t k = layout.headings.size(); k-- > 1;) {
    if (layout.headings[k].find_first_of("[(") != 0) continue;
    layout.headings[k - 1] += layout.headings[k];
    layout.headings.erase(layout.headings.begin() + static_cast<std::ptrdiff_t>(k));
  }
  layout.axes = io::axes_among(layout.headings);
  if (!layout.axes[0] || !layout.axes[1]) return std::nullopt;
  std::vector<std::string> keys(layout.headings.size());
  std::ranges::transform(layout.headings, keys.begin(), io::bare_key);
  const auto first = [&](const auto& fits) -> Place {
    for (std::size_t k = 0; k < keys.size(); ++k) {
      if (std::ranges::count(layout.axes, k) == 0 && layout.value != k && fits(keys[k])) return k;
    }
    return std::nullopt;
  };
  for (const std::string& wanted : form.headings) {
    if (layout.value) break;
    layout.value = first([&](const std::string& key) { return key.starts_with(wanted); });
    if (layout.value) found = wanted;
  }
  layout.name = first([](const std::string& key) { return key.ends_with("name"); });
  // Many points share a code or a remark, so that names them only if nothing else does.
  const auto describes = [](const std::string& key) {
    return key.ends_with("code") || io::is_among(key, "description desc comment note remark status");
  };
  if (!layout.name)
    layout.name = first([&](const std::string& key) { return io::names_a_label(key) && !describes(key); });
  if (!layout.name) {
    // Whatever else its heading is, a name stands before the coordinates.
    const Place other = first([&](const std::string& key) { return !key.empty() && !describes(key); });
    if (other < std::min(layout.axes[0], layout.axes[1])) layout.name = other;
  }
  if (!layout.name) layout.name = first(describes);
  if (!layout.name) layout.name = first([](const std::string& key) { return !key.empty(); });
  return layout;
}

std::optional<Layout> layout_by_numbers(const TextRow& row, const PointTableForm& form) {
  const auto filled = std::ranges::count_if(row.cells, [](const std::string& cell) { return !cell.empty(); });
  const auto are_numbers = [&](long first, long count) {
    return first + count <= std::ssize(row.cells) &&
           std::all_of(row.cells.begin() + first, row.cells.begin() + first + count, is_number);
  };
  if (filled == 3 && are_numbers(0, 3)) return Layout{.axes = {0, 1, 2}};
  if (filled == 2 && are_numbers(0, 2) && !form.needs_heights) return Layout{.axes = {0, 1}};
  if (are_numbers(1, 3)) return Layout{.name = 0, .axes = {1, 2, 3}};
  return std::nullopt;
}

double coordinate(const TextRow& row, const Layout& layout, int axis, double unit) {
  const std::string_view cell = cell_of(row, layout.axes[axis]);
  const std::optional<double> number = io::to_number(cell, io::Dialect::kEither);
  if (!number) throw InputError("{} {}", "xyz"[axis], io::why_no_number(cell));
  if (!std::isfinite(*number)) throw InputError("{} is '{}', which is no coordinate", "xyz"[axis], cell);
  return *number * (layout.unit_of(layout.axes[axis]).value_or(unit) / unit);
}

void read_value(std::string_view cell, const Layout& layout, PointTable::Row& point) {
  if (io::means_missing(cell)) return;
  const std::size_t digits = cell.find_last_of("0123456789") + 1;
  const std::string_view unit = io::trim(cell.substr(digits));
  const bool has_unit = digits > 0 && is_length_unit(unit);
  const std::optional<double> number =
      io::to_number(plain_chainage(has_unit ? cell.substr(0, digits) : cell), io::Dialect::kEither);
  if (!number) throw InputError("{} {}", layout.headings[*layout.value], io::why_no_number(cell));
  point.value = std::isfinite(*number) ? *number : NAN;
  point.unit = has_unit ? metres_in(unit) : layout.unit_of(layout.value);
}

PointTable::Row read_row(const TextRow& row, const Layout& layout, const PointTableForm& form, std::size_t number) {
  // A comma that is both a decimal mark and a separator would move every column.
  if (!layout.headings.empty() && row.cells.size() > layout.headings.size() &&
      is_number(row.cells[layout.headings.size()])) {
    throw InputError("it has {} cells under {} headings. Use a point as the decimal mark, or semicolons between cells.",
                     row.cells.size(), layout.headings.size());
  }
  PointTable::Row point{std::string(cell_of(row, layout.name)), Eigen::Vector3d::Constant(NAN), NAN, {}, row.line};
  if (point.name.empty()) point.name = std::to_string(number);
  for (int axis = 0; axis < 3; ++axis) {
    if (layout.axes[axis]) point.place[axis] = coordinate(row, layout, axis, axis < 2 ? form.unit : form.height_unit);
  }
  if (layout.value) read_value(cell_of(row, layout.value), layout, point);
  return point;
}

bool is_row_of_units(const TextRow& row) {
  return std::ranges::none_of(row.cells, is_number) &&
         std::ranges::any_of(row.cells, [](const std::string& cell) { return is_length_unit(io::name_key(cell)); });
}

/// A note, the headings again or a spreadsheet's sum, and no damaged point.
bool is_no_point(const TextRow& row, const Layout& layout) {
  if (io::is_among(io::name_key(cell_of(row, layout.name)), "total totals sum mean average")) return true;
  const auto is_word = [&](const Place& axis) { return !is_number(std::string(cell_of(row, axis))); };
  return std::ranges::all_of(layout.axes, is_word) &&
         (cell_of(row, layout.axes[1]).empty() || row.cells == layout.headings);
}

}  // namespace

PointTable read_point_table(const std::filesystem::path& path, const PointTableForm& form) {
  const std::vector<TextRow> rows = read_text_rows(path);
  return at_place(path.native(), [&] {
    PointTable table;
    std::optional<Layout> layout;
    auto body = rows.begin();
    for (auto row = rows.begin(); row != rows.end() && !layout; body = ++row)
      layout = layout_by_headings(*row, form, table.heading);
    if (!layout) {
      body = std::ranges::find_if(rows, [&](const TextRow& row) { return layout_by_numbers(row, form).has_value(); });
      if (body == rows.end()) throw InputError("it lists no point. {}", kExpected);
      layout = layout_by_numbers(*body, form);
    }
    if (form.needs_heights && !layout->axes[2]) throw InputError("it has no heights. {}", kExpected);
    for (const TextRow& row : std::span(body, rows.end())) {
      if (table.rows.empty() && is_row_of_units(row)) {
        for (std::size_t k = 0; k < layout->headings.size(); ++k)
          layout->headings[k] += fmt::format(" {}", cell_of(row, k));
        continue;
      }
      if (is_no_point(row, *layout)) continue;
      table.rows.push_back(at_place(fmt::format("line {}", row.line),
                                    [&] { return read_row(row, *layout, form, table.rows.size() + 1); }));
    }
    if (table.rows.empty()) throw InputError("it lists no point. {}", kExpected);
    return table;
  });
}

std::string plain_chainage(std::string_view text) {
  std::string plain(io::trim(text));
  const std::size_t plus = plain.find_first_not_of("0123456789");
  if (plus > 0 && plus != std::string::npos && plain[plus] == '+' &&
      plain.find_first_not_of("0123456789", plus + 1) > plus + 2)
    plain.erase(plus, 1);
  return plain;
}

bool is_point_table(const std::filesystem::path& path) {
  std::error_code missing;
  if (!io::is_among(io::lower_case(path.extension().string()), ".csv .tsv .txt .xyz .asc .dat") ||
      !std::filesystem::is_regular_file(path, missing)) {
    return false;
  }
  // A GIS keeps its shapes in such a file too, as well-known text.
  const auto is_shape = [](const std::string& cell) {
    const std::size_t bracket = cell.find('(');
    return bracket != std::string::npos &&
           io::is_among(io::name_key(cell.substr(0, bracket)),
                        "polygon polygonz multipolygon multipolygonz linestring linestringz multilinestring "
                        "multilinestringz curvepolygon multisurface geometrycollection");
  };
  return std::ranges::none_of(read_text_rows(path),
                              [&](const TextRow& row) { return std::ranges::any_of(row.cells, is_shape); });
}

}  // namespace stillpoint
