#include "tables.hpp"

#include <fmt/format.h>

#include "stillpoint/deliverables/table_stage.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/result_tables.hpp"

namespace stillpoint {

void TableStage::hand_over(Columns table, const std::string& file, Survey& survey) const {
  if (!folder.empty()) write_csv(table, folder / file);
  survey.products.edit<ResultTables>().by_file[file] = std::move(table);
}

PointTable read_points_for(const Frame& frame, const std::filesystem::path& path, std::vector<std::string> headings,
                           bool needs_heights) {
  const double metres = frame.metres_per_unit;
  PointTable table = read_point_table(path, {std::move(headings), needs_heights, metres, metres * frame.height_scale});
  for (PointTable::Row& row : table.rows) row.value *= row.unit.value_or(metres) / metres;
  return table;
}

std::string why_off_the_scan(const Survey& survey, const Eigen::Vector3d& first_in_file, double nearest) {
  const Frame& frame = survey.frame;
  const Eigen::Vector3d exchanged(first_in_file.y(), first_in_file.x(), first_in_file.z());
  const bool is_exchanged = 10 * frame.to_local(exchanged).norm() < frame.to_local(first_in_file).norm();
  return fmt::format("the nearest is {} from the reference. The first lies at ({}), and the reference around ({}).{}",
                     readable_length(nearest * frame.metres_per_unit), readable_place(frame, first_in_file),
                     readable_place(frame, frame.origin),
                     is_exchanged ? " Its x and y seem to be exchanged: head the columns easting and northing." : "");
}

}  // namespace stillpoint
