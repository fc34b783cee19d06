#include "input_file.hpp"

#include <algorithm>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend.hpp"
#include "records/names.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint::io {
namespace {

[[noreturn]] void fail_to_read(int error) {
  throw InputError("cannot be read: {}", std::generic_category().message(error));
}

std::optional<Packing> packing_of(int descriptor) {
  std::string start(10, '\0');
  if (pread(descriptor, start.data(), start.size(), 0) < 0) fail_to_read(errno);
  if (start.starts_with("\x1F\x8B\x08")) return Packing::kGzip;
  if (start.starts_with("PK\x03\x04")) return Packing::kZip;
  const bool is_bzip2 = start.starts_with("BZh") && start.ends_with("1AY&SY");
  const bool is_xz = start.starts_with("\xFD\x37zXZ");
  const bool is_zstd = start.starts_with("\x28\xB5\x2F\xFD");
  return is_bzip2 || is_xz || is_zstd ? std::optional(Packing::kOtherStream) : std::nullopt;
}

/// Returns the name of the content.
std::filesystem::path unpack(const std::filesystem::path& path, Packing packing, boost::scope::unique_fd& into) {
  std::error_code missing;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(missing);
  const auto fail = [&](int error) {
    throw InputError("it cannot be unpacked into the temporary folder {}: {}. Set TMPDIR to another.", folder.string(),
                     std::generic_category().message(error));
  };
  std::string name = folder / "stillpoint-XXXXXX";
  if (missing) fail(missing.value());
  into.reset(mkostemp(name.data(), O_CLOEXEC));
  if (!into) fail(errno);
  unlink(name.c_str());

  // The best that gzip can do is 1032 to 1, on one byte over and over. No scan comes near it.
  std::size_t room = (std::size_t{1} << 24) + 1000 * std::filesystem::file_size(path);
  return backend().unpack(path, packing, [&](std::string_view bytes) {
    if (bytes.size() > room)
      throw InputError("it unpacks to over 1000 times its size. If it is a scan, unpack it first.");
    room -= bytes.size();
    while (!bytes.empty()) {
      const ssize_t written = write(into.get(), bytes.data(), bytes.size());
      if (written < 0) fail(errno);
      bytes.remove_prefix(written);
    }
  });
}

}  // namespace

boost::scope::unique_fd InputFile::open(const std::filesystem::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) {
    const int error = errno;
    const bool remote = path.native().find("://") != std::string::npos || path.native().starts_with("/vsi");
    if (remote) throw InputError("only local files are read; download it first");
    fail_to_read(error);
  }
  if (S_ISDIR(status.st_mode)) throw InputError("it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) throw InputError("it is a pipe or a device, not a file");
  if (status.st_size == 0) throw InputError("the file is empty");

  boost::scope::unique_fd descriptor(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!descriptor) fail_to_read(errno);
  return descriptor;
}

InputFile::InputFile(const std::filesystem::path& path, std::size_t piece_rows)
    : path_(path), extension_(lower_case(path.extension().native())), piece_rows_(piece_rows) {
  const boost::scope::unique_fd descriptor = open(path);
  if (const std::optional<Packing> packing = packing_of(descriptor.get())) {
    extension_ = lower_case(unpack(path, *packing, unpacked_).extension().native());
    path_ = fmt::format("/proc/self/fd/{}", unpacked_.get());
  }
  map(unpacked_ ? unpacked_.get() : descriptor.get());
}

void InputFile::map(int descriptor) {
  const auto size = static_cast<std::size_t>(lseek(descriptor, 0, SEEK_END));
  if (size == 0) throw InputError("the file is empty");
  void* mapping = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (mapping == MAP_FAILED) fail_to_read(errno);
  bytes_ = {static_cast<const char*>(mapping), size};

  const std::string_view start = bytes_.substr(0, 1 << 16);
  if (start.find('\n') == std::string_view::npos && start.find('\r') != std::string_view::npos) newline_ = '\r';
}

InputFile::~InputFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

std::string_view InputFile::text() const {
  if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) {
    throw InputError("the text is in UTF-16; save it as UTF-8");
  }
  return bytes_.substr(bytes_.starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string_view InputFile::slice(std::size_t offset, std::size_t count, std::size_t item_size,
                                  std::string_view what) const {
  if (offset > bytes_.size()) throw InputError("the file is cut off at byte {}, before {}", bytes_.size(), what);
  const std::size_t whole = item_size == 0 ? count : (bytes_.size() - offset) / item_size;
  if (whole >= count) return bytes_.substr(offset, count * item_size);
  const std::string progress = count > 1 ? fmt::format(": it holds {} of the {} declared", whole, count) : "";
  throw InputError("the file is cut off at byte {}, within {}{}", bytes_.size(), what, progress);
}

void InputFile::in_pieces(std::size_t count, const std::function<void(ScanRows&, std::size_t)>& fill,
                          const TakeRows& take) const {
  for (std::size_t first = 0; first < count; first += piece_rows_ == 0 ? count : piece_rows_) {
    ScanRows rows{first, count};
    fill(rows, std::min(piece_rows_, count - first));
    take(std::move(rows));
  }
}

void InputFile::decode(const std::vector<Field>& fields, std::size_t offset, std::size_t count, std::size_t record_size,
                       const TakeRows& take) const {
  const std::string_view records = slice(offset, count, record_size, "the points");
  const auto fill = [&](ScanRows& rows, std::size_t size) {
    const RecordDecoder decoder(fields, size, rows);
    parallel_blocks(size, 1 << 15, [&](std::size_t begin, std::size_t end) {
      const std::string_view block =
          records.substr((rows.first_row + begin) * record_size, (end - begin) * record_size);
      decoder.decode({&block.front(), record_size, end - begin}, begin);
      release(block);
    });
  };
  in_pieces(count, fill, take);
}

void InputFile::check_no_records_in(std::string_view rest, std::size_t record_size) const {
  constexpr std::string_view kPadding("\0 \r\n", 4);
  if (rest.size() >= record_size && rest.find_first_not_of(kPadding) != std::string_view::npos) {
    throw InputError("byte {}: {} more bytes follow the records that the header declares, so its count is too low",
                     offset_of(rest), rest.size());
  }
}

void InputFile::release(std::string_view part) const {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t begin = offset_of(part) / page * page;
  const std::size_t end = (offset_of(part) + part.size()) / page * page;
  if (end > begin) madvise(const_cast<char*>(bytes_.data()) + begin, end - begin, MADV_DONTNEED);
}

std::size_t InputFile::line_of(std::string_view part) const {
  return 1 + std::ranges::count(bytes_.substr(0, offset_of(part)), newline_);
}

}  // namespace stillpoint::io
