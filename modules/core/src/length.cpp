#include "stillpoint/core/length.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <boost/algorithm/string.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

struct Unit {
  std::string_view name;
  double metres;
  /// Other ways to write it, between blanks.
  std::string_view spellings = "";
};

constexpr std::array<Unit, 7> kUnits{{{"mm", 1e-3, "millimetre millimetres millimeter millimeters"},
                                      {"cm", 1e-2, "centimetre centimetres centimeter centimeters"},
                                      {"m", 1, "metre metres meter meters"},
                                      {"km", 1e3},
                                      {"in", 0.0254, "inch inches"},
                                      {"ft", 0.3048, "foot feet"},
                                      {"us-ft", 1200.0 / 3937, "usft ftus"}}};

auto look_up(std::string_view name) {
  return std::ranges::find_if(kUnits, [&](const Unit& known) {
    const auto is_name = [&](std::string_view spelling) { return boost::iequals(spelling, name); };
    return is_name(known.name) || std::ranges::any_of(split_list(known.spellings), is_name);
  });
}

const Unit& find_unit(std::string_view name) {
  const auto unit = look_up(name);
  if (unit != kUnits.end()) return *unit;
  std::vector<std::string> names;
  names.reserve(kUnits.size());
  for (const Unit& known : kUnits) names.emplace_back(known.name);
  throw InputError("'{}' is not a unit of length. {}", name, suggest(name, names));
}

}  // namespace

Length Length::parse(std::string_view text) {
  const std::size_t number_end = text.find_last_of("0123456789.") + 1;
  if (number_end == 0) throw InputError("'{}' is not a length, such as 0.02, 20mm or 4 spacings", text);
  const double value = parse_number(text.substr(0, number_end));
  const std::string unit = boost::to_lower_copy(boost::trim_copy(std::string(text.substr(number_end))));
  if (unit.empty()) return value;
  if (unit == "spacing" || unit == kSpacings) return spacings(value);
  return {value, find_unit(unit).name};
}

double Length::in(const Scale& scale) const {
  if (unit_ == kSpacings) return value_ * scale.spacing;
  return scale.stretch * value_ * (unit_.empty() ? 1 : metres_in(unit_) / scale.metres_per_unit);
}

std::string Length::text() const { return fmt::format("{}{}{}", value_, unit_.empty() ? "" : " ", unit_); }

double metres_in(std::string_view unit) { return find_unit(unit).metres; }

bool is_length_unit(std::string_view name) { return look_up(name) != kUnits.end(); }

std::string unit_name(double metres) {
  const auto unit =
      std::ranges::find_if(kUnits, [&](const Unit& known) { return std::abs(known.metres / metres - 1) < 1e-9; });
  return unit == kUnits.end() ? fmt::format("{} m", metres) : std::string(unit->name);
}

std::string readable_length(double metres) {
  const double size = std::abs(metres);
  if (size >= 0.9995) return fmt::format("{:.2f} m", metres);
  return fmt::format("{:.{}f} mm", metres * 1e3, size < 1e-3 ? 2 : (size < 0.1 ? 1 : 0));
}

std::string signed_length(double metres) { return (metres > 0 ? "+" : "") + readable_length(metres); }

}  // namespace stillpoint
