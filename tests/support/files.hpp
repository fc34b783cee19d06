#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stillpoint::test {

/// A new empty folder that is removed with everything in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  /// Writes a file into the folder and returns its path.
  std::filesystem::path write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

/// A file of the public test data. Skips the running test if STILLPOINT_TEST_DATA is not set, so call it before
/// any assertion that uses the file: Catch2 counts a skip within one as a failure.
std::filesystem::path public_data(std::string_view name);

}  // namespace stillpoint::test
