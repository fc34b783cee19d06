#include "area_copies.hpp"

#include <algorithm>
#include <map>

#include <boost/algorithm/string/case_conv.hpp>

#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/io/paths.hpp"
#include "stillpoint/io/polygons.hpp"
#include "stillpoint/job/inputs.hpp"
#include "stillpoint/job/own_files.hpp"

namespace stillpoint::series {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAreaFolder = "areas";
/// Of a copy's hash, in its folder's name: far more than a series' few areas need to differ.
constexpr std::size_t kHashDigits = 12;

std::string extension_of(const fs::path& file) { return boost::to_lower_copy(file.extension().string()); }

/// The files that hold the data: all in a folder, or the file and its namesakes that its format has beside it.
std::vector<fs::path> parts_of(const fs::path& file) {
  static const std::map<std::string, std::vector<std::string>> kCompanions{
      {".shp", {".shx", ".dbf", ".prj", ".cpg"}},
      {".tab", {".dat", ".dbf", ".map", ".id", ".ind"}},
      {".mif", {".mid"}},
      {".gml", {".xsd", ".gfs"}},
      {".csv", {".csvt", ".prj"}},
      {".gpkg", {".gpkg-wal"}},
      {".sqlite", {".sqlite-wal"}},
      {".sxf", {".rsc"}},
      {".vct", {".vdc", ".ref", ".adc", ".avl"}}};
  const bool is_folder = fs::is_directory(file);
  const auto companions = kCompanions.find(extension_of(file));
  if (!is_folder && companions == kCompanions.end()) return {file};
  std::vector<fs::path> parts;
  for (const fs::path& other : fs::directory_iterator(is_folder ? file : file.parent_path())) {
    const bool belongs =
        is_folder || other == file ||
        (other.stem() == file.stem() && std::ranges::count(companions->second, extension_of(other)) > 0);
    if (belongs && fs::is_regular_file(other)) parts.push_back(other);
  }
  std::ranges::sort(parts);
  return parts;
}

/// Returns whether the copy can be read. If not, the fault shows on the user's own file, or its format has more parts.
bool copy_area(const fs::path& file, const fs::path& copy, bool has_polygons) {
  const fs::path folder = fs::is_directory(file) ? copy : copy.parent_path();
  fs::create_directories(folder);
  for (const fs::path& part : parts_of(file)) fs::copy_file(part, folder / part.filename());
  try {
    if (has_polygons) read_polygons(copy);
    return true;
  } catch (const InputError&) {
    fs::remove_all(copy.parent_path());
    return false;
  }
}

}  // namespace

std::string hash_of_area(const fs::path& file) {
  std::string hashes;
  for (const fs::path& part : parts_of(full_path(file))) hashes += sha256(part);
  return sha256_of_text(hashes);
}

bool copy_areas(Store& store, const EpochRecord& reference, Pipeline& pipeline) {
  const fs::path home = full_path(store.folder_of(reference) / kAreaFolder);
  bool has_copied = false;
  for (const Step& step : pipeline.steps) {
    const Parameters parameters = step.stage->parameters();
    const bool is_area = step.entry.name == StableAreaStage::kName || step.entry.name == ExcludeStage::kName;
    const auto path = std::ranges::find(parameters, is_area ? "file" : "table", &Parameter::name);
    if (path == parameters.end() || path->form != Parameter::Form::kPath || path->get() == "none") continue;
    const fs::path file = full_path(path->get());
    const bool is_own = file.parent_path().parent_path() == home;
    if (is_own || !(fs::is_regular_file(file) || fs::is_directory(file))) continue;
    const std::string hash = hash_of_area(file);
    const fs::path name = hash.substr(0, kHashDigits) / file.filename();
    const fs::path known = store.file(reference, kAreaFolder / name);
    const bool has_copy = fs::exists(known) && hash_of_area(known) == hash;
    if (!has_copy && !copy_area(file, store.staging(reference) / kAreaFolder / name, is_area)) continue;
    path->set((home / name).string());
    has_copied = true;
  }
  return has_copied;
}

}  // namespace stillpoint::series
