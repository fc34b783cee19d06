#include <algorithm>
#include <cmath>

#include "stillpoint/io/write.hpp"

namespace stillpoint {
namespace {

/// The rows with the lowest and the highest value, and the first that is no whole number, no float or unknown.
template <class Value>
std::array<Index, 5> telling_rows(Index size, const Value& value) {
  std::array<Index, 5> rows{};
  auto& [lowest, highest, fraction, precise, unknown] = rows;
  auto low = value(0);
  auto high = low;
  for (Index i = 1; i < size; ++i) {
    const auto number = value(i);
    if (number < low || std::isnan(low)) low = number, lowest = i;
    if (number > high || std::isnan(high)) high = number, highest = i;
    if constexpr (sizeof number > 2) {
      const auto wide = static_cast<double>(number);
      if (std::isnan(wide)) unknown = i;
      if (fraction == 0 && std::abs(wide - std::trunc(wide)) > 0) fraction = i;
      if (precise == 0 && std::abs(wide - static_cast<float>(wide)) > 0) precise = i;
    }
  }
  return rows;
}

}  // namespace

Eigen::AlignedBox3d bounds_of_measured(const Scan& scan) {
  struct Bounds : Eigen::AlignedBox3d {
    void operator+=(const Bounds& other) { extend(other); }
  };
  const auto extend = [&](Bounds& bounds, std::size_t i) {
    if (scan.is_deleted.empty() || scan.is_deleted[i] == 0) bounds.extend(scan.points[i]);
  };
  return parallel_sum(scan.points.size(), Bounds{}, extend, 1 << 16);
}

Scan extremes_of(const Scan& scan) {
  const auto size = static_cast<Index>(scan.points.size());
  std::vector<std::vector<Index>> rows(size == 0 ? 0 : 3 + scan.attributes.size());
  const auto find = [&](std::size_t k) {
    if (k >= 3 && scan.attributes.begin()[static_cast<int>(k) - 3].is_all_zero()) return;  // As half of LAS's are.
    const auto of_values = [&](const auto& values) { return telling_rows(size, [&](Index i) { return values[i]; }); };
    const auto found = k < 3 ? telling_rows(
                                   size, [&](Index i) { return scan.points[i][static_cast<int>(k)]; })
                             : std::visit(of_values, scan.attributes.begin()[static_cast<int>(k) - 3].values);
    rows[k].assign(found.begin(), found.end());
  };
  parallel_for(rows.size(), find, 1);
  if (!scan.is_deleted.empty()) {
    // Deleted points may lie anywhere, so the ends of the others count too.
    const std::vector<Index> measured = indices_where(size, [&](Index i) { return scan.is_deleted[i] == 0; });
    for (int axis = 0; axis < 3 && !measured.empty(); ++axis) {
      const auto [lowest, highest] = std::ranges::minmax(measured, {}, [&](Index i) { return scan.points[i][axis]; });
      rows.push_back({lowest, highest});
    }
  }
  std::vector<Index> all = concatenated(std::move(rows));
  std::ranges::sort(all);
  all.erase(std::ranges::unique(all).begin(), all.end());
  Scan extremes = scan.select(all);
  for (const Column& column : scan.attributes) {
    // The names of points would add up to a second copy of the column.
    constexpr std::size_t kFewWords = 1000;
    if (column.words.size() > std::max<std::size_t>(kFewWords, size / 2))
      extremes.attributes.set({column.name, std::vector<Index>(all.size(), 0), {column.words.front()}});
  }
  return extremes;
}

}  // namespace stillpoint
