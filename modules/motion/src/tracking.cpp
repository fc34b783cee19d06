#include "tracking.hpp"

#include <algorithm>

#include "relief_search.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/constants.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

/// Per cell. They bound the work on ground that fits nowhere.
constexpr int kMostSteps = 6;
constexpr int kMostOffers = 10;
/// Of `radius_at_95`, the median of the errors is between 0.34 and 0.55, by their shape.
constexpr float kMedianOfLevel = 0.5F;

std::vector<Index> sorted_once(std::vector<Index> cells) {
  std::ranges::sort(cells);
  cells.erase(std::ranges::unique(cells).begin(), cells.end());
  return cells;
}

template <class Test>
std::vector<Index> those_where(std::span<const Index> cells, const Test& passes) {
  return gather(cells, indices_where(cells.size(), [&](Index k) { return passes(cells[k]); }));
}

}  // namespace

Tracker::Tracker(const Survey& survey, const Cells& cells)
    : survey_(survey),
      cells_(cells),
      reader_(survey, cells),
      readings_(reader_.read_all_at_rest()),
      estimates_(cells.size()),
      states_(cells.size()),
      pose_(survey.alignment().uncertainty_in(survey.frame)),
      systematic_(cells.size(), 0) {
  const std::span<const float> systematic = survey.reference.columns.get_or_empty(keys::kSystematic);
  parallel_for(systematic.empty() ? 0 : cells.size(), [&](Index cell) {
    constexpr Index kAsked = 8;
    FewValues<kAsked> values;
    for (Index k = 0; k < kAsked; ++k) {
      const float value = systematic[cells.points(cell)[k * cells.points(cell).size() / kAsked]];
      if (!std::isnan(value)) values.add(value);
    }
    systematic_[cell] = values.size() > 0 ? values.median() : static_cast<float>(survey.alignment().errors.correlated);
  });
  estimate(indices_where(cells.size(), [&](Index cell) { return readings_[cell].samples > 0; }), kMiddleWindow);
  unexplained_ =
      static_cast<float>(survey.reference.site_wide("unexplained", [&] { return unexplained_on_stable_ground(); }));
}

void Tracker::estimate(std::span<const Index> chosen, WindowSize first) {
  const auto solve = [&](std::size_t k) {
    const Index cell = chosen[k];
    estimates_[cell] = estimate_motion(cells_, readings_, cell, surface(cell).spacing, states_[cell].guess, first);
  };
  parallel_for(chosen.size(), solve, 32);
}

float Tracker::lod95(Index cell, const Eigen::Matrix3f& further) const {
  const Eigen::Vector3d lever = cells_.centre(cell).cast<double>() - pose_.pivot;
  Eigen::Matrix<double, 3, 6> by_pose;
  by_pose << Eigen::Matrix3d::Identity().colwise().cross(lever), Eigen::Matrix3d::Identity();
  const Eigen::Matrix3d of_pose = by_pose * (pose_.covariance + pose_.doubt) * by_pose.transpose();
  const float of_scans = std::pow(systematic_[cell], 2.0F) + std::pow(unexplained_, 2.0F);
  return radius_at_95(estimates_[cell].covariance + further + of_pose.cast<float>() +
                      of_scans * Eigen::Matrix3f::Identity());
}

/// A window blurs a field that bends, as it does beside a shear zone. The neighbours then lie off the cell's own linear
/// motion, and this is their covariance about it. Those that no window shares with it do not blur it.
Eigen::Matrix3f Tracker::unevenness(Index cell) const {
  Eigen::Matrix3f sum = Eigen::Matrix3f::Zero();
  float count = 0;
  cells_.for_each_around(cell, kSmallWindow, [&](Index other) {
    const Point off =
        estimates_[other].motion.shift - estimates_[cell].motion.at(cells_.centre(other) - cells_.centre(cell));
    if (other == cell || !estimates_[other].is_fixed || off.norm() > kSameBody * surface(cell).spacing) return;
    sum += off * off.transpose();
    ++count;
  });
  return sum / std::max(count, 1.0F);
}

/// The bound keeps a gentle slide from explaining itself away, as it does along the normals.
float Tracker::unexplained_on_stable_ground() const {
  const std::span<const std::uint8_t> stable = survey_.reference.columns.get(keys::kStable);
  const std::vector<Index> still = indices_where(cells_.size(), [&](Index cell) {
    return estimates_[cell].is_fixed && cells_.share(cell, [&](Index i) { return stable[i] == 1; }) > 0.5F;
  });
  const auto lacking = [&](std::size_t k) {
    const Index cell = still[k];
    return std::pow(estimates_[cell].motion.shift.norm() / kMedianOfLevel, 2.0F) - std::pow(lod95(cell), 2.0F);
  };
  const double deviation =
      std::sqrt(std::fmax(0, median(sample_of(still.size(), lacking, 2000)))) / kRadiusPerDeviation;
  return static_cast<float>(std::min(deviation, method::kMostCorrelated * survey_.alignment().errors.noise));
}

bool Tracker::has_moved(Index cell) const {
  return estimates_[cell].is_fixed && estimates_[cell].motion.shift.norm() > lod95(cell);
}

bool Tracker::is_lost(Index cell) const { return !estimates_[cell].is_fixed && surface(cell).has_relief; }

/// Costs from few samples and from many do not compare well.
void Tracker::read_closely_at_rest(std::span<const Index> chosen) {
  const std::vector<Index> fresh =
      those_where(chosen, [&](Index cell) { return std::isnan(states_[cell].cost_at_rest); });
  const std::vector<Reading> readings = reader_.read(fresh, std::vector<LocalMotion>(fresh.size()));
  for (std::size_t k = 0; k < fresh.size(); ++k) {
    readings_[fresh[k]] = readings[k];
    states_[fresh[k]].cost_at_rest = readings[k].cost;
  }
}

/// Each cell tries the first offer that it gets, and takes it if it fits better. Returns those that did.
std::vector<Index> Tracker::take_better(std::vector<Offer> offers) {
  std::ranges::stable_sort(offers, {}, &Offer::cell);
  offers.erase(std::ranges::unique(offers, {}, &Offer::cell).begin(), offers.end());
  std::vector<Index> chosen;
  std::vector<LocalMotion> guesses;
  for (const auto& [cell, motion] : offers) {
    if (!(surface(cell).spacing > 0) || states_[cell].offers++ >= kMostOffers) continue;
    chosen.push_back(cell);
    guesses.push_back(motion);
  }
  read_closely_at_rest(chosen);
  const std::vector<Reading> readings = reader_.read(chosen, guesses);
  std::vector<Index> takers;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    const Index cell = chosen[k];
    const float margin = estimates_[cell].is_fixed ? kClearGain : 0;
    if (!(readings[k].cost < readings_[cell].cost - margin)) continue;
    readings_[cell] = readings[k];
    states_[cell].guess = guesses[k];
    states_[cell].steps = 0;
    takers.push_back(cell);
  }
  return takers;
}

std::vector<Tracker::Offer> Tracker::offers_from(std::span<const Index> givers) const {
  std::vector<Offer> offers;
  for (const Index giver : givers) {
    if (!has_moved(giver)) continue;
    const LocalMotion& motion = estimates_[giver].motion;
    cells_.for_each_around(giver, kSmallWindow, [&](Index cell) {
      const Point shift = motion.at(cells_.centre(cell) - cells_.centre(giver));
      const float leeway = estimates_[cell].is_fixed ? 2 * kLinearRange : kLinearRange;
      if ((shift - states_[cell].guess.shift).norm() > leeway * surface(cell).spacing)
        offers.push_back({cell, {shift, motion.gradient}});
    });
  }
  return offers;
}

/// Refines these cells, which have just been read, and hands what they find on to their neighbours until nothing
/// changes any more.
void Tracker::settle(std::vector<Index> active) {
  while (!active.empty()) {
    estimate(active, kSmallWindow);
    std::vector<Index> stepping;
    std::vector<LocalMotion> guesses;
    for (const Index cell : active) {
      State& state = states_[cell];
      const LocalMotion& motion = estimates_[cell].motion;
      const float step = (motion.shift - state.guess.shift).norm() / surface(cell).spacing;
      // A step of several spacings is no refinement, but a direction that nothing holds.
      const bool refines = step > kSettled && step < 6 * kLinearRange;
      if (!refines || state.steps++ >= kMostSteps) continue;
      stepping.push_back(cell);
      guesses.push_back(motion);
    }
    const std::vector<Reading> readings = reader_.read(stepping, guesses);
    for (std::size_t k = 0; k < stepping.size(); ++k) {
      // Beside a shear zone, the window would drag a cell away from where its own surface fits.
      if (readings[k].cost > readings_[stepping[k]].cost + 2 * kClearGain) {
        states_[stepping[k]].steps = kMostSteps;
        continue;
      }
      readings_[stepping[k]] = readings[k];
      states_[stepping[k]].guess = guesses[k];
    }
    std::ranges::copy(take_better(offers_from(active)), std::back_inserter(stepping));
    active = sorted_once(std::move(stepping));
  }
}

void Tracker::follow_small_shifts() {
  std::vector<std::uint8_t> points_away(cells_.size());
  parallel_for(
      cells_.size(),
      [&](Index cell) {
        const Point& shift = estimates_[cell].motion.shift;
        points_away[cell] = has_moved(cell) &&
                            (sliding(cell, shift) > lod95(cell) || shift.norm() > kLinearRange * surface(cell).spacing);
      },
      256);
  const std::vector<Index> active = indices_where(cells_.size(), [&](Index cell) { return points_away[cell] != 0; });
  read_closely_at_rest(active);
  settle(active);
}

void Tracker::try_expected(const ExpectedMotion& expected) {
  if (expected.places.empty()) return;
  std::vector<Point> local(expected.places.size());
  std::ranges::transform(expected.places, local.begin(), [&](const Eigen::Vector3d& place) -> Point {
    return survey_.frame.to_local(place).cast<float>();
  });
  const KdTree places(local);
  const std::vector<Nearest> nearest = find_nearest(places, cells_.centres().points());
  std::vector<Offer> offers;
  for (Index cell = 0; cell < cells_.size(); ++cell) {
    constexpr float kNear = 16;  // In spacings: two cells.
    const float spacing = surface(cell).spacing;
    const Point& shift = expected.vectors[places.input_index()[nearest[cell].index]];
    if (!(std::sqrt(nearest[cell].squared_distance) < kNear * spacing)) continue;
    states_[cell].expected = shift;
    if ((shift - states_[cell].guess.shift).norm() > spacing) offers.push_back({cell, {shift}});
  }
  settle(take_better(std::move(offers)));
}

/// One per large window of lost cells, from the middle of such ground outwards. Relief that has moved leaves changes
/// along the normals, so ground without any gets only a few, in case the levels of detection hide them.
std::vector<Index> Tracker::choose_seeds() const {
  constexpr std::size_t kCellsPerBlindSeed = 1000;
  constexpr float kChangedShare = 0.2F;
  const std::span<const std::uint8_t> status = survey_.reference.columns.get(keys::kStatus);
  const auto is_expected = [&](Index cell) { return !states_[cell].expected.isZero(0); };
  const auto shows_change = [&](Index cell) {
    return is_expected(cell) || cells_.share(cell, [&](Index i) { return status[i] == kChanged; }) > kChangedShare;
  };
  std::vector<Index> lost = indices_where(cells_.size(), [&](Index cell) {
    return is_lost(cell) &&
           (is_expected(cell) || cells_.share(cell, [&](Index i) { return is_measured(status[i]); }) > 0.5F);
  });
  std::vector<int> company(cells_.size());
  for (const Index cell : lost)
    company[cell] = cells_.count_around(cell, kMiddleWindow, [&](Index other) { return is_lost(other); });
  std::erase_if(lost, [&](Index cell) { return company[cell] < 4; });
  std::ranges::stable_sort(lost, std::greater(), [&](Index cell) { return company[cell]; });

  std::vector<std::uint8_t> is_served(cells_.size());
  std::vector<Index> seeds;
  std::vector<Index> blind;
  for (const bool wants_change : {true, false}) {
    for (const Index cell : lost) {
      if (is_served[cell] != 0 || (wants_change && !shows_change(cell))) continue;
      (wants_change ? seeds : blind).push_back(cell);
      cells_.for_each_around(cell, kLargeWindow, [&](Index other) { is_served[other] = 1; });
    }
  }
  for (const Index k : even_sample(static_cast<Index>(blind.size()), 1 + cells_.size() / kCellsPerBlindSeed))
    seeds.push_back(blind[k]);
  return seeds;
}

std::optional<Point> Tracker::search_around(Index seed, std::optional<float> reach) const {
  const Point& expected = states_[seed].expected;
  Cutout cutout{{}, cells_.centre(seed) + expected, Point::Zero(), surface(seed).spacing};
  cells_.for_each_around(seed, kMiddleWindow, [&](Index cell) {
    if (estimates_[cell].is_fixed) return;
    for (const Index i : cells_.points(cell)) cutout.points.emplace_back(survey_.reference.points()[i] + expected);
    cutout.normal += surface(cell).normal;
  });
  if (!(cutout.normal.norm() > 0)) return {};
  cutout.normal.normalize();
  const std::optional<Point> shift =
      search_for_relief(cutout, survey_.current.tree(), reach.value_or(kUsualReach * cutout.spacing));
  if (!shift) return {};
  // Surface that was there all along is no counterpart, however like this one it looks.
  const Point target = cutout.centre + *shift;
  const Index there = find_nearest(cells_.centres(), {&target, 1}, 6 * cutout.spacing).front().index;
  if (there != kNoIndex && estimates_[there].is_fixed && !has_moved(there) && kept_shape(there)) return {};
  return expected + *shift;
}

void Tracker::search(std::optional<float> reach) {
  const std::vector<Index> seeds = choose_seeds();
  // One find spreads over a whole body, so a few seeds go first and may spare the others.
  constexpr Index kTurns = 8;
  for (const bool is_first : {true, false}) {
    const std::vector<Index> open = gather<Index>(seeds, indices_where(seeds.size(), [&](Index k) {
                                                    return (k % kTurns == 0) == is_first && is_lost(seeds[k]);
                                                  }));
    std::vector<std::optional<Point>> shifts(open.size());
    parallel_for(open.size(), [&](std::size_t k) { shifts[k] = search_around(open[k], reach); }, 1);
    std::vector<Offer> offers;
    for (std::size_t k = 0; k < open.size(); ++k) {
      if (shifts[k])
        cells_.for_each_around(open[k], kSmallWindow, [&](Index cell) { offers.push_back({cell, {*shifts[k]}}); });
    }
    settle(take_better(std::move(offers)));
  }
}

bool Tracker::kept_shape(Index cell) const {
  FewValues<kWindowCells[kMiddleWindow]> misfits;
  cells_.for_each_around(cell, kMiddleWindow, [&](Index other) {
    if (estimates_[other].is_fixed && readings_[other].samples > 0 && misfits.size() < kWindowCells[kMiddleWindow])
      misfits.add(readings_[other].misfit);
  });
  return misfits.size() > 0 && readings_[cell].misfit < misfits.median() + kOtherShape;
}

std::vector<CellMotion> Tracker::finish() {
  // A cell that settled early has not yet seen the readings of those that came after it.
  const std::vector<Index> followed =
      indices_where(cells_.size(), [&](Index cell) { return !std::isnan(states_[cell].cost_at_rest); });
  settle(followed);
  estimate(followed, kSmallWindow);

  std::vector<CellMotion> found(cells_.size());
  const auto conclude = [&](Index cell) {
    if (!estimates_[cell].is_fixed) return;
    const bool is_settled =
        (estimates_[cell].motion.shift - readings_[cell].guess).norm() < 2 * kLinearRange * surface(cell).spacing;
    const float gain = states_[cell].cost_at_rest - readings_[cell].cost;
    const Eigen::Matrix3f blur = std::isnan(gain) ? Eigen::Matrix3f::Zero() : unevenness(cell);
    const bool is_sharp =
        std::isnan(gain) || radius_at_95(estimates_[cell].covariance + blur) < kWorstLevel * surface(cell).spacing;
    const bool is_borne_out = kept_shape(cell) || gain > 2 * kClearGain;
    found[cell] = {estimates_[cell], surface(cell).spacing, sliding(cell, estimates_[cell].motion.shift),
                   // The neighbours' windows overlap this one, so they show about half of that variance.
                   lod95(cell, 2 * blur), gain, readings_[cell].misfit, is_settled && is_sharp && is_borne_out};
  };
  parallel_for(found.size(), conclude, 256);
  return found;
}

}  // namespace stillpoint
