#include "epoch_maps.hpp"

#include "stillpoint/core/error.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/series/series.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {

Columns series::epoch_map(const std::filesystem::path& epoch_folder, std::size_t rows) {
  Columns map;
  for (const auto& [file, prefix] :
       {std::pair(kHistoryFile, ""), {kCumulativeFile, "pair_"}, {kIncrementFile, "increment_"}}) {
    Columns stored = read_columns(epoch_folder / file, rows);
    for (const char* name : {keys::kDisplacement.name, keys::kLod95.name, keys::kStatus.name, keys::kRegion.name,
                             "velocity", keys::kStable.name}) {
      if (!stored.contains(name)) continue;
      Column column = stored.take(name);
      if (column.name == "status") column = status_column(status_codes(column));
      if (column.name != "stable") column.name.insert(0, prefix);
      map.set(std::move(column));
    }
    for (const char* name : kVectorColumns) {
      if (stored.contains(name)) map.set(stored.take(name));
    }
  }
  return map;
}

EpochMaps::EpochMaps(const std::filesystem::path& folder) {
  series::Store store(folder);
  series::Site site(store);
  Epoch& reference = site.survey().reference;
  frame = site.survey().frame;
  spacing = reference.scale().spacing;
  points.assign(reference.points().begin(), reference.points().end());
  ensure_normals(reference);
  normals = reference.normals;
  const auto rows = std::make_shared<std::vector<Index>>(reference.rows().begin(), reference.rows().end());
  for (const series::EpochRecord& epoch : store.select<series::EpochRecord>("WHERE rank > 0 ORDER BY time")) {
    const std::filesystem::path files = store.folder_of(epoch);
    epochs.push_back({epoch.name, fmt::format("{}, {}", epoch.name, site.readable(epoch.time)),
                      [files, rows, all = site.input().points] { return series::epoch_map(files, all).gather(*rows); },
                      [files] { return read_scan(files / series::kAlignedFile, ReadOptions().verbatim()); }});
  }
  if (epochs.empty()) throw InputError("{}: nothing has been measured yet. Add a scan.", folder.string());
}

}  // namespace stillpoint
