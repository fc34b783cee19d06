#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stillpoint::io {

/// A line read as the names of columns.
struct Headings {
  std::string_view line;
  char separator = ' ';
  std::vector<std::string> names;
  /// Which of the names stand for x, y and z.
  std::array<std::optional<std::size_t>, 3> axes;
  /// It names a latitude or a longitude.
  bool angles = false;

  Headings(std::string_view text, char cell_separator);
  [[nodiscard]] int axes_found() const;
};

/// The key of a name without its unit: "X [m]", "x (mm)" and "X_m" give "x".
std::string bare_key(std::string_view name);
/// Which of the names stand for x, y and z.
std::array<std::optional<std::size_t>, 3> axes_among(const std::vector<std::string>& names);
/// Whether a column of this name may well hold both numbers and words, as point ids do.
bool names_a_label(std::string_view name);
/// In metres: the unit that ends a name such as "X [mm]" or "z_ft", or that stands alone.
std::optional<double> unit_in(std::string_view name);
/// Whether the line has nothing but units, such as "m m m" or "[mm];[mm];[mm];[-]".
bool is_row_of_units(std::string_view line, char separator);

}  // namespace stillpoint::io
