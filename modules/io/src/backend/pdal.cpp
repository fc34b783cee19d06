// PDAL reads a LAS file's GeoTIFF keys. It sees only a small file that is made for it in memory, never a user's path,
// which it might take for a URL.

#include <mutex>
#include <system_error>

#include <cpl_error.h>
#include <pdal/io/LasReader.hpp>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/parts.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io::parts {
namespace {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("las", MFD_CLOEXEC)) {
    if (descriptor_ >= 0 && write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes)) return;
    throw std::system_error(errno, std::generic_category(), "cannot hold a LAS header in memory");
  }
  ~MemoryFile() { close(descriptor_); }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;

  [[nodiscard]] std::string path() const { return fmt::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

}  // namespace

std::string crs_from_geotiff(const std::vector<Vlr>& records) {
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  restrain_proj();
  const CPLErrorHandlerPusher quiet(CPLQuietErrorHandler);
  const LasRecord record{0, 20};
  const MemoryFile file(las_preamble(record, 0, records));
  pdal::LasReader reader;
  pdal::Options options;
  options.add("filename", file.path());
  reader.setOptions(options);
  reader.setLog(pdal::Log::makeLog("", "devnull"));
  try {
    return reader.preview().m_srs.getWKT();
  } catch (const pdal::pdal_error& error) {
    throw InputError("the coordinate reference system cannot be read: {}", error.what());
  }
}

}  // namespace stillpoint::io::parts
