// Which files go to GDAL as rasters, and what it would overlook in a grid of text.

#include "backend.hpp"
#include "formats/formats.hpp"
#include "formats/kinds.hpp"
#include "records/names.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

/// ESRI's, and those of GRASS.
constexpr std::string_view kKeywords =
    "ncols nrows xllcorner yllcorner xllcenter yllcenter cellsize dx dy nodata_value "
    "north: south: east: west: rows: cols: null: type:";
constexpr std::string_view kSizeKeywords = "ncols nrows rows: cols:";

std::string first_word(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n\""), text.size()));
  return lower_case(text.substr(0, std::min<std::size_t>(text.find_first_of(" \t\r\n\",;"), 20)));
}

/// Whether the header of an ESRI or a GRASS grid comes before any row of numbers.
bool is_text_grid(const InputFile& file) {
  std::string_view text = file.bytes().substr(0, 4096);
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (first_word(text) == "north:") return true;
  while (!text.empty()) {
    const std::string word = first_word(take_line(text, file.newline()));
    if (is_among(word, "ncols nrows")) return true;
    if (to_number(word)) break;
  }
  return false;
}

bool is_gap(std::string_view cell) { return cell == "*" || cell == "null"; }

/// Takes the header from the text, and returns the number of cells that it declares.
std::size_t take_header(const InputFile& file, std::string_view& text) {
  std::size_t declared = 1;
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const std::string_view line = take_line(rest, file.newline());
    const Cells words = split_cells(line);
    if (words.empty()) continue;
    if (to_number(words[0], Dialect::kEither) || is_gap(words[0])) break;
    const std::string keyword = lower_case(words[0]);
    if (words.size() != 2 || !is_among(keyword, kKeywords))
      file.fail_at(line, "in the header of a grid, each line is a known keyword, a blank and a value: 'ncols 250'");
    if (keyword != "type:" && !is_gap(words[1]) && !to_number(words[1], Dialect::kEither))
      file.fail_at(line, "{} {}", keyword, why_no_number(words[1]));
    if (is_among(keyword, kSizeKeywords)) declared *= count_in(file, words[1], keyword);
  }
  return declared;
}

/// GDAL takes any word among the heights for 0, and does not notice that there are more than the header declares.
/// Returns which cells are words for a gap.
std::vector<bool> check_text_grid(const InputFile& file) {
  std::string_view body = file.text();
  if (body.ends_with('\x1A')) body.remove_suffix(1);  // The end-of-file mark of DOS
  const std::size_t declared = take_header(file, body);
  std::vector<bool> gaps;
  for (Cells cells; !body.empty();) {
    const std::string_view line = take_line(body, file.newline());
    split_cells(line, ' ', cells);
    for (const std::string_view cell : cells) {
      gaps.push_back(is_gap(cell));
      if (!gaps.back() && !to_number(cell, Dialect::kEither)) file.fail_at(cell, "a height {}", why_no_number(cell));
    }
    file.release(line);
  }
  if (gaps.size() == declared) return gaps;
  throw InputError("the grid declares {} cells but holds {}{}", declared, gaps.size(),
                   gaps.size() < declared ? ": it is cut off" : "");
}

}  // namespace

bool is_raster(const InputFile& file) {
  const std::string_view start = file.bytes().substr(0, 4096);
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) return false;
  if (start.find('\0') != std::string_view::npos || is_among(file.extension(), kRasterExtensions)) return true;
  // Those that are text: of Surfer, ZMap, Geosoft and the USGS, and what points to others.
  const bool is_usgs =
      file.extension() == ".dem" && start.substr(0, 800).find(file.newline()) == std::string_view::npos;
  return is_usgs || is_among(first_word(start), "dsaa <vrtdataset") || is_among(file.extension(), ".zmap .gxf") ||
         is_text_grid(file);
}

void read_raster(const InputFile& file, const ReadOptions& reading, const TakeRows& take) {
  const std::vector<bool> gaps = is_text_grid(file) ? check_text_grid(file) : std::vector<bool>();
  backend().read_raster(file.path(), reading.band, file.piece_rows(), [&](ScanRows rows) {
    for (std::size_t i = 0; i < rows.points.size() && rows.first_row + i < gaps.size(); ++i) {
      if (gaps[rows.first_row + i]) rows.points[i].z() = kUnknown;
    }
    take(std::move(rows));
  });
}

}  // namespace stillpoint::io
