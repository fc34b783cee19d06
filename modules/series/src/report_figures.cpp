#include "report_figures.hpp"

#include <chrono>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/maps/map_figure.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint::series {
namespace {

using Mark = Chart::Mark;

/// More marks than this run into each other.
constexpr std::size_t kMostMarked = 30;
constexpr std::size_t kPartsPlotted = 3;
/// A limit that is this many times the largest value would press the curve flat, and is only named.
constexpr double kFarLimit = 10;
constexpr double kDaysToTickMonths = 70;

/// At the starts of months or years, between these days since 1970. As many as fit on a phone.
std::vector<Tick> month_ticks(double first, double last) {
  namespace chrono = std::chrono;
  constexpr double kMostTicks = 4;
  const double least_step = (last - first) / 30.4 / kMostTicks;
  constexpr std::array kSteps{1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200};
  const int step = *std::ranges::lower_bound(kSteps.begin(), kSteps.end() - 1, least_step);
  const chrono::year_month_day start(chrono::sys_days(chrono::days(static_cast<int>(first))));
  std::vector<Tick> ticks;
  for (int month = 12 * static_cast<int>(start.year()) / step * step;; month += step) {
    const chrono::sys_days day(chrono::year(month / 12) / (month % 12 + 1) / 1);
    const auto value = static_cast<double>(day.time_since_epoch().count());
    if (value > last) return ticks;
    const std::string year = std::to_string(month / 12);
    if (value >= first) ticks.push_back({value, step < 12 ? fmt::format("{}-{:02}", year, month % 12 + 1) : year});
  }
}
/// A mean over less than this share of what is usually seen is of other ground, and is drawn apart.
constexpr double kPartlySeen = 0.5;
/// Pale, and far from the red and the blue of a displacement. The palette has room for no more.
constexpr std::array kZoneColours{from_hex(0xb8e0a8), from_hex(0xf3e48a), from_hex(0xd9c2ea),
                                  from_hex(0x9fded6), from_hex(0xd9c9a3), from_hex(0x8fbf8f)};

class TimeAxis {
 public:
  explicit TimeAxis(const Watch& watch) : site_(watch.site), last_(day_of(watch.newest.time)) {
    usual_ = (last_ - day_of(site_.reference.time)) / std::max(1.0, watch.measured.rank);
  }

  [[nodiscard]] double day_of(double time) const {
    return (time - (site_.is_dated() ? 0 : site_.reference.time)) / kSecondsPerDay;
  }

  [[nodiscard]] Chart chart(const std::string& quantity, double height) const {
    const double first = day_of(site_.reference.time);
    Chart empty{.x = {site_.is_dated() ? "Time (UTC)" : "Epoch", {first, last_ + 0.03 * (last_ - first)}},
                .y = {quantity, {0}},
                .height = height};
    if (!site_.is_dated()) return empty;
    if (last_ - first > kDaysToTickMonths) {
      empty.x.ticks = month_ticks(first, last_);
      return empty;
    }
    const bool in_hours = last_ - first < 3;
    const double per_day = in_hours ? 24 : 1;
    // As many dates as fit on a phone.
    for (const Tick& tick : round_ticks(per_day * first, per_day * last_, 3)) {
      const std::string time = site_.readable(tick.value / per_day * kSecondsPerDay);
      empty.x.ticks.push_back({tick.value / per_day, in_hours ? time.substr(5) : time.substr(0, 10)});
    }
    return empty;
  }

  /// With a gap wherever far more time passed than usual.
  void extend(Chart::Series& line, double time, double value) const {
    if (line.mark == Mark::kLine && !line.x.empty() && day_of(time) - line.x.back() > 3 * usual_) {
      line.x.push_back(day_of(time));
      line.y.push_back(NAN);
    }
    line.x.push_back(day_of(time));
    line.y.push_back(value);
  }

  [[nodiscard]] Chart::Series level(const std::string& name, double value, Colour colour) const {
    return {name, Mark::kLine, {day_of(site_.reference.time), last_}, {value, value}, {}, colour};
  }

 private:
  const Site& site_;
  double last_;
  double usual_;
};

Chart::Series line(const Watch& watch, const std::string& name, std::optional<Colour> colour = {}) {
  return {.name = name, .mark = watch.measured.rank > kMostMarked ? Mark::kLine : Mark::kMarkedLine, .colour = colour};
}

/// On the sides to which the curves go.
void add_limit(Chart& chart, const TimeAxis& axis, const Rule& rule, double limit, const char* unit,
               std::span<const double> values) {
  const auto [low, high] = std::ranges::minmax(values);
  const double largest = std::max(-low, high);
  const std::string name = fmt::format("{}: {:.3g} {}", rule.name, limit, unit);
  const Colour colour = rule.severity == Severity::kCritical || rule.failure_within ? kBlack : kVermilion;
  if (limit > kFarLimit * largest) return chart.series.push_back(axis.level(name + ", off the scale", NAN, colour));
  chart.series.push_back(axis.level(name, high >= -low ? limit : -limit, colour));
  if (std::min(-low, high) > limit / 2) chart.series.push_back(axis.level("", high >= -low ? -limit : limit, colour));
}

std::vector<double> values_of(const Chart& chart) {
  std::vector<double> values{0};
  for (const Chart::Series& one : chart.series)
    std::ranges::copy_if(one.y, std::back_inserter(values), [](double value) { return std::isfinite(value); });
  return values;
}

/// Per point, the place of the first zone that it lies in, from 1.
std::vector<std::uint8_t> zone_of_each_point(Watch& watch) {
  const Survey& survey = watch.site.survey();
  std::vector<std::uint8_t> places(survey.reference.size());
  for (std::size_t z = watch.file.zones.size(); z-- > 0;) {
    try {
      const Selection area = select_area(watch.file.zones[z].area, survey.reference, survey.frame);
      const auto place = static_cast<std::uint8_t>(std::min(z + 1, kZoneColours.size()));
      parallel_for(places.size(), [&](std::size_t i) { places[i] = area.inside[i] != 0 ? place : places[i]; });
    } catch (const InputError&) {
      continue;  // It is among the alarms.
    }
  }
  return places;
}

/// Unchanged ground takes the colour of its zone.
Layer with_zones(Layer layer, const Watch& watch, std::span<const std::uint8_t> places, const Columns& map) {
  const std::vector<Zone>& zones = watch.file.zones;
  const int before = static_cast<int>(layer.keys.size()) - 1;
  for (std::size_t z = 0; z < std::min(zones.size(), kZoneColours.size()); ++z) {
    const bool stands_for_rest = z + 1 == kZoneColours.size() && zones.size() > z + 1;
    layer.keys.push_back({stands_for_rest ? "Other zones" : "Zone " + zones[z].name, kZoneColours[z]});
  }
  layer.paint = [=, paint = layer.paint, status = map.get(keys::kStatus)](Index i) {
    return places[i] != 0 && status[i] == kUnchanged ? Layer::Paint{.key = before + places[i]} : paint(i);
  };
  return layer;
}

/// A dashed outline around each zone, which shows it also where all of it has changed.
std::vector<MapSheet::Overlay::Line> outlines_of(const Watch& watch, const Epoch& reference, const MapSheet& sheet,
                                                 std::span<const std::uint8_t> places) {
  constexpr int kCorners = 8;
  std::vector<MapSheet::Overlay::Line> lines;
  for (std::size_t z = 0; z < std::min(watch.file.zones.size(), kZoneColours.size() - 1); ++z) {
    const std::vector<Index> points = indices_where(places.size(), [&](Index i) { return places[i] == z + 1; });
    if (points.empty()) continue;
    const auto corner = [&](int k) {
      const double angle = 2 * std::numbers::pi * k / kCorners;
      const Eigen::Vector2d way(std::cos(angle), std::sin(angle));
      const auto reach = [&](Index i) { return way.dot(sheet.projection()(reference.points()[i]).head<2>()); };
      return reference.points()[std::ranges::max(points, {}, reach)];
    };
    for (int k = 0; k < kCorners; ++k) lines.push_back({"", corner(k), corner(k + 1)});
  }
  return lines;
}

}  // namespace

std::string plots_of(const Watch& watch, const Subject& subject) {
  const TimeAxis axis(watch);
  const std::string per = watch.site.time_unit();
  const double millimetres = 1e3 * watch.metres;
  std::vector charts{axis.chart("Displacement (mm)", 130), axis.chart(fmt::format("Velocity (mm/{})", per), 120),
                     axis.chart(fmt::format("1 / velocity ({}s/mm)", per), 130)};
  Chart::Series partly{"Seen only in part", Mark::kDots, {}, {}, {}, kBlack};
  const auto plot = [&](const Subject& one, const std::string& name, Colour colour) {
    for (Chart& chart : charts) chart.series.push_back(line(watch, &chart == charts.data() ? name : "", colour));
    const double usual = median(sample_of(one.samples.size(), [&](std::size_t k) { return one.samples[k].coverage; }));
    for (std::size_t count = 1; count <= one.samples.size(); ++count) {
      const Sample& sample = one.samples[count - 1];
      const bool counts = sample.is_seen() && sample.coverage >= kPartlySeen * usual;
      if (sample.is_seen() && !counts) axis.extend(partly, sample.time, sample.displacement * millimetres);
      const Motion motion = counts ? motion_at_end(std::span(one.samples).first(count), watch.file.window) : Motion();
      axis.extend(charts[0].series.back(), sample.time, counts ? sample.displacement * millimetres : NAN);
      axis.extend(charts[1].series.back(), sample.time, motion.velocity * millimetres);
      axis.extend(charts[2].series.back(), sample.time, motion.inverse_velocity / millimetres);
    }
  };
  plot(subject, subject.parts.empty() ? "" : "Mean", kBlue);
  constexpr std::array<Colour, kPartsPlotted> kPartColours{kGreen, kPurple, kOrange};
  for (std::size_t k = 0; k < std::min(subject.parts.size(), kPartsPlotted); ++k)
    plot(subject.parts[k], fmt::format("Part in region {}", subject.parts[k].region->region), kPartColours[k]);
  const std::vector<double> displacements = values_of(charts[0]);
  const std::vector<double> velocities = values_of(charts[1]);
  // They must not set the scale either.
  const auto [low, high] = std::ranges::minmax(displacements);
  for (double& value : partly.y) value = std::clamp(value, low, high);
  if (!partly.x.empty()) charts[0].series.push_back(std::move(partly));

  bool foretells = !std::isnan(subject.motion.days_to_failure);
  for (const Rule& rule : watch.file.rules) {
    if (!watches(rule, subject)) continue;
    if (rule.displacement)
      add_limit(charts[0], axis, rule, watch.displacement_limit(rule) * millimetres, "mm", displacements);
    if (rule.velocity) add_limit(charts[1], axis, rule, watch.velocity_limit(rule) * millimetres, "mm/day", velocities);
    foretells = foretells || (rule.failure_within && values_of(charts[2]).size() > 1);
  }
  if (!foretells) charts.pop_back();
  return charts_for_page(charts);
}

std::string quality_plots(const Watch& watch) {
  const TimeAxis axis(watch);
  std::array charts{axis.chart("Share (%)", 100), axis.chart("Length (mm)", 100)};
  charts[0].series = {line(watch, "Measured"), line(watch, "Still stable, of the ground that was")};
  charts[1].series = {line(watch, "Level of detection of one pair")};
  Chart::Series refused{"Refused", Mark::kDots, {}, {}, {}, kBlack};
  for (const EpochRecord& epoch : watch.store.select<EpochRecord>("WHERE time > ? AND time <= ? ORDER BY time",
                                                                  watch.site.reference.time, watch.newest.time)) {
    axis.extend(charts[0].series[0], epoch.time, 100 * epoch.measured_share);
    axis.extend(charts[0].series[1], epoch.time, epoch.is_refused() ? NAN : 100 * epoch.stable_share);
    if (epoch.is_refused()) axis.extend(refused, epoch.time, 0);
    axis.extend(charts[1].series[0], epoch.time, 1e3 * watch.metres * epoch.median_lod95);
  }
  if (!refused.x.empty()) charts[0].series.push_back(std::move(refused));
  charts[1].y.may_be_logarithmic = true;
  return charts_for_page(charts);
}

Maps maps_of(Watch& watch, std::span<const EpochRecord> epochs) {
  Site& site = watch.site;
  Survey& survey = site.survey();
  const Columns& latest = survey.reference.columns = site.read_once(epochs.back(), kHistoryFile);
  // The last scan may be one of fog, whose wide levels would pale all the others.
  const EpochRecord& clearest = *std::ranges::max_element(
      epochs.last(std::min<std::size_t>(epochs.size(), 3)), {},
      [](const EpochRecord& epoch) { return std::pair(std::round(10 * epoch.measured_share), epoch.time); });
  const double range = displacement_range(site.read_once(clearest, kHistoryFile));
  const ShownUnit unit = ShownUnit::suiting(range, watch.metres);
  const MapSheet sheet(survey.reference, survey.frame);
  const std::vector<std::uint8_t> places = zone_of_each_point(watch);
  const auto layer_of = [&](const Columns& map) {
    return with_zones(displacement_layer(map, range, unit, Showing::kChangedOnly), watch, places, map);
  };
  const std::vector<MapSheet::Overlay::Line> outlines = outlines_of(watch, survey.reference, sheet, places);
  const Columns pair = site.read_once(epochs.back(), kCumulativeFile);
  Maps maps{sheet.view().description,
            sheet.svg(layer_of(latest), "latest",
                      {.regions = latest.get(keys::kRegion), .lines = outlines, .arrows = Arrows(pair)})};
  for (const EpochRecord& epoch : epochs) {
    const Columns map = site.read_once(epoch, kHistoryFile);
    maps.of_epochs.push_back(sheet.svg(layer_of(map), fmt::format("epoch-{}", epoch.rank), {.lines = outlines}, true));
  }
  return maps;
}

}  // namespace stillpoint::series
