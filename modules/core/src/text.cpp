#include "stillpoint/core/text.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include <boost/algorithm/string.hpp>
#include <fmt/ranges.h>

#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = std::exchange(row[j], std::min({replaced, row[j] + 1, row[j - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

double parse_number(std::string_view text) {
  const std::string digits = boost::trim_copy(std::string(text));
  const char* const end = digits.data() + digits.size();
  double value = 0;
  const auto [stop, error] = std::from_chars(digits.data() + (digits.starts_with('+') ? 1 : 0), end, value);
  if (error != std::errc() || stop != end || !std::isfinite(value)) {
    throw InputError("'{}' is not a number{}", digits, stop != end && *stop == ',' ? " (write a decimal point)" : "");
  }
  return value;
}

std::vector<std::string> split_list(std::string_view text) {
  std::vector<std::string> items;
  boost::split(items, text, boost::is_any_of(",; \t[]"));
  std::erase(items, "");
  return items;
}

std::string suggest(std::string_view unknown, std::span<const std::string> known) {
  if (known.empty()) return "There are none.";
  const std::string typed = boost::to_lower_copy(std::string(unknown));
  const auto distance = [&](const std::string& name) {
    const bool part = typed.size() >= 3 && name.find(typed) != std::string::npos;
    return std::min(edit_distance(typed, name), part ? 2 : name.size());
  };
  const std::string& nearest = *std::ranges::min_element(known, {}, distance);
  const bool near = distance(nearest) <= std::max<std::size_t>(2, nearest.size() / 3);
  return fmt::format("{}Known: {}.", near ? fmt::format("Did you mean '{}'? ", nearest) : "", fmt::join(known, ", "));
}

std::string readable_number(double number) {
  if (number == 0 || !std::isfinite(number)) return fmt::to_string(number);
  return fmt::format("{:.{}f}", number,
                     std::clamp(2 - static_cast<int>(std::floor(std::log10(std::abs(number)))), 0, 12));
}

std::string readable_place(double x, double y, double z, int decimals) {
  std::array place{x, y, z};
  std::ranges::replace_if(
      place, [&](double value) { return std::abs(value) < 0.5 * std::pow(10, -decimals); }, 0);  // Not -0.00
  return fmt::format("{:.{}f}", fmt::join(place, ", "), decimals);
}

std::string counted(std::size_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (auto place = std::ssize(digits) - 3; count >= 10000 && place > 0; place -= 3) digits.insert(place, " ");
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

}  // namespace stillpoint
