#include "stillpoint/io/scan_files.hpp"

#include <algorithm>
#include <map>

#include <glob.h>

#include "formats/kinds.hpp"
#include "records/names.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/outputs.hpp"
#include "stillpoint/io/read.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;

/// Leaves out what a run has written beside the scans: a change map has the points of another epoch, and would hide all
/// change. What `simulate` writes are scans.
std::vector<fs::path> without_results(std::vector<fs::path> files) {
  std::map<fs::path, Outputs> of_folder;
  std::erase_if(files, [&](const fs::path& file) {
    const auto [known, is_new] = of_folder.try_emplace(file.parent_path());
    Outputs& outputs = known->second;
    if (is_new) outputs = outputs_in(file.parent_path());
    // The record comes last, so a run that was killed has none. The report comes first.
    if (outputs.command.empty()) return file.stem() == "change" && fs::exists(file.parent_path() / "report.html");
    return outputs.command != "simulate" && outputs.hashes.contains(file.filename());
  });
  return files;
}

/// A compressed file is passed over beside its own content.
std::vector<fs::path> files_in(const fs::path& folder, std::string_view extensions) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::path& file : fs::directory_iterator(folder, error)) {
    const bool is_packed = io::is_among(io::lower_case(file.extension().string()), io::kPackedExtensions);
    const fs::path content = is_packed ? folder / file.stem() : file;
    if (file.filename().native().starts_with('.') || (is_packed && fs::exists(content))) continue;
    if (io::is_among(io::lower_case(content.extension().string()), extensions)) files.push_back(file);
  }
  if (error) throw InputError("{}: the folder cannot be read: {}", folder.string(), error.message());
  return files;
}

/// Beside rasters, text as short as this is a note on them. Longer text is the scan, and they are pictures of it.
bool is_note(const fs::path& file) {
  std::error_code reported_by_the_reader;
  return fs::file_size(file, reported_by_the_reader) < 1 << 16;
}

/// Text is taken only if there is no cloud, since beside one it is usually a log or a list of targets.
std::vector<fs::path> scans_beside_results(const fs::path& folder, std::vector<fs::path>& results) {
  for (const auto extensions :
       {io::kCloudExtensions, io::kTextExtensions, io::kRasterExtensions, io::kMeshExtensions}) {
    const std::vector<fs::path> files = files_in(folder, extensions);
    if (extensions == io::kTextExtensions && std::ranges::all_of(files, is_note) &&
        !without_results(files_in(folder, io::kRasterExtensions)).empty())
      continue;
    if (std::vector<fs::path> scans = without_results(files); !scans.empty()) return scans;
    results.insert(results.end(), files.begin(), files.end());
  }
  return {};
}

std::vector<fs::path> scans_in(const fs::path& folder) {
  std::vector<fs::path> results;
  if (std::vector<fs::path> scans = scans_beside_results(folder, results); !scans.empty()) return scans;
  // What `align` writes is one scan, moved.
  const auto aligned = std::ranges::find(results, "aligned", &fs::path::stem);
  if (aligned != results.end() && outputs_in(folder).command == "align") return {*aligned};
  if (!results.empty())
    throw InputError("{}: the folder has results, and no scan. To read a result, name its file.", folder.string());
  throw InputError("{}: it is a folder without a point cloud, a raster or a mesh. Name depth images one by one.",
                   folder.string());
}

std::vector<fs::path> matches_of(const fs::path& pattern) {
  glob_t found{};
  glob(pattern.c_str(), GLOB_BRACE | GLOB_NOMAGIC, nullptr, &found);
  std::vector<fs::path> files(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (files.empty()) throw InputError("{}: no local file matches this pattern", pattern.string());
  // A pattern that spells the names out, or that matches nothing else, means the results.
  if (pattern.filename().native().find_first_of("*?[") == std::string::npos) return files;
  const std::vector<fs::path> scans = without_results(files);
  return scans.empty() ? files : scans;
}

}  // namespace

std::vector<fs::path> scans_among(const fs::path& folder) {
  std::vector<fs::path> results;
  return scans_beside_results(folder, results);
}

std::string extension_of_scan(const fs::path& file) {
  const std::string last = file.extension();
  return io::is_among(io::lower_case(last), io::kPackedExtensions) ? file.stem().extension().string() + last : last;
}

std::vector<fs::path> files_of_scan(const fs::path& path) {
  std::error_code reported_by_the_reader;
  const bool is_pattern =
      !fs::exists(path, reported_by_the_reader) && path.native().find_first_of("*?[{") != std::string::npos;
  if (!is_pattern && !fs::is_directory(path, reported_by_the_reader)) return {path};
  std::vector<fs::path> files = is_pattern ? matches_of(path) : scans_in(path);
  std::ranges::sort(files);
  return files;
}

}  // namespace stillpoint
