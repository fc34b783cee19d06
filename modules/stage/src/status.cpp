#include "stillpoint/stage/status.hpp"

#include <algorithm>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {

Column status_column(Column::Values codes) {
  return {keys::kStatus, std::move(codes), {kStatusWords.begin(), kStatusWords.end()}, kMasked};
}

std::vector<std::uint8_t> status_codes(const Column& column) {
  std::vector<std::uint8_t> codes(column.size());
  parallel_for(codes.size(), [&](std::size_t i) {
    double code = column.number(i);
    if (code >= 0 && code < static_cast<double>(column.words.size())) {
      code = std::ranges::find(kStatusWords, column.words[static_cast<std::size_t>(code)]) - kStatusWords.begin();
    }
    codes[i] = static_cast<std::uint8_t>(code >= 0 && code < kStatusWords.size() ? code : double{kMasked});
  });
  return codes;
}

std::span<std::uint8_t> add_status(Columns& columns, std::size_t size) {
  columns.set(status_column(std::vector<std::uint8_t>(size, kUnchanged)));
  return columns.edit(keys::kStatus);
}

}  // namespace stillpoint
