#include "stillpoint/stage/warp.hpp"

#include <algorithm>
#include <set>

#include "stillpoint/core/parallel.hpp"

namespace stillpoint {
namespace {

bool comes_before(const Eigen::Vector3d& a, const Eigen::Vector3d& b) {
  return std::ranges::lexicographical_compare(a, b);
}

/// Gives the name of each row's strip.
auto namer(const Scan& scan, bool by_station) {
  // A piece of a scan drops the attribute if it is 0 throughout.
  return [&scan, by_station, lines = scan.attributes.find(Strips::kAttribute)](std::size_t row) -> Eigen::Vector3d {
    Eigen::Vector3d name = Eigen::Vector3d::Zero();
    if (!by_station && lines != nullptr) name.x() = lines->number(row);
    if (by_station && !scan.scanners.empty())
      name = scan.scanners[scan.scanner_of_row.empty() ? 0 : scan.scanner_of_row[row]];
    return name.hasNaN() ? Eigen::Vector3d::Zero() : name;
  };
}

}  // namespace

Strips Strips::of(const Scan& scan, std::span<const Index> rows) {
  for (const bool by_station : {true, false}) {
    const auto name_of = namer(scan, by_station);
    std::set<Eigen::Vector3d, decltype(&comes_before)> names(comes_before);
    for (const Index row : rows) names.insert(name_of(row));
    if (names.size() > 1 && names.size() < kNone) return {by_station, {names.begin(), names.end()}};
  }
  return {};
}

std::vector<std::uint16_t> Strips::of_rows(const Scan& scan) const {
  std::vector<std::uint16_t> places(names.empty() ? 0 : scan.points.size());
  const auto name_of = namer(scan, are_stations);
  parallel_for(places.size(), [&](std::size_t row) {
    const Eigen::Vector3d name = name_of(row);
    const auto found = std::ranges::lower_bound(names, name, comes_before);
    places[row] = found != names.end() && *found == name ? static_cast<std::uint16_t>(found - names.begin()) : kNone;
  });
  return places;
}

Eigen::Vector3d Warp::corrected(const Frame& frame, const Eigen::Vector3d& in_file, std::uint16_t strip) const {
  const Eigen::Vector3d offset = frame.step_to_local(in_file - centre);
  Eigen::Vector3d shift = stretch * offset + offset.dot(dome * offset) * dome_axis;
  if (strip != Strips::kNone) shift += strip_motions[strip].head<3>().cross(offset) + strip_motions[strip].tail<3>();
  return frame.to_local(in_file) + shift;
}

}  // namespace stillpoint
