#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "formats/formats.hpp"
#include "records/names.hpp"
#include "text/cells.hpp"

namespace stillpoint::io {
namespace {

/// The most characters in the shortest form of any number.
constexpr std::size_t kLongestNumber = 24;

/// A name or a word as a cell: on one line, quoted if need be, and no formula to a spreadsheet.
std::string text_cell(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  text = std::string(trim(text));
  if (text.find_first_of(kFormulaStarts) == 0) text.insert(0, 1, '\'');
  if (text.find_first_of(",;\"") == std::string::npos && !is_comment(text)) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

template <class T>
char* put_number(char* out, T number) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(number)) return out;
    // The very shortest form would turn an easting of 500000 into 5e+05.
    const bool is_plain = std::abs(number) >= 1e-4 && std::abs(number) < 1e15;
    if (is_plain) return std::to_chars(out, out + kLongestNumber, number, std::chars_format::fixed).ptr;
  }
  return std::to_chars(out, out + kLongestNumber, number).ptr;
}

class CsvTable {
 public:
  /// Without `points`, there are no coordinate columns.
  CsvTable(const Columns& columns, const std::vector<Eigen::Vector3d>* points) : points_(points) {
    if (points != nullptr) names_.assign(kAxisNames.begin(), kAxisNames.end());
    for (const Column& column : columns) {
      claim_name(text_cell(column.name), names_);
      Source& source = sources_.emplace_back(&column);
      std::ranges::transform(column.words, std::back_inserter(source.words), text_cell);
      std::size_t longest = kLongestNumber;
      for (const std::string& word : source.words) longest = std::max(longest, word.size());
      longest_row_ += longest + 1;
    }
  }

  void write_headings(OutputFile& file) const { file.append(fmt::format("{}\n", fmt::join(names_, ","))); }
  void write_rows(std::size_t rows, OutputFile& file) const {
    file.append_rows(rows, std::bind_front(&CsvTable::encode, this));
  }

 private:
  struct Source {
    const Column* column;
    std::vector<std::string> words;

    char* put(char* out, std::size_t row) const {
      if (!words.empty()) {
        const double code = column->number(row);
        if (code >= 0 && code < static_cast<double>(words.size())) {
          return std::ranges::copy(words[static_cast<std::size_t>(code)], out).out;
        }
      }
      if (column->no_data && column->number(row) == *column->no_data) return out;
      return std::visit([&](const auto& values) { return put_number(out, values[row]); }, column->values);
    }
  };

  [[nodiscard]] std::string encode(std::size_t begin, std::size_t end) const {
    std::string text;
    std::vector<char> line(longest_row_);
    for (std::size_t row = begin; row < end; ++row) {
      char* out = line.data();
      for (int axis = 0; points_ != nullptr && axis < 3; ++axis) {
        out = put_number(out, (*points_)[row][axis]);
        *out++ = ',';
      }
      for (const Source& source : sources_) {
        out = source.put(out, row);
        *out++ = ',';
      }
      out[-1] = '\n';
      if (row == begin) text.reserve((out - line.data()) * (end - begin) / 4 * 5);
      text.append(line.data(), out);
    }
    return text;
  }

  const std::vector<Eigen::Vector3d>* points_;
  std::vector<std::string> names_;
  std::vector<Source> sources_;
  std::size_t longest_row_ = 3 * (kLongestNumber + 1);
};

}  // namespace

void write_scan_csv(const ScanInPieces& scan, OutputFile& file) {
  CsvTable(scan.extremes.attributes, &scan.extremes.points).write_headings(file);
  scan.for_each(
      [&](const Scan& piece) { CsvTable(piece.attributes, &piece.points).write_rows(piece.points.size(), file); });
}

void write_table_csv(const Columns& table, OutputFile& file) {
  const CsvTable csv(table, nullptr);
  csv.write_headings(file);
  csv.write_rows(table.rows(), file);
}

}  // namespace stillpoint::io
