#include "stillpoint/io/column_file.hpp"

#include <algorithm>

#include <blosc.h>

#include "input_file.hpp"
#include "output_file.hpp"

namespace stillpoint {
namespace {

constexpr std::string_view kSignature = "SPCOLS01";
constexpr std::size_t kRowsPerBlock = 1 << 20;

struct Heading {
  std::array<char, 30> name;
  io::Type type;
  std::uint8_t missing_code;
};

std::span<char> bytes_of(const Column& column, std::size_t begin, std::size_t end) {
  return std::visit(
      [&](const auto& values) {
        return std::span(const_cast<char*>(reinterpret_cast<const char*>(values.data() + begin)),
                         (end - begin) * sizeof values[0]);
      },
      column.values);
}

}  // namespace

void write_columns(const Columns& columns, const std::filesystem::path& path) {
  io::OutputFile file = at_place(path.native(), [&] { return io::OutputFile(path); });
  file.append(kSignature);
  for (const Column& column : columns) {
    Heading heading{{}, io::type_of(column), column.missing_code};
    column.name.copy(heading.name.data(), heading.name.size() - 1);
    file.append({reinterpret_cast<const char*>(&heading), sizeof heading});
    file.append_rows(
        column.size(),
        [&](std::size_t begin, std::size_t end) {
          const std::span<const char> plain = bytes_of(column, begin, end);
          std::string packed(plain.size() + BLOSC_MAX_OVERHEAD, '\0');
          const int size = blosc_compress_ctx(1, BLOSC_SHUFFLE, io::size_of(heading.type), plain.size(), plain.data(),
                                              packed.data(), packed.size(), "zstd", 0, 1);
          if (size <= 0) throw std::runtime_error("Blosc could not compress " + column.name);
          return packed.substr(0, size);
        },
        kRowsPerBlock);
  }
  file.close();
}

Columns read_columns(const std::filesystem::path& path, std::size_t rows, std::span<const std::string_view> only) {
  return at_place(path.native(), [&] {
    const io::InputFile file(path);
    if (!file.bytes().starts_with(kSignature)) throw InputError("it is no file of columns that this version can read");
    Columns columns;
    for (std::size_t offset = kSignature.size(); offset < file.bytes().size();) {
      const auto take = [&](std::size_t size) { return file.slice(offset, 1, size, "a column"); };
      auto heading = io::load<Heading>(&take(sizeof(Heading)).front());
      heading.name.back() = '\0';
      if (heading.type > io::Type::i64) throw InputError("byte {}: the column's heading is damaged", offset);
      offset += sizeof heading;
      const std::string name = heading.name.data();
      const bool is_wanted = only.empty() || std::ranges::count(only, name) > 0;
      if (is_wanted) columns.set({name, io::make_values(heading.type, rows), {}, heading.missing_code});
      for (std::size_t begin = 0; begin < rows; begin += kRowsPerBlock) {
        std::size_t plain_size = 0, packed_size = 0, block_size = 0;
        blosc_cbuffer_sizes(&take(BLOSC_MIN_HEADER_LENGTH).front(), &plain_size, &packed_size, &block_size);
        const std::string_view packed = take(packed_size);
        if (!is_wanted) {
          offset += packed_size;
          continue;
        }
        const Column& column = *columns.find(name);
        const std::span<char> plain = bytes_of(column, begin, std::min(rows, begin + kRowsPerBlock));
        if (blosc_cbuffer_validate(packed.data(), packed.size(), &plain_size) != 0 || plain_size != plain.size() ||
            blosc_decompress_ctx(packed.data(), plain.data(), plain.size(), 1) != std::ssize(plain)) {
          throw InputError("byte {}: the column '{}' is damaged, or has not {} rows", offset, column.name, rows);
        }
        offset += packed_size;
      }
    }
    return columns;
  });
}

}  // namespace stillpoint
