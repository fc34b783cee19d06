#include <memory>

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include "backend/parts.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint::io::parts {
namespace {

constexpr std::size_t kBlock = 1 << 18;

[[noreturn]] void fail(const char* cause) {
  throw InputError("the compressed file is damaged or cut off: {}", cause != nullptr ? cause : "it ends too soon");
}

/// libarchive reads gzip too, but does not look at its checksum.
void unpack_gzip(const std::filesystem::path& path, const TakeBytes& take) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) throw InputError("cannot be read");
  std::string block(kBlock, '\0');
  for (int size = 1; size > 0;) {
    size = gzread(file.get(), block.data(), kBlock);
    int error = Z_OK;
    gzerror(file.get(), &error);  // The next read would forget that the file was cut off.
    if (error != Z_OK) fail(error == Z_BUF_ERROR ? nullptr : "its data or its checksum is wrong");
    take(std::string_view(block).substr(0, size));
  }
}

}  // namespace

std::string unpack(const std::filesystem::path& path, Packing packing, const TakeBytes& take) {
  if (packing == Packing::kGzip) {
    unpack_gzip(path, take);
    return path.stem();
  }
  const std::unique_ptr<archive, decltype(&archive_read_free)> file(archive_read_new(), archive_read_free);
  // Not all that it has: for some, it would start other programs.
  for (const auto allow :
       {archive_read_support_filter_bzip2, archive_read_support_filter_xz, archive_read_support_filter_zstd,
        packing == Packing::kZip ? archive_read_support_format_zip : archive_read_support_format_raw})
    allow(file.get());
  if (archive_read_open_filename(file.get(), path.c_str(), kBlock) != ARCHIVE_OK)
    fail(archive_error_string(file.get()));

  std::optional<std::string> name;
  std::string block(kBlock, '\0');
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(file.get(), &entry)) != ARCHIVE_EOF;) {
    if (status < ARCHIVE_WARN) fail(archive_error_string(file.get()));
    const std::string inner = archive_entry_pathname(entry) != nullptr ? archive_entry_pathname(entry) : "";
    if (archive_entry_filetype(entry) == AE_IFDIR || inner.starts_with("__MACOSX/")) continue;
    if (name) throw InputError("the archive holds several files. Unpack it, and name the scan or its folder.");
    name = packing == Packing::kZip ? inner : path.stem().string();
    for (la_ssize_t size = 0; (size = archive_read_data(file.get(), block.data(), kBlock)) != 0;) {
      if (size < 0) fail(archive_error_string(file.get()));
      take(std::string_view(block).substr(0, size));
    }
  }
  return name.value_or("");
}

}  // namespace stillpoint::io::parts
