#include "stillpoint/io/write.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "formats/formats.hpp"
#include "records/names.hpp"

namespace stillpoint {
namespace {

struct Writer {
  std::string_view format;
  void (*write)(const ScanInPieces&, io::OutputFile&);
};

constexpr Writer kWriters[] = {{"laz", io::write_laz},
                               {"las", io::write_las},
                               {"ply", io::write_ply},
                               {"pcd", io::write_pcd},
                               {"csv", io::write_scan_csv}};

void check_lengths(const Columns& columns, std::size_t rows) {
  for (const Column& column : columns) {
    if (column.size() == rows) continue;
    throw std::invalid_argument(fmt::format("the column '{}' has {} rows, not {}", column.name, column.size(), rows));
  }
}

template <class Content>
void write_file(const Content& content, const std::filesystem::path& path,
                void (*write)(const Content&, io::OutputFile&)) {
  at_place(path.native(), [&] {
    io::OutputFile file(path);
    write(content, file);
    file.close();
  });
}

}  // namespace

std::vector<std::string> writable_formats() {
  std::vector<std::string> formats;
  for (const Writer& writer : kWriters) formats.emplace_back(writer.format);
  return formats;
}

void write_scan(const Scan& scan, const std::filesystem::path& path) {
  check_lengths(scan.attributes, scan.points.size());
  write_scan({scan, scan.points.size(), [&](const auto& take) { take(scan); }}, path);
}

void write_scan(const ScanInPieces& scan, const std::filesystem::path& path) {
  const auto* writer = std::ranges::find(kWriters, io::name_key(path.extension().string()), &Writer::format);
  if (writer == std::end(kWriters)) {
    throw InputError("{}: the extension must be one of {}", path.string(), fmt::join(writable_formats(), ", "));
  }
  write_file(scan, path, writer->write);
}

void check_extent(const Scan& scan, std::string_view format) {
  if (io::is_among(format, "las laz")) io::check_las_extent(scan);
}

void write_csv(const Columns& table, const std::filesystem::path& path) {
  check_lengths(table, table.rows());
  write_file(table, path, io::write_table_csv);
}

void write_text(const std::filesystem::path& path, std::string_view text) {
  write_file<std::string_view>(text, path, [](const std::string_view& all, io::OutputFile& file) { file.append(all); });
}

}  // namespace stillpoint
