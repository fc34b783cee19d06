#pragma once

#include <algorithm>

#include "records/names.hpp"
#include "records/scan_rows.hpp"

namespace stillpoint::io {

/// What the scan's colours are at their brightest: 1, 255 or 65535. Files do not say, so their values do.
/// Empty unless it has all three, and they are colours.
inline std::optional<double> white_of(const Columns& columns) {
  double brightest = 0;
  bool are_whole = true;
  for (const std::string_view name : kColourNames) {
    const Column* column = columns.find(name);
    if (column == nullptr || !column->words.empty()) return std::nullopt;
    const auto measure = [&](const auto& values) {
      for (const auto value : values)
        brightest = value >= 0 ? std::max(brightest, static_cast<double>(value)) : HUGE_VAL;
    };
    std::visit(measure, column->values);
    are_whole = are_whole && (is_integer(type_of(*column)) || can_hold({.type = Type::u16}, *column));
  }
  if (brightest > 65535) return std::nullopt;
  return brightest > 255 ? 65535 : (brightest > 1 || are_whole ? 255 : 1);
}

/// Lengthens the record by a byte for the colour.
inline void append_colour_byte(RecordEncoder& encoder, const Column& column, double white) {
  encoder.append(column, Type::u8);
  Field& field = encoder.attributes.back();
  // Of 16 bits it is the upper 8, whether a byte was once multiplied by 256 or by 257.
  field.scale = white == 65535 ? 256 : white / 255;
  field.shift = white == 65535 ? 127.5 : 0;
}

}  // namespace stillpoint::io
