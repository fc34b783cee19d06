#include "prior.hpp"

#include "pairs.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/job/stored_result.hpp"

namespace stillpoint::series {

std::optional<Prior> prior_from(Site& site, const EpochRecord& predecessor) {
  if (predecessor.is_reference()) return std::nullopt;
  const auto flags = [&](const char* file, ColumnKey<std::uint8_t> key) {
    Column column = read_columns(site.store.file(predecessor, file), site.input().points).take(key);
    return std::get<std::vector<std::uint8_t>>(std::move(column.values));
  };
  // Not from transform.txt, which also changes the unit.
  const StoredResult record(site.store.file(predecessor, "run.json").parent_path());
  return Prior{.last_pose = record.frame.motion_to_file(record.pose),
               .calm = flags(kHistoryFile, kCalm),
               .stable_part = static_cast<double>(std::ranges::count(flags(kCumulativeFile, keys::kStable), 1)) /
                              static_cast<double>(site.input().points),
               .predecessor = [&site, predecessor](const Frame& frame) {
                 return aligned_epoch(site.store, predecessor, frame);
               }};
}

}  // namespace stillpoint::series
