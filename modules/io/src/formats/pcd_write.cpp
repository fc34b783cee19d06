// PCD as PCL's own programs need it. They take x, y and z for floats whatever the header says, apply the VIEWPOINT to
// the points, and can colour only by `rgb` and by float fields.

#include <algorithm>

#include <Eigen/Geometry>
#include <fmt/ranges.h>

#include "formats/colours.hpp"
#include "formats/formats.hpp"
#include "formats/header_names.hpp"
#include "formats/pcd.hpp"

namespace stillpoint::io {
namespace {

constexpr HeaderNames::Spelling kPcdSpellings[] = {
    {"NormalX", "normal_x"}, {"NormalY", "normal_y"}, {"NormalZ", "normal_z"}, {"Intensity", "intensity"}};

/// A round place amid the points, or zero if that would gain little precision.
Eigen::Vector3d origin_of(const Scan& scan) {
  const Eigen::AlignedBox3d box = bounds_of_measured(scan);
  if (box.isEmpty() || box.center().norm() < 4 * box.sizes().norm()) return Eigen::Vector3d::Zero();
  return box.center().array().round();
}

std::string comments(const Scan& scan, const Eigen::Vector3d& origin) {
  std::string text = fmt::format("# .PCD v0.7\n{}{}\n", kOriginComment, fmt::join(origin, " "));
  if (scan.scanners.size() == 1) text += fmt::format("{}{}\n", kScannerComment, fmt::join(scan.scanners[0], " "));
  std::string crs = scan.crs;
  std::ranges::replace_if(crs, [](unsigned char c) { return c < ' '; }, ' ');
  return crs.empty() ? text : fmt::format("{}{}{}\n", text, kCrsComment, crs);
}

}  // namespace

void write_pcd(const ScanInPieces& pieces, OutputFile& file) {
  const Scan& scan = pieces.extremes;
  std::string names = "x y z", sizes = "4 4 4", types = "F F F", counts = "1 1 1";
  HeaderNames header_name(kPcdSpellings);
  const auto declare = [&](const std::string& name, Type type) {
    names += " " + header_name(name);
    sizes += fmt::format(" {}", size_of(type));
    types += fmt::format(" {}", kTypeLetters[static_cast<std::size_t>(type)]);
    counts += " 1";
  };

  const Eigen::Vector3d origin = origin_of(scan);
  RecordEncoder encoder{{}, {}, 3 * sizeof(float)};
  for (int axis = 0; axis < 3; ++axis)
    encoder.axes[axis] = {.type = Type::f32, .offset = axis * sizeof(float), .shift = origin[axis]};
  const std::optional<double> white = white_of(scan.attributes);
  if (white) {
    declare("rgb", Type::f32);
    for (const char* channel : {"Blue", "Green", "Red"})
      append_colour_byte(encoder, *scan.attributes.find(channel), *white);
    ++encoder.record_size;
  }
  // What a float cannot hold comes last, beyond the viewer's number keys.
  for (const bool as_float : {true, false}) {
    for (const Column& column : scan.attributes) {
      if ((white && is_among(column.name, "Red Green Blue")) || can_hold({.type = Type::f32}, column) != as_float)
        continue;
      declare(column.name == "label" ? "label_" : column.name, as_float ? Type::f32 : type_of(column));
      encoder.append(column, as_float ? Type::f32 : type_of(column));
    }
  }

  file.append(fmt::format("{}VERSION 0.7\nFIELDS {}\nSIZE {}\nTYPE {}\nCOUNT {}\n", comments(scan, origin), names,
                          sizes, types, counts));
  file.append(fmt::format("WIDTH {0}\nHEIGHT 1\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS {0}\nDATA binary\n", pieces.points));
  write_records(pieces, encoder, file);
}

}  // namespace stillpoint::io
