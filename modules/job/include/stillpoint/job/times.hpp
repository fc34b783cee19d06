#pragma once

#include <optional>
#include <string>
#include <string_view>

// Times are seconds since 1970 UTC. One without a zone is taken to be UTC. Everything here throws InputError.

namespace stillpoint {

inline constexpr double kSecondsPerDay = 86400;

/// How to read 03/04/2024. Without an order, a date that can be read in two ways is an error.
enum class DateOrder { kNotGiven, kDayFirst, kMonthFirst, kYearFirst };

/// The date, and the time after it, that stand somewhere in a text such as a file's name.
std::optional<double> find_time(std::string_view text, DateOrder order = {});
/// The same where the text must be nothing else.
double parse_time(std::string_view text, DateOrder order = {});
/// "90 min", "6h", "2 days", in seconds.
double parse_duration(std::string_view text);

/// "2024-04-03T12:00:00Z"
std::string iso_time(double time);

/// Whether the first text has a later date than the second, however they can be read. It does not throw.
bool has_later_date(std::string_view first, std::string_view second);
/// From the date in one text to that in the other. Nothing unless each has one that can be read in one way only.
std::optional<double> days_between(std::string_view first, std::string_view second);

}  // namespace stillpoint
