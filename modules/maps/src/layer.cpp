#include "stillpoint/maps/layer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/column_keys.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/drawing/svg.hpp"
#include "stillpoint/motion/vectors.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Paint = Layer::Paint;

/// The palette holds white, black, the ramp, and then each key in its shades. An odd ramp has a step for zero.
constexpr int kFirstStep = 2;
constexpr int kSteps = 101;
constexpr int kShades = 12;

constexpr Colour kPale = from_hex(0xe4e4e4);
constexpr const char* kUnchangedKey = "No change found";
const Layer::Key kNotMeasured{"Not measured", from_hex(0x808080), true};

}  // namespace

double round_range(double at_least) {
  if (!(at_least > 0) || !std::isfinite(at_least)) return 1;
  const double unit = round_step(at_least / 10);
  return std::ceil(at_least / unit) * unit;
}

ShownUnit ShownUnit::of_data(double metres_per_unit) { return {unit_name(metres_per_unit), 1}; }

ShownUnit ShownUnit::suiting(double size, double metres_per_unit) {
  return size * metres_per_unit < 1 ? ShownUnit{"mm", 1e3 * metres_per_unit} : ShownUnit{"m", metres_per_unit};
}

std::string Layer::Ramp::label(double place) const {
  const double value = std::lerp(low, high, place) * factor;
  // Enough digits to tell the labels apart, however far from zero they lie.
  const double digits =
      3 + std::log10(std::max(1.0, std::abs(value / ((high - low) * factor))) * std::max(1.0, std::abs(value) / 100));
  return fmt::format("{}{:.{}g}", diverging && value > 0 ? "+" : "", value,
                     std::min(static_cast<int>(std::ceil(digits)), 15));
}

std::uint8_t Layer::code_of_key(int key, float light) {
  const int shade = std::clamp(static_cast<int>(light * kShades), 0, kShades - 1);
  return static_cast<std::uint8_t>(kFirstStep + kSteps + key * kShades + shade);
}

std::uint8_t Layer::code(Index point, float light) const {
  const Paint with = paint(point);
  if (with.key >= 0) return code_of_key(with.key, light);
  const double step = (with.value - ramp->low) / (ramp->high - ramp->low) * kSteps;
  return static_cast<std::uint8_t>(kFirstStep + (step > 0 ? std::min(step, kSteps - 1.0) : 0));
}

std::vector<Colour> Layer::palette() const {
  std::vector<Colour> colours{from_hex(0xffffff), kBlack};
  for (int step = 0; step < kSteps; ++step) colours.push_back(ramp.value_or(Ramp{}).at(step / (kSteps - 1.0)));
  for (const Key& key : keys) {
    for (int shade = 0; shade < kShades; ++shade)
      colours.push_back(darkened(key.colour, std::lerp(0.66, 1, shade / (kShades - 1.0))));
  }
  return colours;
}

double displacement_range(const Columns& change) {
  const std::span<const std::uint8_t> status = change.get(keys::kStatus);
  return displacement_range(change, indices_where(status.size(), [&](Index i) { return status[i] == kChanged; }));
}

double displacement_range(const Columns& change, std::span<const Index> changed) {
  const std::span<const float> displacement = change.get(keys::kDisplacement);
  const std::span<const float> lod95 = change.get(keys::kLod95);
  const double large =
      quantile(sample_of(changed.size(), [&](std::size_t k) { return std::abs(displacement[changed[k]]); }), 0.98);
  return round_range(std::fmax(large, 4 * median(sample_of(lod95))));
}

Layer displacement_layer(const Columns& change, double range, const ShownUnit& unit, Showing showing) {
  Layer layer{
      fmt::format("Displacement ({})", unit.name), Layer::Ramp{-range, range, true, unit.factor}, {kNotMeasured}};
  if (showing == Showing::kChangedOnly) layer.keys.push_back({kUnchangedKey, kPale});
  layer.paint = [values = change.get(keys::kDisplacement), status = change.get(keys::kStatus), showing](Index i) {
    if (!is_measured(status[i]) || std::isnan(values[i])) return Paint{.key = 0};
    return status[i] == kUnchanged && showing == Showing::kChangedOnly ? Paint{.key = 1} : Paint{values[i]};
  };
  return layer;
}

Layer detection_layer(const Columns& change, const ShownUnit& unit) {
  const std::span<const float> lod95 = change.get(keys::kLod95);
  const double high = quantile(sample_of(lod95), 0.95);
  return {fmt::format("Level of detection ({})", unit.name),
          Layer::Ramp{0, round_range(1.25 * high * unit.factor) / unit.factor, false, unit.factor},
          {kNotMeasured},
          [lod95](Index i) { return Paint{lod95[i], std::isnan(lod95[i]) ? 0 : -1}; }};
}

Layer motion_layer(const Columns& change, const ShownUnit& unit) {
  const Vectors vectors(change);
  const std::span<const std::uint8_t> status = change.get(keys::kStatus);
  const std::vector<Index> moved =
      indices_where(status.size(), [&](Index i) { return status[i] == kChanged && vectors.is_known(i); });
  const double high = quantile(sample_of(moved.size(), [&](std::size_t k) { return vectors[moved[k]].norm(); }), 0.98);
  return {fmt::format("Length of the motion ({})", unit.name),
          Layer::Ramp{0, round_range(high * unit.factor) / unit.factor, false, unit.factor},
          {{"Motion not known", kNotMeasured.colour, true},
           {kUnchangedKey, kPale},
           {"Changed, but motion not known", kVermilion, true}},
          [vectors, status](Index i) {
            if (!vectors.is_known(i)) return Paint{.key = status[i] == kChanged ? 2 : 0};
            return status[i] == kChanged ? Paint{vectors[i].norm()} : Paint{.key = 1};
          }};
}

Layer status_layer(const Columns& change) {
  return {"Status",
          std::nullopt,
          {{kUnchangedKey, kPale},
           {"Changed", kVermilion},
           {"Not in the current scan", kNotMeasured.colour, true},
           {"No clear surface", kPurple, true},
           {"Left out", kBlue, true},
           {"Plants", kGreen, true}},
          [status = change.get(keys::kStatus)](Index i) { return Paint{.key = status[i]}; },
          kVegetation};
}

Layer stable_layer(const Columns& change) {
  Layer layer{"Stable ground", std::nullopt, {{"Not used", kPale}, {"Stood still", kGreen}}};
  const Column* second = change.find(keys::kSecondBody);
  if (second != nullptr) layer.keys = {layer.keys[0], {"First rigid part", kGreen}, {"Second rigid part", kOrange}};
  layer.paint = [stable = change.find(keys::kStable), second](Index i) {
    return Paint{.key = stable->number(i) == 1 ? 1 : (second != nullptr && second->number(i) == 1 ? 2 : 0)};
  };
  return layer;
}

Layer column_layer(const Column& column) {
  Layer layer{column.name};
  if (!column.words.empty() && column.words.size() < kDistinctColours.size()) {
    for (std::size_t k = 0; k < column.words.size(); ++k) layer.keys.push_back({column.words[k], kDistinctColours[k]});
    layer.paint = [&column, last = layer.keys.size() - 1.0](Index i) {
      return Paint{.key = static_cast<int>(std::fmin(std::fmax(column.number(i), 0), last))};
    };
    return layer;
  }
  // Relative to one of them, since a float cannot tell two GPS times apart.
  const double first = std::isfinite(column.number(0)) ? column.number(0) : 0;
  const std::vector<float> values = sample_of(column.size(), [&](std::size_t i) { return column.number(i) - first; });
  Layer::Ramp ramp{first + quantile(values, 0.01), first + quantile(values, 0.99)};
  if (!(ramp.high > ramp.low)) ramp = {first + quantile(values, 0), first + quantile(values, 1)};
  if (!(ramp.high > ramp.low)) ramp = {std::fmin(ramp.low, 0), std::fmax(ramp.high, 1)};
  if (ramp.low < 0 && ramp.high > 0) {
    const double range = round_range(std::max(-ramp.low, ramp.high));
    ramp = {-range, range, true};
  }
  layer.ramp = ramp;
  layer.keys = {{"No value", kNotMeasured.colour, true}};
  layer.paint = [&column](Index i) { return Paint{column.number(i), std::isnan(column.number(i)) ? 0 : -1}; };
  return layer;
}

}  // namespace stillpoint
