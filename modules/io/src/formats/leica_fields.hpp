#pragma once

#include "records/names.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {

/// What the columns of a PTS or PTX row mean: x y z, then intensity, colour and a normal as far as there is room.
inline std::vector<TextField> leica_fields(std::size_t width) {
  std::vector<TextField> fields;
  const auto add_three = [&](const auto& names) {
    for (const std::string_view name : names) fields.push_back({std::string(name)});
  };
  add_three(kAxisNames);
  if (width % 3 == 1) fields.push_back({"Intensity"});
  if (width % 3 != 2 && width >= 6) add_three(kColourNames);
  if (width % 3 != 2 && width >= 9) add_three(kNormalAttributes);
  while (fields.size() < width) fields.push_back({fmt::format("column{}", fields.size() + 1)});
  mark_axes(fields);
  return fields;
}

}  // namespace stillpoint::io
