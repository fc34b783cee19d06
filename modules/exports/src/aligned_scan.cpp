#include "file_name.hpp"
#include "stillpoint/exports/exports.hpp"
#include "stillpoint/io/read.hpp"
#include "stillpoint/io/write.hpp"

namespace stillpoint {

void move_scan(Scan& scan, const Survey& survey) {
  const Frame& frame = survey.frame;
  const Warp& warp = survey.current.warp();
  const auto move = [&](Eigen::Vector3d& point, std::uint16_t strip) {
    point = frame.to_file(survey.current.pose() * warp.corrected(frame, point, strip));
  };
  const std::vector<std::uint16_t> strips = warp.strips.of_rows(scan);
  parallel_for(scan.points.size(),
               [&](std::size_t i) { move(scan.points[i], strips.empty() ? Strips::kNone : strips[i]); });
  for (Eigen::Vector3d& scanner : scan.scanners) move(scanner, Strips::kNone);
  if (!survey.reference.scan().crs.empty()) scan.crs = survey.reference.scan().crs;
  if (const Scan& reference = survey.reference.scan(); reference.horizontal_unit)
    scan.horizontal_unit = reference.horizontal_unit, scan.vertical_unit = reference.vertical_unit;

  if (!std::ranges::all_of(kNormalAttributes, [&](std::string_view name) { return scan.attributes.contains(name); }))
    return;
  const std::array<Column, 3> before{*scan.attributes.find(kNormalAttributes[0]),
                                     *scan.attributes.find(kNormalAttributes[1]),
                                     *scan.attributes.find(kNormalAttributes[2])};
  for (int axis = 0; axis < 3; ++axis) {
    const Eigen::Vector3d row =
        (frame.turn_to_file() * survey.current.pose().linear() * frame.turn_to_file().transpose()).row(axis);
    const std::span<float> after = scan.attributes.add<float>(std::string(kNormalAttributes[axis]), scan.points.size());
    parallel_for(after.size(), [&](std::size_t i) {
      after[i] =
          static_cast<float>(row.dot(Eigen::Vector3d(before[0].number(i), before[1].number(i), before[2].number(i))));
    });
  }
}

Contract AlignedScanStage::contract() const {
  require_extension(options.file, writable_formats());
  return {.reads = Reads{.doubles = true}, .writes_moved_scan = true};
}

void AlignedScanStage::run(Survey& survey, Findings& /*findings*/) {
  survey.require_current();
  Scan scan = survey.current.scan();
  move_scan(scan, survey);
  write_scan(scan, folder / options.file);
}

}  // namespace stillpoint
