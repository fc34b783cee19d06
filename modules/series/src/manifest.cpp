#include <algorithm>
#include <chrono>
#include <cmath>
#include <regex>
#include <span>

#include <boost/algorithm/string.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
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

/// A spreadsheet counts days from 1899-12-30, and a time of day is their fraction. Returns the text with such a number,
/// or one for the date and one for the time, spelt out. Five digits reach from 1927 to 2173, and are no other date.
std::string without_serial_date(const std::string& text) {
  static const std::regex kSerial(R"((\d{5}(?:[.,]\d+)?)(?:\s+(0(?:[.,]\d+)?|\d{1,2}:\d\d.*))?)");
  constexpr double kDaysTo1970 = 25569;
  const std::string start = text.substr(0, kLongestHeading);
  std::smatch found;
  if (!std::regex_match(start, found, kSerial)) return text;
  const auto days = [&](int part) { return parse_number(boost::replace_all_copy(found.str(part), ",", ".")); };
  const bool has_clock = found.str(2).find(':') != std::string::npos;
  const double date = found[2].matched ? std::floor(days(1)) + (has_clock ? 0 : days(2)) : days(1);
  const std::string time = iso_time((date - kDaysTo1970) * kSecondsPerDay);
  return time.substr(0, 10) + " " + (has_clock ? found.str(2) : time.substr(11, 8));
}

}  // namespace

double clock_time() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool is_in_future(double time, double now) { return time > std::max(now, clock_time()) + kSecondsPerDay; }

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
                       parse_time(without_serial_date(boost::trim_copy(time)) + zone, order)});
    } catch (const InputError& error) {
      throw InputError("{}: line {}: {}", path.string(), row.line, error.what());
    }
  }
  if (scans.empty()) throw InputError("{}: it lists no scan. It needs the columns 'file' and 'time'.", path.string());
  return scans;
}

}  // namespace stillpoint
