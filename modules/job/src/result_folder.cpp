#include "stillpoint/job/result_folder.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>

#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/write.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> listed_outputs(const fs::path& run_record) {
  try {
    return nlohmann::json::parse(std::ifstream(run_record)).at("outputs");
  } catch (const nlohmann::json::exception&) {
    return {};  // There is no record, or it is not ours.
  }
}

}  // namespace

ResultFolder::ResultFolder(fs::path folder, std::span<const std::string> names, std::span<const fs::path> inputs)
    : folder_(std::move(folder)) {
  std::error_code error;
  for (const fs::path& input : inputs) {
    for (const std::string& name : names) {
      if (!fs::equivalent(input, folder_ / name, error)) continue;
      throw InputError("{} is an input, and a result would replace it. Choose another output folder.", input.string());
    }
  }
  made_folder_ = fs::create_directories(folder_, error);
  std::string pattern = (folder_ / ".unfinished-XXXXXX").string();
  if (!error && mkdtemp(pattern.data()) == nullptr) error.assign(errno, std::generic_category());
  if (error) throw InputError("{}: cannot write into this folder: {}", folder_.string(), error.message());
  staging_ = pattern;

  if (const fs::path record = folder_ / "run.json"; fs::is_regular_file(record)) {
    earlier_results_ = listed_outputs(record);
    earlier_run_ = fs::last_write_time(record);
  }
  for (const std::string& name : names) set_aside(name);
  // The earlier run's exports, which this one may not write again. A record can name anything, so only plain names
  // count.
  for (const std::string& name : names.empty() ? std::vector<std::string>() : earlier_results_) {
    const auto is_this = [&](const fs::path& input) { return fs::equivalent(input, folder_ / name, error); };
    const bool is_plain = !fs::path(name).has_parent_path() && fs::is_regular_file(folder_ / name, error);
    if (is_plain && name != "pipeline.yaml" && std::ranges::none_of(inputs, is_this)) set_aside(name);
  }
}

ResultFolder::~ResultFolder() {
  std::error_code not_empty;
  fs::remove_all(staging_, not_empty);
  if (made_folder_) fs::remove(folder_, not_empty);
}

void ResultFolder::set_aside(const std::string& name) {
  if (!fs::exists(folder_ / name)) return;
  fs::create_directory(folder_ / "previous");
  fs::path aside = folder_ / "previous" / name;
  for (int copy = 2; fs::exists(aside); ++copy) aside.replace_filename(fmt::format("{}-{}", copy, name));
  fs::rename(folder_ / name, aside);
  if (std::ranges::count(earlier_results_, name) > 0 && fs::last_write_time(aside) <= earlier_run_)
    superseded_.push_back(aside);
}

fs::path ResultFolder::stage(const std::string& name) {
  staged_.push_back(name);
  return staging_ / name;
}

void ResultFolder::stage_text(const std::string& name, std::string_view text) { write_text(stage(name), text); }

void ResultFolder::commit() {
  for (const std::string& name : staged_) {
    set_aside(name);
    fs::rename(staging_ / name, folder_ / name);
  }
  for (const fs::path& file : superseded_) fs::remove(file);
  std::error_code not_empty;
  if (!superseded_.empty()) fs::remove(folder_ / "previous", not_empty);
}

}  // namespace stillpoint
