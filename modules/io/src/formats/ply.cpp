#include <algorithm>

#include "formats/colours.hpp"
#include "formats/formats.hpp"
#include "formats/header_names.hpp"
#include "mesh/faces.hpp"
#include "text/rows.hpp"

namespace stillpoint::io {
namespace {

/// In the order of Type. The last two are not in the standard, and are only read.
constexpr std::array<std::string_view, 10> kTypeNames = {"float float32", "double float64", "uchar uint8", "char int8",
                                                         "ushort uint16", "short int16",    "uint uint32", "int int32",
                                                         "uint64",        "int64"};

constexpr HeaderNames::Spelling kPlySpellings[] = {{"Red", "red"},     {"Green", "green"},        {"Blue", "blue"},
                                                   {"Alpha", "alpha"}, {"NormalX", "nx"},         {"NormalY", "ny"},
                                                   {"NormalZ", "nz"},  {"Intensity", "intensity"}};

struct Property {
  std::string name;
  Type type = Type::f32;
  /// For a list, the type of its length.
  std::optional<Type> length_type;
};

struct Element {
  std::string name;
  std::size_t count = 0;
  std::vector<Property> properties;

  [[nodiscard]] bool has_lists() const {
    return std::ranges::any_of(properties, [](const Property& property) { return property.length_type.has_value(); });
  }
  [[nodiscard]] std::string label() const { return fmt::format("'{}' elements", name); }
  [[nodiscard]] bool lists_corners_in(const Property& property) const {
    return name == "face" && property.length_type && is_among(property.name, "vertex_indices vertex_index");
  }
};

struct PlyHeader {
  std::string_view encoding;
  std::vector<Element> elements;
  std::string_view body;

  [[nodiscard]] bool big_endian() const { return encoding == "binary_big_endian"; }
};

Type type_named(const InputFile& file, std::string_view name) {
  const auto found = std::ranges::find_if(kTypeNames, [&](std::string_view names) { return is_among(name, names); });
  if (found == kTypeNames.end()) file.fail_at(name, "'{:.40}' is no PLY type", name);
  return static_cast<Type>(found - kTypeNames.begin());
}

Property read_property(const InputFile& file, const Cells& words) {
  const bool is_list = words[1] == "list" && words.size() >= 5;
  // Some programs put spaces in names.
  Property property{{words[is_list ? 4 : 2].begin(), words.back().end()}, type_named(file, words[is_list ? 3 : 1])};
  if (is_list) property.length_type = type_named(file, words[2]);
  if (is_list && !is_integer(*property.length_type)) file.fail_at(words[2], "a list's length must be an integer");
  return property;
}

PlyHeader read_ply_header(const InputFile& file) {
  PlyHeader header{.body = file.text()};
  const auto take_header_line = [&] {
    if (header.body.find(file.newline()) == std::string_view::npos)
      file.fail_at(header.body, "the file is cut off within the header");
    return take_line(file, header.body);
  };
  if (header.body.size() >= 3 && lower_case(header.body.substr(0, 3)) != "ply") {
    throw InputError("line 1: it is no PLY file, which starts with 'ply'");
  }
  take_header_line();
  while (true) {
    const std::string_view line = take_header_line();
    const Cells words = split_cells(line);
    if (words.empty() || is_among(words[0], "comment obj_info")) continue;
    if (words[0] == "end_header") break;
    if (words[0] == "format" && words.size() >= 2 &&
        is_among(words[1], "ascii binary_little_endian binary_big_endian")) {
      header.encoding = words[1];
    } else if (words[0] == "element" && words.size() == 3) {
      header.elements.push_back({std::string(words[1]), count_in(file, words[2], "the number of elements")});
    } else if (words[0] == "property" && words.size() >= 3 && !header.elements.empty()) {
      header.elements.back().properties.push_back(read_property(file, words));
    } else {
      file.fail_at(line, "this is no valid line of a PLY header");
    }
  }
  if (header.encoding.empty()) throw InputError("the header has no 'format' line");
  std::erase_if(header.elements, [](const Element& element) { return element.properties.empty(); });
  return header;
}

/// The rows of other elements are only counted, so a cut within the very last one would go unseen.
void check_last_row(const InputFile& file, const Element& element, std::string_view rows) {
  if (rows.empty() || rows.back() == file.newline()) return;
  const Cells cells = split_cells(rows.substr(rows.rfind(file.newline()) + 1));
  std::size_t needed = 0;
  for (const Property& property : element.properties) {
    if (property.length_type && needed < cells.size()) needed += count_in(file, cells[needed], "the length of a list");
    ++needed;
  }
  if (needed > cells.size())
    file.fail_at(cells.front(), "the file is cut off within the last of the {}", element.label());
}

void read_ascii_faces(const InputFile& file, const Element& element, std::string_view rows, Faces& faces) {
  for (std::size_t i = 0; i < element.count; ++i) {
    const std::string_view row = take_row(file, rows);
    const Cells cells = split_cells(row);
    std::size_t next = 0;
    const auto take_cell = [&] {
      if (next == cells.size()) file.fail_at(row, "the face has too few values");
      return cells[next++];
    };
    for (const Property& property : element.properties) {
      const bool is_corners = element.lists_corners_in(property);
      const std::size_t length = property.length_type ? count_in(file, take_cell(), "the length of a list") : 1;
      for (std::size_t k = 0; k < length; ++k) {
        const std::string_view cell = take_cell();
        if (is_corners) faces.corners.push_back(number_in(file, cell, "a corner"));
      }
      if (is_corners) faces.end_face();
    }
  }
}

void read_ply_ascii(const InputFile& file, const PlyHeader& header, Faces* faces, const TakeRows& take) {
  std::string_view text = header.body;
  std::size_t declared = 0;
  for (const Element& element : header.elements) {
    const std::string_view part = take_rows(file, text, element.count, element.label());
    declared += element.count;
    check_last_row(file, element, part);
    if (element.name == "face" && faces != nullptr) read_ascii_faces(file, element, part, *faces);
    if (element.name != "vertex") continue;
    std::vector<TextField> fields;
    fields.reserve(element.properties.size());
    for (const Property& property : element.properties) {
      fields.push_back(
          {property.name, property.length_type ? TextField::Kind::list : TextField::Kind::number, property.type});
    }
    mark_axes(fields);
    parse_rows(file, {part}, {}, fields, take);
  }
  check_no_rows_in(file, text, declared);
}

/// Steps over records of varying size and returns where they end. What is not in a list is appended to `scalars`.
std::size_t walk_lists(const InputFile& file, const PlyHeader& header, const Element& element, std::size_t offset,
                       std::string* scalars, Faces* faces) {
  const std::string what = "the " + element.label();
  const auto take = [&](std::size_t size) { return file.slice(std::exchange(offset, offset + size), 1, size, what); };
  const auto corners = std::ranges::find_if(element.properties, std::bind_front(&Element::lists_corners_in, &element));
  if (faces != nullptr && corners != element.properties.end()) {
    // The header's count is believed only as far as the file has room.
    const std::size_t triangles = std::min(element.count, file.bytes().size() / (3 * size_of(corners->type)));
    faces->ends.reserve(triangles);
    faces->corners.reserve(3 * triangles);
  }
  for (std::size_t i = 0; i < element.count; ++i) {
    for (const Property& property : element.properties) {
      const std::string_view bytes = take(size_of(property.length_type.value_or(property.type)));
      if (property.length_type) {
        double length = 0;
        load_numbers({.type = *property.length_type, .big_endian = header.big_endian()}, {&bytes.front(), 0, 1},
                     &length);
        if (length < 0 || length > kNoIndex)
          throw InputError("byte {}: a list has the length {}", file.offset_of(bytes), length);
        const auto count = static_cast<std::size_t>(length);
        const std::string_view items = take(count * size_of(property.type));
        if (faces == nullptr || &property != std::to_address(corners)) continue;
        faces->corners.resize(faces->corners.size() + count);
        load_numbers({.type = property.type, .big_endian = header.big_endian()},
                     {std::to_address(items.begin()), size_of(property.type), count},
                     std::span(faces->corners).last(count).data());
        faces->end_face();
      } else if (scalars != nullptr) {
        scalars->append(bytes);
      }
    }
  }
  return offset;
}

void read_ply_binary(const InputFile& file, const PlyHeader& header, Faces* faces, const TakeRows& take) {
  std::size_t offset = file.offset_of(header.body);
  std::size_t vertex_size = 1;
  for (const Element& element : header.elements) {
    std::vector<Field> fields;
    std::size_t size = 0;
    for (const Property& property : element.properties) {
      if (property.length_type) continue;
      fields.push_back(
          {.name = property.name, .type = property.type, .offset = size, .big_endian = header.big_endian()});
      size += size_of(property.type);
    }

    const bool is_vertex = element.name == "vertex";
    if (is_vertex) vertex_size = size;
    if (element.has_lists()) {
      std::string scalars;
      offset = walk_lists(file, header, element, offset, is_vertex ? &scalars : nullptr, faces);
      const auto fill = [&](ScanRows& rows, std::size_t count) {
        RecordDecoder(fields, count, rows).decode({scalars.data() + rows.first_row * size, size, count}, 0);
      };
      if (is_vertex) file.in_pieces(element.count, fill, take);
    } else {
      if (is_vertex) file.decode(fields, offset, element.count, size, take);
      offset += file.slice(offset, element.count, size, "the " + element.label()).size();
    }
  }
  file.check_no_records_in(file.bytes().substr(offset), vertex_size);
}

/// PLY has no 64-bit integers.
Type storable_type(const Column& column) {
  if (type_of(column) < Type::u64) return type_of(column);
  for (const Type type : {Type::u32, Type::i32, Type::f64}) {
    if (can_hold({.type = type}, column)) return type;
  }
  throw InputError("PLY cannot hold the 64-bit integers of the column '{}'; write LAZ, LAS, PCD or CSV", column.name);
}

/// Hands over the vertices. Faces are passed over if `faces` is null.
void read_elements(const InputFile& file, Faces* faces, const TakeRows& take) {
  const PlyHeader header = read_ply_header(file);
  if (std::ranges::count(header.elements, "vertex", &Element::name) > 1)
    throw InputError("the header declares 'vertex' twice");
  (header.encoding == "ascii" ? read_ply_ascii : read_ply_binary)(file, header, faces, take);
}

}  // namespace

void read_ply(const InputFile& file, const TakeRows& take) { read_elements(file, nullptr, take); }

bool ply_has_faces(const InputFile& file) {
  return std::ranges::any_of(read_ply_header(file).elements, [](const Element& element) {
    const auto lists_corners = [&](const Property& property) { return element.lists_corners_in(property); };
    return element.count > 0 && std::ranges::any_of(element.properties, lists_corners);
  });
}

Faces read_ply_faces(const InputFile& file, std::vector<Column>* columns) {
  Faces faces;
  read_elements(InputFile(file.path()), &faces, [&](ScanRows rows) {  // In one piece, whatever the caller's are.
    faces.vertices = std::move(rows.points);
    if (columns != nullptr) *columns = std::move(rows.columns);
  });
  return faces;
}

void write_ply(const ScanInPieces& scan, OutputFile& file) {
  std::string header = fmt::format("ply\nformat binary_little_endian 1.0\nelement vertex {}\n", scan.points);
  for (const std::string_view axis : kAxisNames) header += fmt::format("property double {}\n", axis);
  RecordEncoder encoder = RecordEncoder::with_double_axes();
  HeaderNames header_name(kPlySpellings);
  const std::optional<double> white = white_of(scan.extremes.attributes);
  for (const Column& column : scan.extremes.attributes) {
    const bool is_byte_colour = white && is_among(column.name, "Red Green Blue");  // As viewers expect them.
    const Type type = is_byte_colour ? Type::u8 : storable_type(column);
    header += fmt::format("property {} {}\n", split_cells(kTypeNames[static_cast<std::size_t>(type)]).front(),
                          header_name(column.name));
    is_byte_colour ? append_colour_byte(encoder, column, *white) : encoder.append(column, type);
  }
  file.append(header + "end_header\n");
  write_records(scan, encoder, file);
}

}  // namespace stillpoint::io
