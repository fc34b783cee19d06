#include "stillpoint/io/table.hpp"

#include <algorithm>

#include "input_file.hpp"
#include "text/cells.hpp"

namespace stillpoint {

std::vector<TextRow> read_text_rows(const std::filesystem::path& path) {
  return io::naming_file(path, [&] {
    const io::InputFile file(path);
    constexpr std::size_t kLargest = 16 << 20;
    if (file.bytes().size() > kLargest) throw InputError("a table may have {} MiB", kLargest >> 20);
    std::vector<std::string_view> lines;
    for (std::string_view text = file.text(); !text.empty();) lines.push_back(io::take_line(text, file.newline()));
    const auto last = std::find_if(lines.rbegin(), lines.rend(), io::is_row);
    char separator = ' ';
    for (const char candidate : {',', '|', ';', '\t'}) {
      if (last != lines.rend() && io::split_cells(*last, candidate).size() > 1) separator = candidate;
    }
    std::vector<TextRow> rows;
    for (std::size_t k = 0; k < lines.size(); ++k) {
      if (!io::is_row(lines[k])) continue;
      std::ranges::transform(io::split_cells(lines[k], separator), std::back_inserter(rows.emplace_back(k + 1).cells),
                             io::cell_text);
    }
    return rows;
  });
}

}  // namespace stillpoint
