#pragma once

#include <filesystem>
#include <string_view>

#include <boost/scope/unique_fd.hpp>

#include "records/scan_rows.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io {

/// A local file, mapped into memory. A compressed one is unpacked into a temporary file that has no name.
/// Errors name the place and the cause; at_place() adds the file.
class InputFile {
 public:
  /// Readers hand its records over in pieces of about `piece_rows`. With 0, they give one piece that has none.
  explicit InputFile(const std::filesystem::path& path, std::size_t piece_rows = kNoIndex);
  /// Throws InputError unless it is a local file that has content and can be read.
  static boost::scope::unique_fd open(const std::filesystem::path& path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  /// Where a library can open the content.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// That of the content, in lower case: ".xyz" also for "a.XYZ.gz".
  [[nodiscard]] const std::string& extension() const { return extension_; }
  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// The content without a byte order mark.
  [[nodiscard]] std::string_view text() const;
  /// The character that ends lines: a line feed, unless the file has only carriage returns.
  [[nodiscard]] char newline() const { return newline_; }

  /// The bytes of `count` items from `offset` on. Throws InputError if the file ends before `what` does.
  [[nodiscard]] std::string_view slice(std::size_t offset, std::size_t count, std::size_t item_size,
                                       std::string_view what) const;
  [[nodiscard]] std::size_t offset_of(std::string_view part) const { return part.data() - bytes_.data(); }

  [[nodiscard]] std::size_t piece_rows() const { return piece_rows_; }
  /// Cuts `count` rows into pieces, and calls fill(rows, its size) for each before it hands it over.
  void in_pieces(std::size_t count, const std::function<void(ScanRows&, std::size_t)>& fill,
                 const TakeRows& take) const;
  /// Decodes `count` binary records from `offset` on.
  void decode(const std::vector<Field>& fields, std::size_t offset, std::size_t count, std::size_t record_size,
              const TakeRows& take) const;
  /// Throws InputError if what follows the declared points is not padding but could be another record.
  void check_no_records_in(std::string_view rest, std::size_t record_size) const;

  /// Hands back the pages of a part that has been read, so that the file is never in memory beside the scan.
  void release(std::string_view part) const;

  /// Throws InputError for the line in which `part`, a view into the file, starts.
  template <class... Args>
  [[noreturn]] void fail_at(std::string_view part, fmt::format_string<Args...> cause, Args&&... args) const {
    throw InputError("line {}: {}", line_of(part), fmt::format(cause, std::forward<Args>(args)...));
  }
  [[nodiscard]] std::size_t line_of(std::string_view part) const;

 private:
  void map(int descriptor);

  std::filesystem::path path_;
  std::string extension_;
  boost::scope::unique_fd unpacked_;
  std::size_t piece_rows_;
  std::string_view bytes_;
  char newline_ = '\n';
};

/// Groups consecutive runs of rows, such as chunks, into pieces of about `piece_rows`. Each run has its `rows`.
template <class Run>
std::vector<std::span<Run>> pieces_of(std::span<Run> runs, std::size_t piece_rows) {
  if (piece_rows == 0 || runs.empty()) return {runs.first(0)};
  std::vector<std::span<Run>> pieces;
  while (!runs.empty()) {
    std::size_t taken = 1;
    for (std::size_t rows = runs[0].rows; taken < runs.size() && rows + runs[taken].rows <= piece_rows;)
      rows += runs[taken++].rows;
    pieces.push_back(runs.first(taken));
    runs = runs.subspan(taken);
  }
  return pieces;
}

}  // namespace stillpoint::io
