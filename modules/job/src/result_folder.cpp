#include "stillpoint/job/result_folder.hpp"

#include <algorithm>
#include <random>

#include <boost/algorithm/string/erase.hpp>
#include <fcntl.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/outputs.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/inputs.hpp"
#include "stillpoint/job/own_files.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

/// In `previous/`, from a run that fails until one succeeds: what waits there to be replaced. Without this list, a
/// result that the user has put there could not be told from it.
constexpr const char* kWaiting = ".waiting.json";

/// A record cannot hold its own hash, so it has that of its text with the hash left out. Returns its command.
std::string add_hashes(const fs::path& staging, std::span<const std::string> names) {
  Json record = Json::parse(read_bytes(staging / kRunRecordFile));
  for (const std::string& name : names)
    record[kOutputHashes][name] = name == kRunRecordFile ? "" : sha256(staging / name);
  record[kOutputHashes][kRunRecordFile] = sha256_of_text(json_text(record));
  write_text(staging / kRunRecordFile, json_text(record));
  return record.at("command");
}

/// The hash of the whole file, if it is as add_hashes left it.
std::string hash_of_record(const fs::path& file, const std::string& stated) {
  const std::string text = read_bytes(file);
  return sha256_of_text(boost::erase_last_copy(text, stated)) == stated ? sha256_of_text(text) : "";
}

}  // namespace

ResultFolder::Lock::~Lock() {
  if (descriptor >= 0) close(descriptor);
}

ResultFolder::ResultFolder(fs::path folder, std::span<const std::string> names, std::span<const fs::path> inputs)
    : folder_(std::move(folder)), previous_(folder_ / kPreviousFolder), inputs_(inputs.begin(), inputs.end()) {
  for (const std::string& name : names) {
    if (!is_input(folder_ / name)) continue;
    throw InputError("{} is an input, and a result would replace it. Choose another output folder.",
                     (folder_ / name).string());
  }
  std::error_code error;
  if (names.empty()) {
    made_folder_ = fs::create_directories(folder_, error);
    staging_ = folder_ / fmt::format(".unfinished-{:08x}", std::random_device()());
  } else {
    error = make_and_lock();
    staging_ = folder_ / ".unfinished";
    if (!error) fs::remove_all(staging_, error);  // What a run that was killed has left.
  }
  if (!error) fs::create_directories(staging_, error);
  if (error) throw InputError("{}: cannot write into this folder: {}", folder_.string(), error.message());
  if (names.empty()) return;

  read_earlier_results();
  for (const std::string& name : names) set_aside(name);
  // The earlier run's other files, which this one may not write again. Its pipeline may be given to the next run.
  for (const EarlierResult& result : earlier_) {
    const fs::path file = folder_ / result.name;
    if (result.aside.empty() && result.name != "pipeline.yaml" && fs::is_regular_file(file, error) && !is_input(file))
      set_aside(result.name);
  }
  save_earlier_results();
}

ResultFolder::~ResultFolder() {
  std::error_code not_empty;
  fs::remove_all(staging_, not_empty);
  if (made_folder_) fs::remove(folder_, not_empty);
}

std::error_code ResultFolder::make_and_lock() {
  // A run that fails removes the folder that it made, and the lock that we waited for goes with it.
  while (true) {
    std::error_code error;
    made_folder_ = fs::create_directories(folder_, error);
    if (error) return error;
    lock_.descriptor = open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock_.descriptor < 0 && errno == ENOENT) continue;
    // Some network file systems have no locks, and work all the same with one run at a time.
    if (flock(lock_.descriptor, LOCK_EX) != 0) return {};
    struct stat locked{};
    struct stat named{};
    if (fstat(lock_.descriptor, &locked) == 0 && stat(folder_.c_str(), &named) == 0 && locked.st_ino == named.st_ino)
      return {};
    close(std::exchange(lock_.descriptor, -1));
  }
}

bool ResultFolder::is_input(const fs::path& file) const {
  std::error_code one_is_missing;
  return std::ranges::any_of(inputs_,
                             [&](const fs::path& input) { return fs::equivalent(input, file, one_is_missing); });
}

void ResultFolder::read_earlier_results() {
  try {
    std::error_code no_folder;
    if (fs::is_regular_file(previous_ / kWaiting, no_folder)) {
      for (const Json& item : Json::parse(read_bytes(previous_ / kWaiting))) {
        const EarlierResult result{item.at("command"), item.at("name"), item.at("sha256"), item.at("aside")};
        if (is_plain_name(result.name) && (result.aside.empty() || is_plain_name(result.aside)))
          earlier_.push_back(result);
      }
    }
  } catch (const Json::exception&) {
    earlier_.clear();  // Then those files stay.
  }
  const Outputs outputs = outputs_in(folder_);
  for (const auto& [name, hash] : outputs.hashes)
    earlier_.push_back({outputs.command, name, name == kRunRecordFile ? hash_of_record(folder_ / name, hash) : hash});
}

void ResultFolder::save_earlier_results() const {
  if (!has_set_results_aside()) return;
  Json list;
  for (const auto& [command, name, hash, aside] : earlier_)
    list.push_back({{"command", command}, {"name", name}, {"sha256", hash}, {"aside", aside}});
  fs::create_directory(previous_);
  write_text(previous_ / kWaiting, json_text(list));
}

bool ResultFolder::has_set_results_aside() const {
  return std::ranges::any_of(earlier_, [](const EarlierResult& result) { return !result.aside.empty(); });
}

void ResultFolder::set_aside(const std::string& name) {
  if (!is_taken(folder_ / name)) return;
  moved_.push_back(move_aside(folder_ / name, previous_));
  for (EarlierResult& result : earlier_) {
    if (result.name == name && result.aside.empty()) result.aside = moved_.back().filename().string();
  }
}

void ResultFolder::remove_earlier_results(const std::string& command) {
  if (!has_set_results_aside()) return;
  for (const EarlierResult& result : earlier_) {
    const fs::path file = previous_ / result.aside;
    if (result.command == command && !is_input(file) && is_unchanged(file, result.sha256)) fs::remove(file);
  }
  fs::remove(previous_ / kWaiting);
  std::error_code not_empty;
  if (!fs::is_symlink(previous_)) fs::remove(previous_, not_empty);
}

fs::path ResultFolder::stage(const std::string& name) {
  staged_.push_back(name);
  return staging_ / name;
}

void ResultFolder::stage_text(const std::string& name, std::string_view text) { write_text(stage(name), text); }

void ResultFolder::commit() {
  const bool has_record = std::ranges::count(staged_, kRunRecordFile) > 0;
  const std::string command = has_record ? add_hashes(staging_, staged_) : "";
  for (const std::string& name : staged_) {
    // A file without a record has nothing to vouch for it, but nothing is lost if the new one is the same.
    if (has_record || !is_unchanged(folder_ / name, sha256(staging_ / name))) set_aside(name);
    fs::rename(staging_ / name, folder_ / name);
  }
  replaces_ ? remove_earlier_results(command) : save_earlier_results();
}

std::string ResultFolder::note_on_kept_files() const {
  std::vector<std::string> names;
  for (const fs::path& file : moved_) {
    if (is_taken(file)) names.push_back(file.filename().string());
  }
  if (names.empty()) return "";
  return fmt::format("Moved out of the way into {}, and kept: {}\n", previous_.string(), fmt::join(names, ", "));
}

}  // namespace stillpoint
