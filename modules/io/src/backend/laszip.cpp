// LASzip unpacks the LAZ that laz-perf does not: with waveforms, or from before LASzip 2. It works on one thread.

#include <fstream>
#include <memory>

#include <laszip/laszip_api.h>

#include "backend/parts.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io::parts {
namespace {

/// Appends the record as an uncompressed file has it, with zeros for the place of its waveform.
void append_record(const laszip_point& point, const LasRecord& record, std::string& bytes) {
  const std::size_t start = bytes.size();
  // The library's point starts as formats 0 to 5 do, and they share 14 bytes with the later ones.
  bytes.append(reinterpret_cast<const char*>(&point), record.extended() ? 14 : 20);
  if (record.extended()) {
    append_bytes<std::uint8_t>(bytes, point.extended_return_number | point.extended_number_of_returns << 4);
    append_bytes<std::uint8_t>(bytes, point.extended_classification_flags | point.extended_scanner_channel << 4 |
                                          point.scan_direction_flag << 6 | point.edge_of_flight_line << 7);
    append_bytes(bytes, point.extended_classification);
    append_bytes(bytes, point.user_data);
    append_bytes(bytes, point.extended_scan_angle);
    append_bytes(bytes, point.point_source_ID);
  }
  if (record.has_gps_time()) append_bytes(bytes, point.gps_time);
  if (record.has_colour()) bytes.append(reinterpret_cast<const char*>(point.rgb), record.has_infrared() ? 8 : 6);
  bytes.resize(start + record.standard_size());
  if (point.num_extra_bytes > 0) bytes.append(reinterpret_cast<const char*>(point.extra_bytes), point.num_extra_bytes);
  bytes.resize(start + record.size);
}

/// laspy's codec gives version 2 to the waveform packets of formats 4 and 5. They are coded as in version 1, the only
/// one that LASzip accepts, so that is what it gets to see.
class MendedFile : public std::filebuf {
 public:
  explicit MendedFile(const std::filesystem::path& path) { open(path, std::ios::in | std::ios::binary); }
  std::istream stream{this};
  bool is_in_header = true;

 private:
  /// The header's list of items comes in three reads for each: its type, its size and its version.
  std::streamsize xsgetn(char* bytes, std::streamsize count) override {
    const std::streamsize got = std::filebuf::xsgetn(bytes, count);
    if (is_in_header && got == 2) {
      constexpr std::array<std::uint16_t, 3> kPacketOfVersion2{9, 29, 2};
      latest_ = {latest_[1], latest_[2], load<std::uint16_t>(bytes)};
      if (latest_ == kPacketOfVersion2) store<std::uint16_t>(bytes, 1);
    }
    return got;
  }

  std::array<std::uint16_t, 3> latest_{};
};

}  // namespace

std::function<std::string(std::size_t)> open_laszip(const std::filesystem::path& path, const LasRecord& record) {
  laszip_POINTER handle = nullptr;
  if (laszip_create(&handle) != 0) throw std::bad_alloc();
  const auto file = std::make_shared<MendedFile>(path);
  const std::shared_ptr<void> reader(handle, [file](laszip_POINTER open) {
    laszip_close_reader(open);
    laszip_destroy(open);
  });
  const auto require = [reader](laszip_I32 status) {
    laszip_CHAR* cause = nullptr;
    if (status == 0 || laszip_get_error(reader.get(), &cause) != 0) return;
    throw InputError("the compressed points are damaged or cut off: {}", cause);
  };
  laszip_BOOL is_compressed = 0;
  laszip_point* point = nullptr;
  require(laszip_open_reader_stream(handle, file->stream, &is_compressed));
  file->is_in_header = false;
  require(laszip_get_point_pointer(handle, &point));
  return [=](std::size_t count) {
    std::string bytes;
    for (std::size_t i = 0; i < count; ++i) {
      require(laszip_read_point(reader.get()));
      append_record(*point, record, bytes);
    }
    return bytes;
  };
}

}  // namespace stillpoint::io::parts
