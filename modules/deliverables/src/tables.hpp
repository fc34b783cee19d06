#pragma once

#include <numeric>

#include "stillpoint/io/point_table.hpp"
#include "stillpoint/stage/stage.hpp"

// What the stages of this module share in reading and writing their tables.

namespace stillpoint {

/// Adds the column of value_of(item) for the items.
template <class Value = float, class Items, class ValueOf>
void add_column(Columns& table, const std::string& name, const Items& items, const ValueOf& value_of) {
  std::ranges::transform(items, table.add<Value>(name, std::size(items)).begin(),
                         [&](const auto& item) { return static_cast<Value>(std::invoke(value_of, item)); });
}

/// The same for text.
template <class Items, class TextOf>
void add_text(Columns& table, const std::string& name, const Items& items, const TextOf& text_of) {
  std::vector<Index> codes(std::size(items));
  std::iota(codes.begin(), codes.end(), 0);
  std::vector<std::string> words(codes.size());
  std::ranges::transform(items, words.begin(), text_of);
  table.set({name, std::move(codes), std::move(words)});
}

/// The columns PREFIXx, PREFIXy and PREFIXz.
template <class Value = float, class Items, class VectorOf>
void add_vector(Columns& table, const std::string& prefix, const Items& items, const VectorOf& vector_of) {
  for (int axis = 0; axis < 3; ++axis)
    add_column<Value>(table, prefix + "xyz"[axis], items,
                      [&](const auto& item) { return std::invoke(vector_of, item)[axis]; });
}

/// A table of points whose coordinates are in the files' units, and whose further lengths are in the data's.
PointTable read_points_for(const Frame& frame, const std::filesystem::path& path, std::vector<std::string> headings,
                           bool needs_heights = true);

/// For a table of which no point is near the reference: where each of them lies, and what may be wrong.
std::string why_off_the_scan(const Survey& survey, const Eigen::Vector3d& first_in_file, double nearest);

/// A finding of whichever stage made it before the verdict. Null if none did.
template <class Value>
const Value* finding_of(const Alignment& alignment, std::string_view name) {
  for (const StepRecord& step : alignment.steps) {
    for (const auto& [key, value] : step.findings.values) {
      if (key == name) return std::get_if<Value>(&value);
    }
  }
  return nullptr;
}

}  // namespace stillpoint
