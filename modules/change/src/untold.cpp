#include <fmt/format.h>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/stage/places.hpp"

namespace stillpoint {

void Untold::Surface::operator+=(const Surface& other) {
  area += other.area;
  if (other.largest > largest) std::tie(largest, place) = std::tie(other.largest, other.place);
}

void Untold::tell(const Frame& frame, Findings& findings) const {
  constexpr PerScan<std::array<const char*, 3>> kWords{
      {{"only_in_reference", "the reference", "is hidden now or has gone"},
       {"only_in_current", "the current scan", "was hidden before or is new"}}};
  const auto readable = [&](double area) { return readable_number(area * std::pow(frame.metres_per_unit, 2)); };
  for (std::size_t scan = 0; scan < only.size(); ++scan) {
    const auto& [area, largest, place] = only[scan];
    const auto& [key, owner, question] = kWords[scan];
    if (area == 0) continue;
    findings.record(fmt::format("{}/area", key), area);
    findings.record(fmt::format("{}/place", key), std::vector<double>(place.begin(), place.end()));
    findings.notes.push_back(
        fmt::format("{} m² of surface are only in {}{} around ({}). It cannot be told whether that surface {}.",
                    readable(area), owner, largest < area ? fmt::format(", {} m² of them", readable(largest)) : ",",
                    readable_place(frame, place), question));
  }
}

}  // namespace stillpoint
