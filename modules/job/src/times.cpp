#include "stillpoint/job/times.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <regex>

#include <boost/algorithm/string.hpp>
#include <fmt/chrono.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

using enum DateOrder;

constexpr std::string_view kMonths = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";

/// One way to write a date. The three groups of its pattern are the fields, in that order.
struct Spelling {
  std::string pattern;
  DateOrder order;
  /// Mere digits may be a serial number, so it is no error if they are no date.
  bool is_surely_a_date = true;
};

const std::vector<Spelling>& spellings() {
  static const std::string month =
      fmt::format("({})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?(?![a-su-z])", kMonths);
  static const std::string short_year = R"((\d\d)[-./](\d\d)[-./](\d\d)(?![\d]|[-./]\d\d?(?!\d|:)))";
  static const std::string time_or_end = R"((?=(?:\d\d){0,3}(?!\d)))";
  // Not a serial number such as 000123, and not the stamp that find_first knows.
  static const std::string six_digits = R"((?!00)([0-3]\d)([0-3]\d)([0-3]\d)(?!\d|[-_t]\d{6}(?!\d)))";
  static const std::vector<Spelling> all{{R"((\d{4})[-_./](\d\d?)[-_./](\d\d?)(?!\d))", kYearFirst},
                                         {R"((\d\d?)[-_./](\d\d?)[-_./]((?:19|20)\d\d)(?!\d))", kDayFirst},
                                         {R"((\d\d?)[-_./](\d\d?)[-_./]((?:19|20)\d\d)(?!\d))", kMonthFirst},
                                         {R"((\d{4})[-_. ]?)" + month + R"([-_. ]?(\d\d?)(?!\d))", kYearFirst},
                                         {R"((\d\d?)[-_. ]*)" + month + R"([-_., ]*(\d{4})(?!\d))", kDayFirst},
                                         {month + R"([-_. ]*(\d\d?)[-_, ]+(\d{4})(?!\d))", kMonthFirst},
                                         {R"((\d{4})(\d\d)(\d\d))" + time_or_end, kYearFirst, false},
                                         {R"((\d\d)(\d\d)(\d{4}))" + time_or_end, kDayFirst, false},
                                         {R"((\d\d)(\d\d)(\d{4}))" + time_or_end, kMonthFirst, false},
                                         {R"((\d\d?)-)" + month + R"(-(\d\d)(?!\d))", kDayFirst},
                                         {six_digits, kYearFirst, false},
                                         {six_digits, kDayFirst, false},
                                         {six_digits, kMonthFirst, false},
                                         {short_year, kYearFirst},
                                         {short_year, kDayFirst},
                                         {short_year, kMonthFirst}};
  return all;
}

std::optional<double> midnight_of(const std::smatch& fields, const Spelling& spelling) {
  const DateOrder order = spelling.order;
  const auto number = [&](int group) {
    const std::string text = fields[group];
    return std::isdigit(text[0]) != 0 ? std::stoi(text) : static_cast<int>(kMonths.find(text) / 4 + 1);
  };
  const int year = number(order == kYearFirst ? 1 : 3);
  const int day = number(order == kYearFirst ? 3 : (order == kDayFirst ? 1 : 2));
  const auto date = std::chrono::year(year < 100 ? 2000 + year : year) / number(order == kMonthFirst ? 1 : 2) / day;
  // Elevation models are made from old maps and photographs too. But mere digits are more often a serial number.
  const std::chrono::year earliest(spelling.is_surely_a_date ? 1800 : 1980);
  if (!date.ok() || date.year() < earliest || date.year() > std::chrono::year(2099)) return std::nullopt;
  return kSecondsPerDay * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

/// Takes the time of day from the start of the text, if there is one. Returns the seconds from midnight UTC.
double take_time_of_day(std::string& text) {
  // The hour, minute, second and half of the day. An hour alone must be marked as one, or follow the date directly.
  static const std::regex kTime(
      R"(^[-t_ ,]*(?:at )?(\d\d|\d(?=[:.h]))[-:h._]?(\d\d)(?:[-:m._]?(\d\d(?:\.\d+)?))?(?!\d)[ _]?([ap]m)?)");
  static const std::regex kHour(
      R"(^(?:[-t_ ,]+(?:at )?(?=\d\d?(?:h|[ _]?[ap]m)(?![a-z]))|t?)(\d\d?)(?!\d)()()h?[ _]?([ap]m)?)");
  static const std::regex kZone(R"(^ ?(?:z|utc|gmt)?(?:([+-])(0?\d|1[0-4])(?::?(00|30|45))?(?!\d))?)");
  std::smatch fields;
  if (!std::regex_search(text, fields, kTime) && !std::regex_search(text, fields, kHour)) return 0;
  const auto number = [&](int group) { return fields[group].length() > 0 ? parse_number(fields[group].str()) : 0; };
  if (number(1) > (fields[4].matched ? 12 : 23) || number(2) > 59 || number(3) >= 61) return 0;
  const double hour = fields[4].matched ? std::fmod(number(1), 12) + (fields[4] == "pm" ? 12 : 0) : number(1);
  const double seconds = 3600 * hour + 60 * number(2) + number(3);
  // In a name, a dash after the time more often starts a counter or an end time than a zone.
  const bool is_iso = fields.str().find(':') != std::string::npos || (text.starts_with('t') && fields[3].matched);
  text = fields.suffix();
  if (text.starts_with('-') && !is_iso) return seconds;
  std::regex_search(text, fields, kZone);
  const double zone = (fields[1] == "-" ? -60 : 60) * (60 * number(2) + number(3));
  text = fields.suffix();
  return seconds - zone;
}

struct Found {
  double time;
  /// Of the text, around the date and the time.
  std::string before;
  std::string after;
};

std::optional<Found> find_first(std::string_view given, DateOrder order) {
  constexpr std::size_t kLongest = 300;
  if (given.size() > kLongest) throw InputError("a text with a time may have {} characters", kLongest);
  const std::string text = boost::to_lower_copy(std::string(given));
  // Scanners stamp their files YYMMDD_hhmmss.
  std::vector<Spelling> tried = spellings();
  tried.push_back({R"((\d\d)(\d\d)(\d\d)(?=[-_t]\d{6}(?!\d)))", order == kNotGiven ? kYearFirst : order, false});

  for (std::size_t start = 0; start < text.size(); ++start) {
    if (std::isalnum(static_cast<unsigned char>(text[start])) == 0 ||
        (start > 0 && std::isalnum(static_cast<unsigned char>(text[start - 1])) != 0 &&
         (std::isdigit(text[start]) != 0) == (std::isdigit(text[start - 1]) != 0)))
      continue;
    std::map<DateOrder, Found> readings;
    std::string impossible;
    for (const Spelling& spelling : tried) {
      static thread_local std::map<std::string, std::regex> compiled;
      std::smatch fields;
      const std::regex& pattern = compiled.try_emplace(spelling.pattern, spelling.pattern).first->second;
      if (!std::regex_search(text.begin() + static_cast<long>(start), text.end(), fields, pattern,
                             std::regex_constants::match_continuous))
        continue;
      const std::optional<double> midnight = midnight_of(fields, spelling);
      if (!midnight && spelling.is_surely_a_date) impossible = fields.str();
      std::string after = fields.suffix();
      if (midnight)
        readings.try_emplace(spelling.order, Found{*midnight + take_time_of_day(after), text.substr(0, start), after});
    }
    if (readings.contains(order)) return readings.at(order);
    for (const auto& [other_order, other] : readings) {
      if (other.time == readings.begin()->second.time) continue;
      throw InputError(
          "the date in '{}' is ambiguous: it could be {:.10} or {:.10}. Give --date-order dmy, mdy or ymd.", given,
          iso_time(readings.begin()->second.time), iso_time(other.time));
    }
    // An order that was given settles day against month. It does not forbid a year that plainly comes first.
    const bool swaps = !readings.empty() && order != kNotGiven && order != kYearFirst &&
                       !readings.contains(kYearFirst) && text.find_first_of("abcdfgjlmnopsuvy", start) > start + 6;
    if (swaps) throw InputError("the date in '{}' does not exist in the order that --date-order gives", given);
    if (!readings.empty()) return readings.begin()->second;
    if (!impossible.empty()) throw InputError("'{}' has no date that exists: {}", given, impossible);
  }
  return std::nullopt;
}

}  // namespace

std::optional<double> find_time(std::string_view text, DateOrder order) {
  const std::optional<Found> found = find_first(text, order);
  if (!found) return std::nullopt;
  if (const std::optional<Found> second = find_first(found->after, order); second && second->time != found->time) {
    throw InputError("'{}' has two dates. Give the time with --time or --manifest.", text);
  }
  return found->time;
}

double parse_time(std::string_view text, DateOrder order) {
  const std::optional<Found> found = find_first(text, order);
  if (found && boost::trim_copy(found->before + found->after).empty()) return found->time;
  throw InputError("'{}' is not a time, such as 2024-04-03, 2024-04-03 14:30 or 2024-04-03T14:30:00+02:00", text);
}

double parse_duration(std::string_view text) {
  const std::size_t end = text.find_last_of("0123456789.") + 1;
  std::string unit = boost::to_lower_copy(boost::trim_copy(std::string(text.substr(end))));
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  const std::map<std::string, double> seconds{{"s", 1},           {"sec", 1},       {"second", 1},     {"min", 60},
                                              {"minute", 60},     {"h", 3600},      {"hr", 3600},      {"hour", 3600},
                                              {"d", 86400},       {"day", 86400},   {"epoch", 86400},  {"week", 604800},
                                              {"month", 2629800}, {"yr", 31557600}, {"year", 31557600}};
  const double count = end == 0 ? 1 : parse_number(text.substr(0, end));
  if (!seconds.contains(unit) || !(count > 0))
    throw InputError("'{}' is not a duration, such as 90 min, 6 h or 2 days", text);
  return count * seconds.at(unit);
}

bool has_later_date(std::string_view first, std::string_view second) {
  // Most names have no date, and need not wait for the patterns to be compiled.
  const auto digits = [](std::string_view text) { return std::ranges::count_if(text, boost::is_digit()); };
  if (std::min(digits(first), digits(second)) < 3) return false;
  bool is_later = false;
  for (const DateOrder order : {kNotGiven, kDayFirst, kMonthFirst, kYearFirst}) {
    try {
      const std::optional<double> other = find_time(second, order);
      is_later = other && find_time(first, order) > other;
      if (!is_later || order == kNotGiven) break;
    } catch (const InputError&) {
      continue;  // They cannot both be read in this order.
    }
  }
  return is_later;
}

std::string iso_time(double time) {
  return fmt::format("{:%FT%TZ}", std::chrono::sys_seconds(std::chrono::seconds(std::llround(time))));
}

std::optional<double> days_between(std::string_view first, std::string_view second) {
  try {
    const std::optional<double> start = find_time(first);
    const std::optional<double> end = find_time(second);
    return start && end ? std::optional((*end - *start) / kSecondsPerDay) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace stillpoint
