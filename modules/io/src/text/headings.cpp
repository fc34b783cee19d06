#include "text/headings.hpp"

#include <algorithm>

#include "records/names.hpp"
#include "stillpoint/core/length.hpp"
#include "text/preamble.hpp"

namespace stillpoint::io {
namespace {

/// For each axis, the keys of its names from the surest to the least sure.
constexpr std::array<std::array<std::string_view, 3>, 3> kAxisKeys = {{
    {"x", "xcoord xcoordinate coordx posx xpos positionx pointx cartesianx points0", "easting east e rechtswert ost"},
    {"y", "ycoord ycoordinate coordy posy ypos positiony pointy cartesiany points1", "northing north n hochwert nord"},
    {"z", "zcoord zcoordinate coordz posz zpos positionz pointz cartesianz points2",
     "elevation elev height h altitude alt level rl up hoehe höhe"},
}};

/// Without the comment sign, and without a lead-in such as "columns:".
std::string_view without_comment_sign(std::string_view line) {
  if (!is_comment(line)) return line;
  line.remove_prefix(std::min(line.find_first_not_of("#/% \t"), line.size()));
  const std::size_t colon = line.find(": ");
  return colon == std::string_view::npos ? line : line.substr(colon + 2);
}

}  // namespace

std::string bare_key(std::string_view name) {
  name = trim(name.substr(0, name.find_first_of("[(")));
  const std::size_t last_word = name.find_last_of(" _/");
  if (last_word != std::string_view::npos && is_length_unit(name.substr(last_word + 1))) {
    name = name.substr(0, last_word);
  }
  return name_key(name);
}

std::array<std::optional<std::size_t>, 3> axes_among(const std::vector<std::string>& names) {
  std::array<std::optional<std::size_t>, 3> axes;
  std::vector<std::string> keys(names.size());
  std::ranges::transform(names, keys.begin(), bare_key);
  for (int axis = 0; axis < 3; ++axis) {
    for (const std::string_view wanted : kAxisKeys[axis]) {
      const auto found = std::ranges::find_if(keys, [&](const std::string& key) { return is_among(key, wanted); });
      if (!axes[axis] && found != keys.end()) axes[axis] = found - keys.begin();
    }
  }
  return axes;
}

Headings::Headings(std::string_view text, char cell_separator) : line(text), separator(cell_separator) {
  for (const std::string_view cell : filled_cells(without_comment_sign(line), separator)) {
    const bool is_unit = separator == ' ' && !names.empty() && (cell.starts_with('[') || cell.starts_with('('));
    if (is_unit) {
      names.back().append(" ").append(cell);
    } else {
      names.push_back(cell_text(cell));
    }
  }
  axes = axes_among(names);
  angles = std::ranges::any_of(
      names, [](const std::string& name) { return is_among(bare_key(name), "lat latitude lon longitude"); });
}

int Headings::axes_found() const {
  return static_cast<int>(std::ranges::count_if(axes, [](const auto& axis) { return axis.has_value(); }));
}

bool names_a_label(std::string_view name) {
  return is_among(name_key(name),
                  "id pointid ptid point pt p name pointname no nr number pointno pointnumber code label "
                  "description desc comment note remark status");
}

std::optional<double> unit_in(std::string_view name) {
  const std::size_t bracket = name.find_first_of("[(");
  const std::string key =
      name_key(name.substr(bracket != std::string_view::npos ? bracket : name.find_last_of(" _/") + 1));
  return is_length_unit(key) ? std::optional(metres_in(key)) : std::nullopt;
}

bool is_row_of_units(std::string_view line, char separator) {
  const Cells cells = split_cells(line, separator);
  return std::ranges::count_if(cells, [](std::string_view cell) { return is_length_unit(name_key(cell)); }) >= 3;
}

}  // namespace stillpoint::io
