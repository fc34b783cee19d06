#include "bodies.hpp"

#include "stillpoint/core/disjoint_sets.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

bool is_most(int of_small_window) { return 3 * of_small_window >= 2 * kWindowCells[kSmallWindow]; }

bool go_together(const CellMotion& one, const CellMotion& other) {
  return (one.shift() - other.shift()).norm() < std::max(one.shift().norm(), other.shift().norm());
}

/// A window reaches beyond a body, and the floor beside a sliding box fits its motion as well as it fits rest. So the
/// cell's own surface must show the motion, or most of those around it.
bool has_moved(const Cells& cells, std::span<const CellMotion> found, Index cell, double tolerance) {
  const CellMotion& own = found[cell];
  if (!own.is_known || !own.was_followed() || !(own.shift().norm() > std::max<double>(own.lod95, tolerance)))
    return false;
  return own.gain > kClearGain || is_most(cells.count_around(cell, kSmallWindow, [&](Index other) {
           return found[other].gain > kClearGain / 2 && go_together(own, found[other]);
         }));
}

struct Seeds {
  int all = 0;
  int sliding = 0;
  int vague = 0;
  /// In cells: the surface that has clearly risen, and sunk, along its normals.
  float risen = 0;
  float sunk = 0;

  void add(const CellMotion& cell) {
    // A bulge fits no linear motion. What it leaves over does not average out, and on a slope it passes for sliding.
    const float level = kSeedRatio * cell.lod95 * std::sqrt(cell.estimate.lack_of_fit);
    if (!(cell.gain > kClearGain) || cell.shift().norm() <= kSeedRatio * cell.lod95) return;
    ++all;
    vague += cell.lod95 > kVagueLevel * cell.spacing ? 1 : 0;
    sliding += cell.sliding > std::max(level, kSlidingShare * cell.shift().norm()) ? 1 : 0;
  }
  [[nodiscard]] CellFate fate() const {
    // Relief that slides rises here and sinks there. Smooth hills that sag fit a slide too, and so does surface that
    // the current scan ends short of, but only vaguely.
    const bool is_borne_out = std::min(risen, sunk) > kOtherWay * (risen + sunk) || 2 * vague <= all;
    if (all < kFewestSeeds || !is_borne_out) return CellFate::kNotKnown;
    return sliding >= kFewestSeeds && sliding >= kSlidingSeeds * all ? CellFate::kSlid : CellFate::kLifted;
  }
};

}  // namespace

std::vector<CellFate> judge_cells(const Columns& measured, const Cells& cells, std::span<const CellMotion> found,
                                  double tolerance) {
  const std::vector<Index> moved =
      indices_where(cells.size(), [&](Index cell) { return has_moved(cells, found, cell, tolerance); });
  DisjointSets bodies(cells.size());
  for (const Index cell : moved) {
    cells.for_each_around(cell, kSmallWindow, [&](Index other) {
      if (std::ranges::binary_search(moved, other) && go_together(found[cell], found[other])) bodies.join(cell, other);
    });
  }
  std::vector<Seeds> seeds(cells.size());
  const std::span<const float> displacement = measured.get(keys::kDisplacement);
  const std::span<const std::uint8_t> status = measured.get(keys::kStatus);
  for (const Index cell : moved) {
    Seeds& body = seeds[bodies.root(cell)];
    body.add(found[cell]);
    body.risen += cells.share(cell, [&](Index i) { return status[i] == kChanged && displacement[i] > 0; });
    body.sunk += cells.share(cell, [&](Index i) { return status[i] == kChanged && displacement[i] < 0; });
  }
  std::vector<CellFate> of_bodies(cells.size(), CellFate::kNotKnown);
  for (const Index cell : moved) of_bodies[cell] = seeds[bodies.root(cell)].fate();

  std::vector<CellFate> fates = of_bodies;
  parallel_for(cells.size(), [&](Index cell) {
    if (fates[cell] != CellFate::kNotKnown) return;
    const CellMotion& own = found[cell];
    const bool stood_still = own.is_known && own.shift().norm() < own.lod95;
    if (!stood_still && is_most(cells.count_around(cell, kSmallWindow,
                                                   [&](Index other) { return of_bodies[other] == CellFate::kSlid; }))) {
      fates[cell] = CellFate::kCarried;
    } else if (own.is_known && (own.gain > kClearGain || own.sliding < kSeedRatio * own.lod95)) {
      fates[cell] = CellFate::kAlone;
    }
  });
  return fates;
}

}  // namespace stillpoint
