#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "stillpoint/core/column_keys.hpp"

namespace stillpoint {

/// The codes of the `status` column. They are stored in result files, so they never change.
enum Status : std::uint8_t {
  kUnchanged = 0,
  kChanged = 1,
  /// The current scan does not cover the point.
  kUnobserved = 2,
  /// Too few points, or only a line of them, to define a surface.
  kSparse = 3,
  /// A filter removed the point, or the user excluded it.
  kMasked = 4,
  /// The point lies on a plant, and not on hard surface.
  kVegetation = 5,
};

inline constexpr std::array<const char*, 6> kStatusWords{"unchanged", "changed", "unobserved",
                                                         "sparse",    "masked",  "vegetation"};

inline bool is_measured(std::uint8_t status) { return status == kUnchanged || status == kChanged; }

/// The column `status`, with its words.
Column status_column(Column::Values codes);

/// The same from the column of a file, which may hold the words, or the codes in any type.
std::vector<std::uint8_t> status_codes(const Column& column);

/// Adds that column, with `unchanged` everywhere.
std::span<std::uint8_t> add_status(Columns& columns, std::size_t size);

}  // namespace stillpoint
