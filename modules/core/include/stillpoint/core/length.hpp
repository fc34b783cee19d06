#pragma once

#include <string>
#include <string_view>

namespace stillpoint {

/// What turns a Length into a number in the data's unit.
struct Scale {
  double metres_per_unit = 1;
  /// The mean distance between neighbouring points, in the data's unit.
  double spacing = 1;
  /// On a sample of a scan, a radius must be this many times as long to hold as many points. A length in spacings grows
  /// by itself.
  double stretch = 1;
};

/// A length as a user states it: "0.5" in the data's unit, "2mm" in a named one, or "6 spacings".
class Length {
 public:
  /// In the data's unit.
  constexpr Length(double value = 0) : value_(value) {}
  static Length spacings(double count) { return {count, kSpacings}; }
  static Length millimetres(double count) { return {count, "mm"}; }
  /// Throws InputError.
  static Length parse(std::string_view text);

  [[nodiscard]] double in(const Scale& scale) const;
  /// The same length, with the data's unit spelt out if it was stated in that.
  [[nodiscard]] Length with_unit(double metres_per_unit) const {
    return unit_.empty() ? Length(value_ * metres_per_unit, "m") : *this;
  }
  /// The number as it was stated.
  [[nodiscard]] double value() const { return value_; }
  /// Text that parses to the same length.
  [[nodiscard]] std::string text() const;

 private:
  static constexpr std::string_view kSpacings = "spacings";
  Length(double value, std::string_view unit) : value_(value), unit_(unit) {}

  double value_;
  std::string_view unit_;  // Refers to a literal. Empty for the data's unit.
};

/// Metres in one mm, cm, m, km, in, ft or us-ft. Throws InputError for any other name.
double metres_in(std::string_view unit);
/// Whether `metres_in` knows it.
bool is_length_unit(std::string_view name);

/// The name that metres_in takes for this many metres, or the length itself if it has none.
std::string unit_name(double metres);

/// A length in metres for people to read: "3.2 mm", "1.41 m".
std::string readable_length(double metres);
/// The same with its sign: "+3.2 mm".
std::string signed_length(double metres);

}  // namespace stillpoint
