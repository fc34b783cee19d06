#pragma once

#include <array>

#include "records/field.hpp"

namespace stillpoint::io {

/// Byte positions in the public header block of LAS 1.0 to 1.5.
namespace las_header {
inline constexpr std::size_t kGlobalEncoding = 6, kVersionMajor = 24, kVersionMinor = 25, kSystem = 26, kSoftware = 58,
                             kCreationDay = 90, kCreationYear = 92, kHeaderSize = 94, kPointOffset = 96,
                             kVlrCount = 100, kFormat = 104, kRecordSize = 105, kLegacyCount = 107, kScale = 131,
                             kShift = 155, kBounds = 179, kWaveformOffset = 227, kEvlrOffset = 235, kEvlrCount = 243,
                             kCount = 247, kCountByReturn = 255, kTimeOffset = 391;
inline constexpr std::size_t kShortestSize = 227, kSize14 = 375, kSize15 = 393;
inline constexpr unsigned kAdjustedGpsTimeFlag = 1, kWktFlag = 16, kTimeOffsetFlag = 64, kCompressedFlag = 128;
}  // namespace las_header

inline constexpr double kSecondsPerWeek = 7 * 24 * 3600;

/// Byte positions in the description of one extra-bytes attribute.
namespace extra_bytes {
inline constexpr std::size_t kType = 2, kOptions = 3, kName = 4, kNoData = 40, kScale = 112, kShift = 136;
inline constexpr std::size_t kNameSize = 32, kSize = 192;
inline constexpr unsigned kNoDataFlag = 1, kScaleFlag = 8, kShiftFlag = 16;
/// Comes before a name that a standard field has too. Other readers would refuse the file, or take one for the other.
inline constexpr std::string_view kNamesakePrefix = "original_";
/// The types numbered 1 to 10.
inline constexpr std::array kTypes = {Type::u8,  Type::i8,  Type::u16, Type::i16, Type::u32,
                                      Type::i32, Type::u64, Type::i64, Type::f32, Type::f64};
}  // namespace extra_bytes

struct VlrKind {
  std::string_view user;
  std::uint16_t id = 0;
  bool operator==(const VlrKind&) const = default;
};
inline constexpr VlrKind kExtraBytesVlr{"LASF_Spec", 4};
inline constexpr VlrKind kWktVlr{"LASF_Projection", 2112};
inline constexpr VlrKind kLaszipVlr{"laszip encoded", 22204};

/// A variable-length record.
struct Vlr {
  static constexpr std::size_t kUser = 2, kId = 18, kLength = 20, kHeaderSize = 54, kExtendedHeaderSize = 60;
  static constexpr std::size_t kLongest = 65535;

  VlrKind kind;
  std::string_view data;
};

/// The shape of a file's point records.
struct LasRecord {
  static constexpr int kLastFormat = 10;

  int format = 6;
  /// With the extra bytes.
  std::size_t size = 0;

  /// Formats from 6 on have wider fields, and LAZ compresses them in layers.
  [[nodiscard]] bool extended() const { return format >= 6; }
  [[nodiscard]] bool has_gps_time() const { return format != 0 && format != 2; }
  [[nodiscard]] bool has_colour() const {
    return format == 2 || format == 3 || format == 5 || (format >= 7 && format != 9);
  }
  [[nodiscard]] bool has_infrared() const { return format == 8 || format == 10; }
  [[nodiscard]] bool has_waveform() const { return format == 4 || format == 5 || format >= 9; }
  [[nodiscard]] std::size_t layers() const { return 9 + (format - 6) + (size - standard_size()); }
  [[nodiscard]] std::size_t standard_size() const;
  /// X, Y and Z as stored, then the format's other fields under PDAL's names.
  [[nodiscard]] std::vector<Field> standard_fields() const;
  /// Whether PDAL or laspy has that name, in any spelling, for one of those.
  [[nodiscard]] bool has_field_like(std::string_view name) const;
};

/// A LAS 1.4 header and its records, up to the first point. The scale is 1, and the bounds are left zero.
/// With a chunk size, the points are declared as compressed.
std::string las_preamble(const LasRecord& record, std::size_t count, std::vector<Vlr> vlrs, std::size_t chunk_size = 0);

}  // namespace stillpoint::io
