#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "stillpoint/io/read.hpp"

namespace stillpoint::io {

inline constexpr std::array<std::string_view, 3> kAxisNames = {"x", "y", "z"};
inline constexpr std::array<std::string_view, 3> kColourNames = {"Red", "Green", "Blue"};

std::string lower_case(std::string_view text);
/// In lower case and without spaces or punctuation, so that "GPS time" equals "gps_time".
std::string name_key(std::string_view name);
/// Whether the word is one of those in a list separated by spaces.
bool is_among(std::string_view word, std::string_view list);

/// What well-known text calls the unit of that many metres.
const char* wkt_unit_name(double metres);

/// PDAL's spelling of a well-known attribute; any other name as it is.
std::string standard_name(std::string_view name);
/// The name, numbered if need be to differ from those taken, to which it is added.
std::string claim_name(const std::string& name, std::vector<std::string>& taken);

}  // namespace stillpoint::io
