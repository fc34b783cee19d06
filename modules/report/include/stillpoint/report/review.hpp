#pragma once

#include <map>
#include <optional>
#include <string>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// What a person who has looked at a result wants its report to say and show. It never changes the result.
struct Review {
  /// By the region's number: why it does not count, which may be empty, and what it is called.
  std::map<Index, std::string> struck;
  std::map<Index, std::string> names;

  /// Empty for what the run recorded.
  std::string title;
  std::string author;
  /// Of the earlier and the later scan, in seconds since 1970.
  std::optional<double> from;
  std::optional<double> to;
  /// The bytes of a PNG or JPEG file, or empty.
  std::string logo;

  /// From where the main map is seen, as `direction_named` takes it. Empty for what suits.
  std::string view;
  /// The end of the colour scale, in the data's unit.
  std::optional<double> range;

  [[nodiscard]] bool is_struck(Index region) const { return struck.contains(region); }
  /// "Region 3", or "North scar (region 3)".
  [[nodiscard]] std::string name_of(Index region) const {
    const auto name = names.find(region);
    const std::string number = std::to_string(region);
    return name == names.end() ? "Region " + number : name->second + " (region " + number + ")";
  }
};

}  // namespace stillpoint
