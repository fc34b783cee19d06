#include "readings.hpp"

#include <algorithm>

#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// About one for every third pixel of a figure, which is finer than a hand can point.
constexpr double kMostOnMap = 60'000;

// A reading's tag is its status, or this plus its region. The last tag is that of no point.
constexpr Index kBeforeFirstRegion = 15;
constexpr std::uint8_t kNothing = 255;
constexpr std::int16_t kNotKnown = INT16_MIN;

/// A length on a logarithmic scale of micrometres, with that many steps for each doubling.
float steps_of(double metres, float per_doubling) {
  return std::round(per_doubling * std::log2(1 + static_cast<float>(1e6 * std::abs(metres))));
}

/// Good to three digits, up to 4 km.
std::int16_t exactly(double metres) {
  if (std::isnan(metres)) return kNotKnown;
  return static_cast<std::int16_t>(std::copysign(std::min(steps_of(metres, 1024), 32767.0F), metres));
}

/// Good to 4 %, up to 47 m. Zero if it is not known.
std::uint8_t roughly(double metres) {
  return static_cast<std::uint8_t>(std::fmin(std::fmax(steps_of(metres, 10), 0), 255));
}

}  // namespace

int decimals_of_step(double step) { return std::clamp(-static_cast<int>(std::floor(std::log10(step))), 0, 12); }

Readings::Readings(const Epoch& epoch, bool with_motion)
    : metres_per_unit_(epoch.scale().metres_per_unit),
      displacement_(epoch.columns.get(keys::kDisplacement)),
      lod95_(epoch.columns.get_or_empty(keys::kLod95)),
      status_(epoch.columns.get(keys::kStatus)),
      region_(epoch.columns.get_or_empty(keys::kRegion)) {
  if (with_motion) vectors_.emplace(epoch.columns);
}

nlohmann::json Readings::of(std::span<const Index> points) const {
  const std::size_t stride = vectors_ ? 3 : 2;
  std::vector<std::int16_t> packed(stride * points.size(), 0);
  parallel_for(points.size(), [&](std::size_t k) {
    const Index i = points[k];
    const auto set_bytes = [&](unsigned level, unsigned tag) {
      packed[stride * k + 1] = static_cast<std::int16_t>(tag << 8 | level);
    };
    if (i == kNoIndex) return set_bytes(0, kNothing);
    const Index region = region_.empty() ? 0 : region_[i];
    packed[stride * k] = exactly(metres_per_unit_ * displacement_[i]);
    set_bytes(lod95_.empty() ? 0 : roughly(metres_per_unit_ * lod95_[i]),
              region != 0 && region < kNothing - kBeforeFirstRegion ? kBeforeFirstRegion + region : status_[i]);
    if (vectors_)
      packed[stride * k + 2] =
          vectors_->is_significant(i) ? exactly(metres_per_unit_ * (*vectors_)[i].norm()) : kNotKnown;
  });
  return {{"stride", stride}, {"packed", base64(std::as_bytes(std::span(packed)))}};
}

nlohmann::json Readings::of(const MapSheet& sheet) const {
  const Grid& grid = sheet.grid();
  const int pitch = static_cast<int>(std::ceil(std::sqrt(static_cast<double>(grid.size()) / kMostOnMap)));
  const int columns = (grid.width + pitch - 1) / pitch;
  const int rows = (grid.height + pitch - 1) / pitch;
  std::vector<Index> points(static_cast<std::size_t>(columns) * rows, kNoIndex);
  parallel_for(points.size(), [&](int block) {
    // Its middle, unless that misses a thin piece of surface or of change that its diagonal meets.
    Index& best = points[block];
    for (int step = 0; step < pitch && (best == kNoIndex || status_[best] != kChanged); ++step) {
      const int along = (pitch / 2 + step) % pitch;
      const std::size_t row = std::min(block / columns * pitch + along, grid.height - 1);
      const Index point = sheet.shown()[row * grid.width + std::min(block % columns * pitch + along, grid.width - 1)];
      if (point != kNoIndex && (best == kNoIndex || status_[point] == kChanged)) best = point;
    }
  });
  nlohmann::json readings = of(points);
  readings.update({{"pitch", pitch},
                   {"columns", columns},
                   {"rows", rows},
                   {"unit", unit_name(metres_per_unit_)},
                   {"decimals", decimals_of_step(pitch * grid.cell)}});
  for (int axis = 0; axis < 2; ++axis) {
    const Ruler& ruler = sheet.view().rulers[axis];
    readings["rulers"].push_back({{"name", ruler.name},
                                  {"start", ruler(grid.corner[axis])},
                                  {"step", (axis == 0 ? 1 : -1) * ruler.sign * grid.cell}});
  }
  return readings;
}

}  // namespace stillpoint
