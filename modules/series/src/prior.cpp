#include "prior.hpp"

#include "pairs.hpp"
#include "stillpoint/io/column_file.hpp"
#include "stillpoint/job/stored_result.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {

std::optional<Prior> prior_from(Site& site, const EpochRecord& predecessor) {
  if (predecessor.is_reference()) return std::nullopt;
  const auto flags = [&](const char* file, ColumnKey<std::uint8_t> key) {
    Column column =
        read_columns(site.store.file(predecessor, file), site.input().points, std::array<std::string_view, 1>{key})
            .take(key);
    return std::get<std::vector<std::uint8_t>>(std::move(column.values));
  };
  // Not from transform.txt, which also changes the unit.
  const StoredResult record(site.store.file(predecessor, "run.json").parent_path());
  return Prior{.last_pose = record.frame.motion_to_file(record.pose),
               .calm = flags(kHistoryFile, kCalm),
               .stable_part = static_cast<double>(std::ranges::count(flags(kCumulativeFile, keys::kStable), 1)) /
                              static_cast<double>(site.input().points),
               .predecessor = [&site, predecessor](const Frame& frame) {
                 return Epoch(std::make_shared<Scan>(aligned_scan(site.store, predecessor)), frame);
               }};
}

ExpectedMotion expected_motion(Site& site, double time) {
  const auto read = [&](const EpochRecord& epoch) {
    std::vector<std::string_view> names(kVectorColumns.begin(), kVectorColumns.end());
    names.emplace_back(keys::kStatus);
    return epoch.is_reference() ? Columns()
                                : read_columns(site.store.file(epoch, kCumulativeFile), site.input().points, names);
  };
  const EpochRecord last = site.predecessor(time);
  const Columns last_columns = read(last);
  const Vectors vectors(last_columns);
  const std::vector<Index> moved =
      indices_where(last_columns.rows(), [&, status = last_columns.get_or_empty(keys::kStatus)](Index row) {
        return status[row] == kChanged && vectors.is_significant(row);
      });
  if (moved.empty()) return {};
  const EpochRecord before = site.predecessor(last.time);
  const Columns earlier_columns = read(before);
  const Vectors earlier(earlier_columns);
  const auto ahead = static_cast<float>((time - last.time) / (last.time - before.time));
  constexpr std::size_t kPointsPerGuess = 8;  // Several for each cell of the field.
  ExpectedMotion expected;
  for (const Index k : even_sample(static_cast<Index>(moved.size()), moved.size() / kPointsPerGuess)) {
    const Index row = moved[k];
    const Point from = earlier.is_known(row) ? earlier[row] : (before.is_reference() ? Point::Zero() : vectors[row]);
    expected.places.push_back(site.input().scan->points[row]);
    expected.vectors.emplace_back(vectors[row] + ahead * (vectors[row] - from));
  }
  return expected;
}

}  // namespace stillpoint::series
