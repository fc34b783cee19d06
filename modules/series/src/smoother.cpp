#include "smoother.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "stillpoint/core/column_keys.hpp"
#include "stillpoint/core/statistics.hpp"

namespace stillpoint::series {
namespace {

/// The velocity may wander by this many deviations of one scan per interval, in each interval. The filter then
/// remembers about 30 epochs.
constexpr double kWander = 0.01;
/// Ground that moves may also change its pace by this share in each interval.
constexpr double kChangeOfPace = 0.15;
/// The weight of the newest surprise in their running mean, which so spans about six epochs.
constexpr double kDriftWeight = 0.3;
/// A running mean that is this many of its deviations from zero shows that the filter lags, and what is beyond that
/// counts this many times as an error of the level. In simulations, these keep nine values in ten within their lod95
/// under a steady acceleration, and cost ground at rest a tenth of its sensitivity.
constexpr double kLagging = 2;
constexpr double kLagWeight = 2;
/// A measurement that is this many deviations off the forecast is a jump, and no noise.
constexpr double kJump = 3.5;

constexpr std::array kStateColumns{"offset", "level", "rate", "c_oo", "c_ol", "c_or",
                                   "c_ll",   "c_lr",  "c_rr", "held", "drift"};

/// A Kalman filter for one point. The reference's noise there is in every measurement alike, so it is an unknown too.
/// Without that, averaging would find it again and again, and call it change.
struct Filter {
  /// What is measured while nothing has moved, what is measured now, and the rate of the latter.
  double offset, level, rate;
  /// Their covariances.
  double oo, ol, or_, ll, lr, rr;
  /// The last measurement if it was a jump, which may yet prove to be a passing truck. Otherwise NaN.
  double held;
  /// The running mean of the surprises, in their deviations.
  double drift;

  /// At the reference's time. `noise` is the variance of one scan.
  static Filter start(double noise, double interval) {
    return {0, 0, 0, noise, noise, 0, noise, 0, 8 * noise / (interval * interval), NAN, 0};
  }

  void forecast(double time, double noise, double interval) {
    const double sure_rate_squared = std::max(0.0, rate * rate - kSigmasAt95 * kSigmasAt95 * rr);
    const double wander =
        (kWander * kWander * noise / (interval * interval) + kChangeOfPace * kChangeOfPace * sure_rate_squared) /
        interval;
    level += rate * time;
    ol += or_ * time;
    ll += time * (2 * lr + time * (rr + wander * time / 3));
    lr += time * (rr + wander * time / 2);
    rr += wander * time;
  }

  /// Surprises that keep their sign make it doubt its level and its rate, so that it catches up.
  void allow_for_lag(double surprise, double noise, double since_last) {
    drift = std::lerp(std::isnan(drift) ? 0 : drift, surprise / std::sqrt(ll + noise), kDriftWeight);
    const double by_chance = kLagging * kLagging * kDriftWeight / (2 - kDriftWeight);
    const double lag_squared = kLagWeight * std::max(0.0, drift * drift - by_chance) * (ll + noise);
    const double per_time = kDriftWeight / since_last;
    ll += lag_squared, lr += lag_squared * per_time, rr += lag_squared * per_time * per_time;
  }

  /// Returns whether it took the measurement in.
  bool observe(double measured, double noise, double since_last) {
    const double surprise = measured - level;
    const double before = std::exchange(held, NAN);
    if (surprise * surprise < kJump * kJump * (ll + noise)) {
      allow_for_lag(surprise, noise, since_last);
      const double spread = ll + noise;
      const std::array gain{ol / spread, ll / spread, lr / spread};
      offset += gain[0] * surprise, level += gain[1] * surprise, rate += gain[2] * surprise;
      oo -= gain[0] * ol, or_ -= gain[0] * lr, rr -= gain[2] * lr;
      ol -= gain[0] * ll, lr -= gain[1] * lr, ll -= gain[1] * ll;
      return true;
    }
    if (!((before - level + rate * since_last) * surprise > 0)) {
      held = measured;
      return false;
    }
    // Twice the same way: it starts afresh from the last two, and keeps only what it knows of the reference.
    *this = {offset, measured,           (measured - before) / since_last,      oo,  0, 0,
             noise,  noise / since_last, 2 * noise / (since_last * since_last), NAN, 0};
    return true;
  }
};

using Numbers = std::array<double, kStateColumns.size()>;
static_assert(sizeof(Filter) == sizeof(Numbers));

}  // namespace

void calibrate(std::span<const float> displacement, std::span<float> lod95, std::span<const std::uint8_t> stable) {
  const double typical = median(sample_of(
      stable.size(), [&](std::size_t i) { return stable[i] != 0 ? std::abs(displacement[i]) / lod95[i] : kUnknown; }));
  const auto factor = static_cast<float>(std::fmax(1, typical * kSigmasAt95 * kSigmaPerMad));
  parallel_for(lod95.size(), [&](std::size_t i) { lod95[i] *= factor; });
}

Columns smooth_epoch(Columns& state, const Columns& measured, const Pace& pace) {
  const std::span<const float> raw = measured.get(keys::kDisplacement);
  const std::span<const float> raw_lod95 = measured.get(keys::kLod95);
  std::array<std::span<float>, kStateColumns.size()> stored;
  for (std::size_t k = 0; k < stored.size(); ++k) {
    stored[k] = state.edit_or_add<float>(kStateColumns[k], raw.size(), kUnknown);
  }
  Columns smoothed;
  const std::span<float> displacement = smoothed.add(keys::kDisplacement, raw.size(), kUnknown);
  const std::span<float> lod95 = smoothed.add(keys::kLod95, raw.size(), kUnknown);
  const std::span<float> velocity = smoothed.add<float>("velocity", raw.size(), kUnknown);

  parallel_for(raw.size(), [&](std::size_t i) {
    Numbers numbers{};
    for (std::size_t k = 0; k < numbers.size(); ++k) numbers[k] = stored[k][i];
    auto filter = std::bit_cast<Filter>(numbers);
    const bool is_measured = !std::isnan(raw[i] + raw_lod95[i]);
    const bool is_new = std::isnan(filter.offset);
    if (is_new && !is_measured) return;
    // Half of a pair's variance is each scan's.
    const double noise = is_measured ? std::pow(raw_lod95[i] / kSigmasAt95, 2) / 2 : filter.oo;
    if (is_new) filter = Filter::start(noise, pace.usual);
    filter.forecast(is_new ? pace.since_reference : pace.since_last, noise, pace.usual);
    if (!is_measured) {
      filter.held = NAN;
    } else if (filter.observe(raw[i], noise, pace.since_last)) {
      displacement[i] = static_cast<float>(filter.level - filter.offset);
      lod95[i] =
          static_cast<float>(kSigmasAt95 * std::sqrt(std::max(filter.ll + filter.oo - 2 * filter.ol, 0.01 * noise)));
      velocity[i] = static_cast<float>(filter.rate);
    } else {
      displacement[i] = raw[i];
      lod95[i] = raw_lod95[i];
    }
    numbers = std::bit_cast<Numbers>(filter);
    for (std::size_t k = 0; k < numbers.size(); ++k) stored[k][i] = static_cast<float>(numbers[k]);
  });
  // The filter takes errors to be independent from epoch to epoch, and weather and instruments are not.
  calibrate(displacement, lod95, measured.get(keys::kStable));
  return smoothed;
}

}  // namespace stillpoint::series
