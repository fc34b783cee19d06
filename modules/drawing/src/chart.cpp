#include "stillpoint/drawing/chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

using Mark = Chart::Mark;
using Series = Chart::Series;

constexpr double kMargin = 4;
constexpr double kRightMargin = 14;
constexpr double kRow = 18;
constexpr double kTickFont = 12;

// These repeat with other periods than the colours, so that no two marked lines look the same, in grey either.
constexpr std::array kDashes{"none", "7 3", "2 3", "9 3 2 3"};
constexpr std::array kMarkers{"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z",
                              "m0-5l5 5-5 5-5-5z", "m0 5l4.5-8h-9z"};

/// Takes the values along one axis to their places in the picture.
class AxisScale {
 public:
  AxisScale(const Chart::Axis& axis, std::vector<double> values, double from, double to, double margin)
      : from_(from), to_(to), ticks_(axis.ticks), has_round_ticks_(axis.ticks.empty()) {
    std::erase_if(values, [](double value) { return !std::isfinite(value); });
    if (axis.may_be_logarithmic && !values.empty()) {
      const auto [low, high] = std::ranges::minmax(values);
      // A value that is zero but for rounding would otherwise squeeze all the others into the top.
      if (low > 0 && high > 30 * low) span_decades(std::max(low, 1e-4 * high), high);
    }
    if (logarithmic_) return;
    values.insert(values.end(), axis.including.begin(), axis.including.end());
    if (values.empty()) values.push_back(0);
    const auto [low, high] = std::ranges::minmax(values);
    const double room = high > low ? margin * (high - low) : 1;
    low_ = low == 0 ? 0 : low - room;
    high_ = high + room;
    choose_ticks();
  }

  /// Takes in as much more, to both sides, as gives it that scale.
  void widen_to(double pixels_per_unit) {
    if (logarithmic_) return;
    const double more = (std::abs(to_ - from_) / pixels_per_unit - (high_ - low_)) / 2;
    low_ -= more;
    high_ += more;
    choose_ticks();
  }

  /// What lies below the axis is drawn on it.
  double operator()(double value) const {
    return std::lerp(from_, to_, std::max((logarithmic_ ? std::log10(value) : value) - low_, 0.0) / (high_ - low_));
  }
  [[nodiscard]] double pixels_per_unit() const { return std::abs(to_ - from_) / (high_ - low_); }
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void choose_ticks() {
    if (has_round_ticks_) ticks_ = round_ticks(low_, high_, std::abs(to_ - from_) / (from_ < to_ ? 50 : 24));
  }

  void span_decades(double low, double high) {
    logarithmic_ = true;
    low_ = std::floor(std::log10(low));
    high_ = std::ceil(std::log10(high));
    for (auto power = static_cast<int>(low_); power <= high_; ++power) {
      ticks_.push_back({std::pow(10, power), fmt::format("{:g}", std::pow(10, power))});
    }
  }

  double from_;
  double to_;
  std::vector<Tick> ticks_;
  bool has_round_ticks_;
  bool logarithmic_ = false;
  double low_ = 0;
  double high_ = 1;
};

/// A series in the picture's coordinates.
struct Spot {
  double x;
  double y;
  double base;
};
using Run = std::vector<Spot>;

std::vector<Run> unbroken_runs(const Series& series, const AxisScale& x, const AxisScale& y) {
  std::vector<Run> runs(1);
  for (std::size_t i = 0; i < series.x.size(); ++i) {
    const double base = series.base.empty() ? series.y[i] : series.base[i];
    if (std::isfinite(series.x[i] + series.y[i] + base)) {
      runs.back().push_back({x(series.x[i]), y(series.y[i]), y(base)});
    } else if (!runs.back().empty()) {
      runs.emplace_back();
    }
  }
  return runs;
}

std::string draw(const Series& series, std::size_t number, const std::vector<Run>& runs) {
  std::string path;
  std::string markers;
  for (const Run& run : runs) {
    for (const Spot& spot : run) {
      const bool starts = &spot == run.data() || series.mark == Mark::kDots;
      path += fmt::format("{}{:.1f} {:.1f}{}", starts ? 'M' : 'L', spot.x, spot.y, starts ? "h0" : "");
      if (series.mark != Mark::kMarkedLine) continue;
      markers += fmt::format("M{:.1f} {:.1f}{}", spot.x, spot.y, kMarkers[number % kMarkers.size()]);
    }
    for (auto spot = run.rbegin(); series.mark == Mark::kBand && spot != run.rend(); ++spot) {
      path += fmt::format("L{:.1f} {:.1f}", spot->x, spot->base);
    }
  }
  const std::string colour = hex(series.colour.value_or(kDistinctColours[number % kDistinctColours.size()]));
  if (series.mark == Mark::kBand) return fmt::format("<path d='{}' fill='{}' fill-opacity='.4'/>\n", path, colour);
  return fmt::format(
      "<path d='{0}' fill='none' stroke='{1}' stroke-width='{2}' stroke-linecap='round' stroke-dasharray='{3}'/>"
      "<path d='{4}' fill='{1}'/>\n",
      path, colour, series.mark == Mark::kDots ? 2.2 : 1.8,
      kDashes[series.mark == Mark::kMarkedLine ? number % kDashes.size() : 0], markers);
}

/// In rows from `top` on, which it moves to the last.
std::string draw_legend(const Chart& chart, double width, double& top) {
  constexpr double kSample = 24;
  std::string legend;
  double left = kMargin;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    if (series.name.empty()) continue;
    const double needed = kSample + 12 + text_width(series.name);
    if (legend.empty() || left + needed > width) top += kRow, left = kMargin;
    const double middle = top - 4;
    const double half = series.mark == Mark::kBand ? 5 : 0;
    Run sample;
    const int steps = series.mark == Mark::kDots ? 8 : 2;
    for (int k = 0; k <= steps; ++k) sample.push_back({left + 2 + k * kSample / steps, middle - half, middle + half});
    legend += draw(series, i, {sample});
    legend += svg_lines(left + kSample + 12, width, top -= kRow, series.name);
    left += needed + 12;
  }
  return legend;
}

/// The scales across and up, for a chart whose axes enclose that box.
std::array<AxisScale, 2> scales_of(const Chart& chart, double left, double right, double top) {
  std::vector<double> all_x;
  std::vector<double> all_y;
  for (const Series& one : chart.series) {
    all_x.insert(all_x.end(), one.x.begin(), one.x.end());
    all_y.insert(all_y.end(), one.y.begin(), one.y.end());
    all_y.insert(all_y.end(), one.base.begin(), one.base.end());
  }
  std::array scales{AxisScale(chart.x, std::move(all_x), left, right, chart.true_to_shape ? 0.05 : 0),
                    AxisScale(chart.y, std::move(all_y), top + chart.height, top, 0.05)};
  const double common = std::min(scales[0].pixels_per_unit(), scales[1].pixels_per_unit());
  for (int axis = 0; chart.true_to_shape && axis < 2; ++axis) scales[axis].widen_to(common);
  return scales;
}

/// A label that would touch the one before it, or the picture's edge, is left out.
std::string draw_ticks_across(const AxisScale& across, double bottom, double width) {
  std::string svg;
  double free_from = 0;
  for (const Tick& tick : across.ticks()) {
    const double x = across(tick.value);
    const double half = text_width(tick.label, kTickFont) / 2;
    svg += fmt::format("<path d='M{:.1f} {}v4' stroke='#444'/>\n", x, bottom);
    if (x - half < free_from || x + half > width) continue;
    svg += svg_text(x, bottom + 18, tick.label, "middle", "font-size='12'");
    free_from = x + half + 8;
  }
  return svg;
}

/// From `top` on, which it moves below the chart.
std::string draw_chart(const Chart& chart, double left, double width, double& top) {
  std::string body = svg_lines(kMargin, width, top, chart.title, true);
  body += draw_legend(chart, width, top);
  const double right = width - kRightMargin;
  std::string heading = chart.y.label;
  if (chart.states_exaggeration) {
    const auto [across, up] = scales_of(chart, left, right, top);
    heading += fmt::format(", scaled {} ×", readable_number(up.pixels_per_unit() / across.pixels_per_unit()));
  }
  // Upright along its axis, a long label would be cut off or run into the next chart.
  body += svg_lines(kMargin, width, top, heading);
  top += 13;
  const double bottom = top + chart.height;
  const auto [across, up] = scales_of(chart, left, right, top);
  double last_label = HUGE_VAL;
  for (const Tick& tick : up.ticks()) {
    const double y = up(tick.value);
    body += fmt::format("<path d='M{:.1f} {:.1f}H{}' stroke='#ddd'/>\n", left, y, right);
    if (std::abs(last_label - y) < kRow) continue;
    body += svg_text(left - 6, std::min(y + 4, bottom + 1), tick.label, "end", "font-size='12'");
    last_label = y;
  }
  body += draw_ticks_across(across, bottom, width);
  body += fmt::format("<path d='M{:.1f} {}V{}H{}' fill='none' stroke='#444'/>\n", left, top, bottom, right);
  for (std::size_t i = 0; i < chart.series.size(); ++i)
    body += draw(chart.series[i], i, unbroken_runs(chart.series[i], across, up));

  const std::string& label = chart.x.label;
  top = bottom + 19;
  body += svg_lines(std::max(kMargin, std::min(left + right, width) / 2 - text_width(label) / 2), width, top, label);
  top += 10;
  return body;
}

std::string draw_stack(std::span<const Chart> charts, double width) {
  // One margin for all, so that their axes line up.
  double left = 30;
  for (const Chart& chart : charts) {
    const std::array scales = scales_of(chart, left, width - kRightMargin, 0);
    for (const Tick& tick : scales[1].ticks()) left = std::max(left, text_width(tick.label, kTickFont) + 14);
  }
  std::string body;
  double height = 0;
  for (const Chart& chart : charts) body += draw_chart(chart, left, width, height);
  const Chart& first = charts.front();
  return svg_document(width, height, first.title.empty() ? first.y.label : first.title, body);
}

}  // namespace

std::string Chart::svg() const { return stacked_svg({this, 1}); }

std::string stacked_svg(std::span<const Chart> charts) {
  return draw_stack(charts, std::ranges::max_element(charts, {}, &Chart::width)->width);
}

std::string charts_for_page(std::span<const Chart> charts) {
  return for_page([&](double width) { return draw_stack(charts, width); });
}

}  // namespace stillpoint
