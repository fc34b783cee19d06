#include "stillpoint/report/amounts.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include <fmt/chrono.h>

#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

struct Unit {
  const char* name;
  /// Of these in the SI unit.
  double factor;
};

Unit unit_of_volume(double cubic_metres) {
  if (cubic_metres >= 0.01 || cubic_metres == 0) return {"m³", 1};
  return cubic_metres >= 1e-4 ? Unit{"litres", 1e3} : Unit{"cm³", 1e6};
}

int decimals_for(double value, int digits) {
  if (!(value > 0) || std::isinf(value)) return 0;
  return std::clamp(digits - 1 - static_cast<int>(std::floor(std::log10(value))), 0, 6);
}

/// Three digits, or two below 1.
std::string with_unit(double value, const Unit& unit) {
  const double shown = std::abs(value) * unit.factor;
  return fmt::format("{:.{}f} {}", shown, decimals_for(shown, shown < 1 ? 2 : 3), unit.name);
}

/// To the uncertainty's first digit, or its second if the first is a 1 or a 2.
std::string with_uncertainty(const char* sign, double value, double uncertainty, const Unit& unit) {
  if (!(uncertainty > 0) || std::isinf(uncertainty)) return sign + with_unit(value, unit);
  const double size = std::abs(value) * unit.factor;
  const int decimals = std::max(decimals_for(uncertainty * unit.factor / 3, 1), std::min(decimals_for(size, 1), 3));
  return fmt::format("{}{:.{}f} ± {:.{}f} {}", sign, size, decimals, uncertainty * unit.factor, decimals, unit.name);
}

std::chrono::sys_seconds instant(double time) {
  return std::chrono::sys_seconds(std::chrono::seconds(std::llround(time)));
}

}  // namespace

std::string area_in_words(double square_metres) {
  return with_unit(square_metres, square_metres < 0.01 ? Unit{"cm²", 1e4} : Unit{"m²", 1});
}

std::string volume_in_words(double cubic_metres) {
  return with_unit(cubic_metres, unit_of_volume(std::abs(cubic_metres)));
}

std::string volume_in_words(double cubic_metres, double uncertainty) {
  return with_uncertainty(cubic_metres < 0 ? "-" : "+", cubic_metres, uncertainty,
                          unit_of_volume(std::fmax(std::abs(cubic_metres), uncertainty)));
}

std::string length_in_words(double metres, double uncertainty) {
  return with_uncertainty(metres < 0 ? "-" : "", metres, uncertainty,
                          std::abs(metres) < 1 ? Unit{"mm", 1e3} : Unit{"m", 1});
}

std::string share_in_words(double share) {
  const double percent = 100 * share;
  if (percent > 0 && percent < 0.1) return "under 0.1 %";
  if (percent > 99.9 && share < 1 - 1e-9) return "over 99.9 %";
  const bool is_near_an_end = (percent > 0 && percent < 9.95) || (percent > 99 && percent <= 99.9);
  return fmt::format("{:.{}f} %", percent, is_near_an_end ? 1 : 0);
}

std::string date_in_words(double time) {
  const std::string date = fmt::format("{:%d %B %Y}", instant(time));
  return date.substr(date.starts_with('0') ? 1 : 0);
}

std::string period_in_words(double from, double to) {
  const auto midnight = [](double time) { return std::chrono::floor<std::chrono::days>(instant(time)); };
  const auto days = static_cast<std::size_t>(std::abs((midnight(to) - midnight(from)).count()));
  const bool has_hours = midnight(from) != instant(from) || midnight(to) != instant(to);
  if (days < 2 && has_hours) {
    return fmt::format("From {}, {:%R} to {}, {:%R} (UTC)", date_in_words(from), instant(from), date_in_words(to),
                       instant(to));
  }
  if (days == 0) return "On " + date_in_words(from);
  return fmt::format("From {} to {} ({})", date_in_words(from), date_in_words(to), counted(days, "day"));
}

}  // namespace stillpoint
