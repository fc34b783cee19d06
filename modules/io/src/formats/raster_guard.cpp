// Which files go to GDAL as rasters, and what it would overlook in a grid of text.

#include "backend.hpp"
#include "formats/formats.hpp"
#include "formats/kinds.hpp"
#include "records/names.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

constexpr std::string_view kEsriKeywords =
    "ncols nrows xllcorner yllcorner xllcenter yllcenter cellsize dx dy nodata_value";

std::string first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\""), text.size()));
  return lower_case(text.substr(0, std::min<std::size_t>(text.find_first_of(" \t\r\n\",;"), 20)));
}

/// The line that starts an ESRI grid, if one comes before any row of numbers. Headings may be `dx dy` too.
std::string_view start_of_esri_grid(const InputFile& file) {
  for (std::string_view text = file.bytes().substr(0, 4096); !text.empty();) {
    std::string_view line = take_line(text, file.newline());
    if (line.starts_with("\xEF\xBB\xBF")) line.remove_prefix(3);
    if (is_among(first_word(line), "ncols nrows")) return line;
    if (to_number(first_word(line))) break;
  }
  return {};
}

/// GDAL takes a word among the heights for 0, and does not notice that there are more than the header declares.
void check_esri_grid(const InputFile& file) {
  std::size_t declared = 1;
  std::string_view body = file.text();
  for (std::string_view rest = body; !rest.empty(); body = rest) {
    const std::string_view line = take_line(rest, file.newline());
    const Cells words = split_cells(line);
    if (words.empty()) continue;
    if (to_number(words[0], Dialect::kEither)) break;
    const std::string keyword = lower_case(words[0]);
    if (words.size() != 2 || !is_among(keyword, kEsriKeywords) || !to_number(words[1], Dialect::kEither))
      file.fail_at(line,
                   "in the header of an ESRI grid, each line is a keyword, a blank and a number, as in 'ncols 250'");
    if (is_among(keyword, "ncols nrows")) declared *= count_in(file, words[1], keyword);
  }
  std::size_t held = 0;
  for (Cells cells; !body.empty(); held += cells.size()) {
    const std::string_view line = take_line(body, file.newline());
    split_cells(line, ' ', cells);
    for (const std::string_view cell : cells) {
      if (!to_number(cell, Dialect::kEither)) file.fail_at(cell, "a height {}", why_no_number(cell));
    }
    file.release(line);
  }
  if (held != declared)
    throw InputError("the grid declares {} cells but holds {}{}", declared, held,
                     held < declared ? ": it is cut off" : "");
}

}  // namespace

bool is_raster(const InputFile& file) {
  const std::string_view start = file.bytes().substr(0, 4096);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return false;
  if (start.find('\0') != std::string_view::npos || is_among(file.extension(), kRasterExtensions)) return true;
  // Those that are text: of GRASS, Surfer, ZMap, Geosoft and the USGS, and what points to others.
  const bool is_usgs =
      file.extension() == ".dem" && start.substr(0, 800).find(file.newline()) == std::string_view::npos;
  return is_usgs || is_among(first_word(start), "north: dsaa <vrtdataset") ||
         is_among(file.extension(), ".zmap .gxf") || !start_of_esri_grid(file).empty();
}

void read_raster(const InputFile& file, const ReadOptions& reading, const TakeRows& take) {
  if (!start_of_esri_grid(file).empty()) check_esri_grid(file);
  backend().read_raster(file.path(), reading.band, file.piece_rows(), take);
}

}  // namespace stillpoint::io
