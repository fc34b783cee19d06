#include "las/layout.hpp"

#include <algorithm>

#include "records/names.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io {
namespace {

/// Tells LAZ readers how the chunks are coded, and of which items a record consists.
std::string laszip_description(const LasRecord& record, std::size_t chunk_size) {
  enum Item : std::uint16_t {
    kBytes = 0,
    kPoint = 6,
    kTime,
    kColour,
    kPoint14 = 10,
    kColour14,
    kColourInfrared14,
    kBytes14 = 14
  };
  std::vector<std::pair<Item, std::size_t>> items;
  if (record.extended()) {
    items.emplace_back(kPoint14, 30);
    if (record.format == 7) items.emplace_back(kColour14, 6);
    if (record.format == 8) items.emplace_back(kColourInfrared14, 8);
  } else {
    items.emplace_back(kPoint, 20);
    if (record.has_gps_time()) items.emplace_back(kTime, 8);
    if (record.has_colour()) items.emplace_back(kColour, 6);
  }
  if (record.size > record.standard_size()) {
    items.emplace_back(record.extended() ? kBytes14 : kBytes, record.size - record.standard_size());
  }

  const std::uint16_t generation = record.extended() ? 3 : 2;
  std::string bytes;
  append_bytes(bytes, generation);
  append_bytes<std::uint16_t>(bytes, 0);  // arithmetic coding
  bytes.append({3, 4, 3, 0});             // as in LASzip 3.4r3
  append_bytes<std::uint32_t>(bytes, 0);  // no options
  append_bytes<std::uint32_t>(bytes, chunk_size);
  bytes.append(16, '\xFF');  // no special records
  append_bytes<std::uint16_t>(bytes, items.size());
  for (const auto& [item, size] : items) {
    append_bytes(bytes, item);
    append_bytes<std::uint16_t>(bytes, size);
    append_bytes(bytes, generation);
  }
  return bytes;
}

}  // namespace

std::size_t LasRecord::standard_size() const {
  constexpr std::size_t kSizes[kLastFormat + 1] = {20, 28, 26, 34, 57, 63, 30, 36, 38, 59, 67};
  return kSizes[format];
}

std::vector<Field> LasRecord::standard_fields() const {
  using enum Type;
  std::vector<Field> fields = {{"X", i32, 0}, {"Y", i32, 4}, {"Z", i32, 8}, {"Intensity", u16, 12}};
  if (extended()) {
    fields.insert(fields.end(), {{"ReturnNumber", u8, 14, 4, 0},
                                 {"NumberOfReturns", u8, 14, 4, 4},
                                 {"ScanDirectionFlag", u8, 15, 1, 6},
                                 {"EdgeOfFlightLine", u8, 15, 1, 7},
                                 {"Classification", u8, 16},
                                 {"Synthetic", u8, 15, 1, 0},
                                 {"KeyPoint", u8, 15, 1, 1},
                                 {"Withheld", u8, 15, 1, 2},
                                 {"Overlap", u8, 15, 1, 3},
                                 {"ScanChannel", u8, 15, 2, 4},
                                 {"ScanAngleRank", i16, 18, 0, 0, 0.006},
                                 {"UserData", u8, 17},
                                 {"PointSourceId", u16, 20}});
  } else {
    fields.insert(fields.end(), {{"ReturnNumber", u8, 14, 3, 0},
                                 {"NumberOfReturns", u8, 14, 3, 3},
                                 {"ScanDirectionFlag", u8, 14, 1, 6},
                                 {"EdgeOfFlightLine", u8, 14, 1, 7},
                                 {"Classification", u8, 15, 5, 0},
                                 {"Synthetic", u8, 15, 1, 5},
                                 {"KeyPoint", u8, 15, 1, 6},
                                 {"Withheld", u8, 15, 1, 7},
                                 {"ScanAngleRank", i8, 16},
                                 {"UserData", u8, 17},
                                 {"PointSourceId", u16, 18}});
  }
  const auto append = [&](const char* name, Type type) {
    fields.push_back({name, type, fields.back().offset + size_of(fields.back().type)});
  };
  if (has_gps_time()) append("GpsTime", f64);
  if (has_colour()) {
    for (const char* name : {"Red", "Green", "Blue"}) append(name, u16);
  }
  if (has_infrared()) append("Infrared", u16);
  return fields;
}

bool LasRecord::has_field_like(std::string_view name) const {
  const std::string key = name_key(name);
  return is_among(key, "scanangle scannerchannel classflags") ||
         std::ranges::count(standard_fields(), key, [](const Field& field) { return name_key(field.name); }) > 0;
}

std::string las_preamble(const LasRecord& record, std::size_t count, std::vector<Vlr> vlrs, std::size_t chunk_size) {
  using namespace las_header;
  const std::string laszip = laszip_description(record, chunk_size);
  if (chunk_size != 0) vlrs.push_back({kLaszipVlr, laszip});

  std::string bytes = "LASF";
  bytes.resize(kSize14);
  for (const Vlr& vlr : vlrs) {
    if (vlr.data.size() > Vlr::kLongest)
      throw InputError("LAS has no room to describe so many columns or so long a CRS");
    std::string header(Vlr::kHeaderSize, '\0');
    vlr.kind.user.copy(&header[Vlr::kUser], Vlr::kId - Vlr::kUser);
    store(&header[Vlr::kId], vlr.kind.id);
    store<std::uint16_t>(&header[Vlr::kLength], vlr.data.size());
    bytes.append(header).append(vlr.data);
  }

  store<std::uint16_t>(&bytes[kGlobalEncoding], record.extended() ? kWktFlag : 0);
  bytes[kVersionMajor] = 1;
  bytes[kVersionMinor] = 4;
  std::string_view("OTHER").copy(&bytes[kSystem], 32);
  std::string_view("Stillpoint").copy(&bytes[kSoftware], 32);
  // A fixed date, so that the same scan gives the same bytes.
  store<std::uint16_t>(&bytes[kCreationDay], 1);
  store<std::uint16_t>(&bytes[kCreationYear], 2000);
  store<std::uint16_t>(&bytes[kHeaderSize], kSize14);
  store<std::uint32_t>(&bytes[kPointOffset], bytes.size());
  store<std::uint32_t>(&bytes[kVlrCount], vlrs.size());
  store<std::uint8_t>(&bytes[kFormat], record.format | (chunk_size != 0 ? kCompressedFlag : 0));
  store<std::uint16_t>(&bytes[kRecordSize], record.size);
  store<std::uint32_t>(&bytes[kLegacyCount], record.extended() ? 0 : count);
  store<std::uint64_t>(&bytes[kCount], count);
  store(&bytes[kScale], std::array{1.0, 1.0, 1.0});
  return bytes;
}

}  // namespace stillpoint::io
