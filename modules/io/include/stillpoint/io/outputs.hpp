#pragma once

#include <filesystem>
#include <map>
#include <string>

// Which files of a folder a command of ours has written, by the record that it left there.

namespace stillpoint {

inline constexpr const char* kRunRecordFile = "run.json";
/// The record's key for the SHA-256 of each of its `outputs`.
inline constexpr const char* kOutputHashes = "output_sha256";

struct Outputs {
  /// "compare", "series export". Empty if the record does not say.
  std::string command;
  /// By the file's name. A hash is empty if the record has none.
  std::map<std::string, std::string> hashes;
};

/// Empty if there is no record, or it is not ours.
Outputs outputs_in(const std::filesystem::path& folder);

/// A record can name anything, and only what lies in its own folder counts.
inline bool is_plain_name(const std::filesystem::path& name) {
  return !name.empty() && !name.has_parent_path() && !name.native().starts_with('.');
}

}  // namespace stillpoint
