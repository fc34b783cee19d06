#include <algorithm>
#include <regex>
#include <span>

#include <boost/algorithm/string.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/table.hpp"
#include "stillpoint/series/times.hpp"

namespace stillpoint {
namespace {

constexpr std::size_t kLongestHeading = 100;

/// The cells whose headings have one of the words in them.
std::vector<std::size_t> headed(const TextRow& row, std::initializer_list<const char*> words) {
  static const std::regex kCamelCase("([a-z])([A-Z])");
  static const std::regex kFileName(R"(\.\w{3}$)");
  std::vector<std::size_t> columns;
  for (const char* word : words) {
    for (std::size_t k = 0; k < row.cells.size(); ++k) {
      const std::string spaced = std::regex_replace(row.cells[k].substr(0, kLongestHeading), kCamelCase, "$1 $2");
      const bool has_word = std::regex_search(spaced, std::regex(fmt::format("(^|[^a-z]){}", word), std::regex::icase));
      if (has_word && !std::regex_search(spaced, kFileName) && std::ranges::count(columns, k) == 0)
        columns.push_back(k);
    }
  }
  return columns;
}

}  // namespace

std::vector<TimedScan> read_manifest(const std::filesystem::path& path, DateOrder order) {
  const std::vector<TextRow> rows = read_text_rows(path);
  // Without headings, the file comes first. A date and a time may have a column each.
  std::size_t file = 0;
  std::vector<std::size_t> when;
  std::string zone;
  auto body = rows.begin();
  constexpr long kMostTitleRows = 50;
  for (auto row = rows.begin(); row != rows.end() && row - rows.begin() < kMostTitleRows && when.empty(); ++row) {
    const std::vector<std::size_t> times = headed(*row, {"date", "time"});
    std::vector<std::size_t> files = headed(*row, {"file", "path", "scan", "name"});
    std::erase_if(files, [&](std::size_t k) { return std::ranges::count(times, k) > 0; });
    if (files.empty() || times.empty()) continue;
    file = files.front(), when = times, body = row + 1;
    const std::string heading = row->cells[when.back()].substr(0, kLongestHeading);
    if (std::smatch found; std::regex_search(heading, found, std::regex(R"((UTC|GMT)[+-][\d:]+)", std::regex::icase)))
      zone = " " + found.str();
  }

  std::vector<TimedScan> scans;
  for (const TextRow& row : std::span(body, rows.end())) {
    try {
      std::string time;
      for (std::size_t k = 1; when.empty() && k < row.cells.size(); ++k) time += " " + row.cells[k];
      for (const std::size_t k : when) time += k < row.cells.size() ? " " + row.cells[k] : "";
      if (file >= row.cells.size() || row.cells[file].empty()) throw InputError("it names no file");
      scans.push_back({path.parent_path() / boost::replace_all_copy(row.cells[file], "\\", "/"),
                       parse_time(boost::trim_copy(time) + zone, order)});
    } catch (const InputError& error) {
      throw InputError("{}: line {}: {}", path.string(), row.line, error.what());
    }
  }
  if (scans.empty()) throw InputError("{}: it lists no scan. It needs the columns 'file' and 'time'.", path.string());
  return scans;
}

}  // namespace stillpoint
