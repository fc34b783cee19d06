#include "stillpoint/job/own_files.hpp"

#include <array>

#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <unistd.h>

#include "stillpoint/job/inputs.hpp"

namespace stillpoint {

namespace fs = std::filesystem;

bool is_unchanged(const fs::path& file, const std::string& hash) {
  return !hash.empty() && fs::is_regular_file(fs::symlink_status(file)) && access(file.c_str(), R_OK) == 0 &&
         sha256(file) == hash;
}

fs::path move_aside(const fs::path& file, const fs::path& folder) {
  fs::create_directories(folder);
  fs::path aside = folder / file.filename();
  for (int copy = 2; is_taken(aside); ++copy)
    aside.replace_filename(fmt::format("{}-{}", copy, file.filename().string()));
  fs::rename(file, aside);
  return aside;
}

std::string sha256_of_text(std::string_view text) {
  std::array<unsigned char, 32> digest{};
  if (EVP_Digest(text.data(), text.size(), digest.data(), nullptr, EVP_sha256(), nullptr) != 1)
    throw std::runtime_error("cannot hash a text");
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

}  // namespace stillpoint
