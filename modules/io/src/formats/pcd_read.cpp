#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

#include <lzf.h>

#include "formats/formats.hpp"
#include "formats/pcd.hpp"
#include "records/names.hpp"
#include "stillpoint/core/parallel.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

/// One of the FIELDS.
struct Entry {
  std::string name;
  Type type = Type::f32;
  std::size_t count = 1;

  [[nodiscard]] bool is_padding() const { return name == "_"; }
  [[nodiscard]] bool is_packed_colour() const { return is_among(name, "rgb rgba") && size_of(type) == 4 && count == 1; }
  [[nodiscard]] std::size_t size() const { return size_of(type) * count; }
  [[nodiscard]] std::string name_of(std::size_t i) const { return count == 1 ? name : fmt::format("{}_{}", name, i); }
};

struct PcdHeader {
  std::vector<Entry> entries;
  std::size_t points = 0;
  Eigen::Vector3d viewpoint = Eigen::Vector3d::Zero();
  Eigen::Vector3d origin = Eigen::Vector3d::Zero();
  std::string_view crs;
  std::string_view encoding;
  std::string_view body;
};

/// The words after each keyword.
using HeaderLines = std::map<std::string, Cells, std::less<>>;

HeaderLines take_header_lines(const InputFile& file, std::string_view& text) {
  HeaderLines lines;
  while (!lines.contains("data")) {
    const std::string_view line = take_row(file, text);
    if (line.data() + line.size() == text.data() && text.empty())
      file.fail_at(line, "the file is cut off within the header");
    const Cells words = split_cells(line);
    const std::string keyword = lower_case(words.front());
    if (words.size() < 2 ||
        !is_among(keyword, "version fields columns size type count width height viewpoint points data")) {
      file.fail_at(line, "this is no valid line of a PCD header");
    }
    lines[keyword == "columns" ? "fields" : keyword].assign(words.begin() + 1, words.end());
  }
  return lines;
}

std::vector<Entry> read_entries(const InputFile& file, const HeaderLines& lines) {
  if (!lines.contains("fields")) throw InputError("the header has no FIELDS line");
  const Cells& names = lines.at("fields");
  const auto word = [&](const char* keyword, std::size_t i, std::string_view otherwise) {
    if (!lines.contains(keyword)) return otherwise;
    const Cells& words = lines.at(keyword);
    if (words.size() != names.size())
      file.fail_at(words.front(), "{} entries for {} fields", words.size(), names.size());
    return words[i];
  };
  std::vector<Entry> entries;
  std::size_t values = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string_view letter = word("type", i, "F");
    const std::size_t size = count_in(file, word("size", i, "4"), "a SIZE");
    std::size_t type = 0;
    while (kTypeLetters.substr(type, 1) != letter || size_of(static_cast<Type>(type)) != size) {
      if (++type == kTypeLetters.size())
        file.fail_at(names[i], "the field '{}' has the unknown type {}{}", names[i], letter, size);
    }
    const std::size_t count = count_in(file, word("count", i, "1"), "a COUNT");
    if (count > kMostValuesPerPoint - values)
      file.fail_at(names[i], "a point has more than {} values", kMostValuesPerPoint);
    values += count;
    entries.push_back({std::string(names[i]), static_cast<Type>(type), count});
  }
  return entries;
}

void read_comments(const InputFile& file, std::string_view text, PcdHeader& header) {
  while (!text.empty()) {
    const std::string_view line = take_line(text, '\n');
    if (line.starts_with(kCrsComment)) header.crs = trim(line.substr(kCrsComment.size()));
    for (const auto& [comment, place] :
         {std::pair(kOriginComment, &header.origin), {kScannerComment, &header.viewpoint}}) {
      if (!line.starts_with(comment)) continue;
      const Cells numbers = split_cells(line.substr(comment.size()));
      if (numbers.size() != 3) file.fail_at(line, "it has {} numbers where 3 are expected", numbers.size());
      for (int axis = 0; axis < 3; ++axis) (*place)[axis] = number_in(file, numbers[axis], "a coordinate");
    }
  }
}

PcdHeader read_pcd_header(const InputFile& file) {
  PcdHeader header{.body = file.text()};
  const HeaderLines lines = take_header_lines(file, header.body);
  header.entries = read_entries(file, lines);
  header.encoding = lines.at("data").front();

  const auto count = [&](const char* keyword, std::size_t otherwise) {
    return lines.contains(keyword) ? count_in(file, lines.at(keyword).front(), keyword) : otherwise;
  };
  if (!lines.contains("width") && !lines.contains("points"))
    throw InputError("the header has neither POINTS nor WIDTH");
  const std::size_t grid = count("width", 0) * count("height", 1);
  header.points = count("points", grid);
  if (grid != 0 && grid != header.points) {
    file.fail_at(lines.at("points").front(), "POINTS is {}, but WIDTH times HEIGHT is {}", header.points, grid);
  }
  if (lines.contains("viewpoint")) {
    const Cells& pose = lines.at("viewpoint");
    if (pose.size() != 7) file.fail_at(pose.front(), "VIEWPOINT has {} values where 7 are expected", pose.size());
    for (int axis = 0; axis < 3; ++axis) header.viewpoint[axis] = number_in(file, pose[axis], "VIEWPOINT");
  }
  read_comments(file, file.text().substr(0, header.body.data() - file.text().data()), header);
  return header;
}

/// Appends the entry's values as fields from `offset` on. A packed colour is read as its bits.
void append_fields(const Entry& entry, std::size_t offset, std::vector<Field>& fields) {
  for (std::size_t i = 0; i < entry.count && !entry.is_padding(); ++i) {
    fields.push_back(
        {entry.name_of(i), entry.is_packed_colour() ? Type::u32 : entry.type, offset + i * size_of(entry.type)});
  }
}

void read_pcd_ascii(const InputFile& file, const PcdHeader& header, const TakeRows& take) {
  std::string_view text = header.body;
  const std::string_view part = take_rows(file, text, header.points, "points");
  check_no_rows_in(file, text, header.points);

  std::vector<TextField> fields;
  for (const Entry& entry : header.entries) {
    const auto kind = entry.is_padding() ? TextField::Kind::ignored : TextField::Kind::number;
    for (std::size_t i = 0; i < entry.count; ++i) {
      fields.push_back({entry.name_of(i), kind, entry.is_packed_colour() ? Type::f64 : entry.type});
    }
  }
  // PCL leaves padding out of text, and other programs do not.
  std::string_view first = part;
  if (split_cells(take_row(file, first)).size() < fields.size()) {
    std::erase_if(fields, [](const TextField& field) { return field.kind == TextField::Kind::ignored; });
  }
  mark_axes(fields);
  parse_rows(file, {part}, {}, fields, take);
}

void read_pcd_binary(const InputFile& file, const PcdHeader& header, const TakeRows& take) {
  std::vector<Field> fields;
  std::size_t size = 0;
  for (const Entry& entry : header.entries) append_fields(entry, std::exchange(size, size + entry.size()), fields);
  file.decode(fields, file.offset_of(header.body), header.points, size, take);
  file.check_no_records_in(header.body.substr(header.points * size), size);
}

/// The data is one LZF stream of all points' first field, then all points' second, and so on.
void read_pcd_compressed(const InputFile& file, const PcdHeader& header, const TakeRows& take) {
  constexpr std::size_t kBestRatio = 88;
  const std::size_t start = file.offset_of(header.body);
  const std::string_view sizes = file.slice(start, 1, 8, "the compressed points");
  const std::string_view packed =
      file.slice(start + 8, 1, load<std::uint32_t>(&sizes.front()), "the compressed points");
  const std::size_t plain_size = load<std::uint32_t>(&sizes[4]);

  std::size_t padded_size = 0;
  for (const Entry& entry : header.entries) padded_size += entry.size();
  const bool has_padding = plain_size == padded_size * header.points;
  std::vector<Field> fields;
  std::size_t offset = 0;
  for (const Entry& entry : header.entries) {
    const std::size_t first = fields.size();
    append_fields(entry, offset, fields);
    for (Field& field : std::span(fields).subspan(first)) field.plane_stride = entry.size();
    if (has_padding || !entry.is_padding()) offset += entry.size() * header.points;
  }
  if (header.points > plain_size || offset != plain_size) {
    throw InputError("byte {}: the compressed data holds {} bytes, but {} points need {}", start, plain_size,
                     header.points, offset);
  }

  const auto damaged = [&] { return InputError("byte {}: the compressed points are damaged", start); };
  if (plain_size > kBestRatio * packed.size()) throw damaged();
  const auto plain = std::make_unique_for_overwrite<char[]>(plain_size);
  if (file.piece_rows() > 0 && lzf_decompress(packed.data(), packed.size(), plain.get(), plain_size) != plain_size)
    throw damaged();
  file.release(packed);
  const auto fill = [&](ScanRows& rows, std::size_t size) {
    RecordDecoder(fields, size, rows).decode_planes(plain.get());
  };
  file.in_pieces(header.points, fill, take);
}

/// Text holds the packed bits either as an integer or as the float that has them.
std::uint32_t colour_bits(double number) {
  const bool is_integer = number >= 0 && number < 0x1p32 && number == std::trunc(number);
  return is_integer ? static_cast<std::uint32_t>(number) : std::bit_cast<std::uint32_t>(static_cast<float>(number));
}

void unpack_colour(const std::string& name, std::vector<Column>& columns) {
  const auto packed = std::ranges::find(columns, name, &Column::name);
  std::vector<std::uint32_t> bits(packed->size());
  for (std::size_t i = 0; i < bits.size(); ++i) bits[i] = colour_bits(packed->number(i));
  std::vector<Column> channels;
  for (const auto& [channel, shift] : {std::pair("Red", 16), {"Green", 8}, {"Blue", 0}, {"Alpha", 24}}) {
    if (shift == 24 && name != "rgba") continue;
    std::vector<std::uint8_t> values(bits.size());
    for (std::size_t i = 0; i < bits.size(); ++i) values[i] = static_cast<std::uint8_t>(bits[i] >> shift);
    channels.push_back({channel, std::move(values)});
  }
  columns.insert(columns.erase(packed), std::move_iterator(channels.begin()), std::move_iterator(channels.end()));
}

}  // namespace

void read_pcd(const InputFile& file, const TakeRows& take) {
  const PcdHeader header = read_pcd_header(file);
  const std::string encoding = lower_case(header.encoding);
  if (!is_among(encoding, "ascii binary binary_compressed")) {
    file.fail_at(header.encoding, "DATA must be ascii, binary or binary_compressed");
  }
  if (header.points == 0) return;
  const auto read =
      encoding == "ascii" ? read_pcd_ascii : (encoding == "binary" ? read_pcd_binary : read_pcd_compressed);
  read(file, header, [&](ScanRows rows) {
    for (const Entry& entry : header.entries) {
      if (entry.is_packed_colour()) unpack_colour(entry.name, rows.columns);
    }
    if (!header.origin.isZero(0))
      parallel_for(rows.points.size(), [&](std::size_t i) { rows.points[i] += header.origin; });
    if (!header.viewpoint.isZero(0)) rows.stations = {{.rows = header.points, .scanner = header.viewpoint}};
    rows.system.crs = header.crs;
    take(std::move(rows));
  });
}

}  // namespace stillpoint::io
