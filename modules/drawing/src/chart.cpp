#include "stillpoint/drawing/chart.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

using Mark = Chart::Mark;
using Series = Chart::Series;

constexpr double kLeft = 76;
constexpr double kRightMargin = 24;
constexpr double kRow = 20;

// These repeat with other periods than the colours, so that no two marked lines look the same, in grey either.
constexpr std::array kDashes{"none", "7 3", "2 3", "9 3 2 3"};
constexpr std::array kMarkers{"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z",
                              "m0-5l5 5-5 5-5-5z", "m0 5l4.5-8h-9z"};

/// Takes the values along one axis to their places in the picture.
class AxisScale {
 public:
  AxisScale(const Chart::Axis& axis, std::vector<double> values, double from, double to, double margin)
      : from_(from), to_(to), ticks_(axis.ticks) {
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
    if (ticks_.empty()) ticks_ = round_ticks(low_, high_, std::abs(to - from) / (from < to ? 70 : 26));
  }

  /// What lies below the axis is drawn on it.
  double operator()(double value) const {
    return std::lerp(from_, to_, std::max((logarithmic_ ? std::log10(value) : value) - low_, 0.0) / (high_ - low_));
  }
  [[nodiscard]] double pixels_per_unit() const { return std::abs(to_ - from_) / (high_ - low_); }
  [[nodiscard]] const std::vector<Tick>& ticks() const { return ticks_; }

 private:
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

/// In rows from `top` on, which it moves below the last.
std::string draw_legend(const Chart& chart, double& top) {
  constexpr double kSample = 30;
  std::string legend;
  double left = kLeft;
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const Series& series = chart.series[i];
    if (series.name.empty()) continue;
    const double width = kSample + 24 + text_width(series.name);
    if (legend.empty() || left + width > chart.width) top += kRow, left = kLeft;
    const double middle = top - 4;
    const double half = series.mark == Mark::kBand ? 5 : 0;
    Run sample;
    for (const double share : {0.0, 0.5, 1.0}) sample.push_back({left + share * kSample, middle - half, middle + half});
    legend += draw(series, i, {sample}) + svg_text(left + kSample + 8, top, series.name, "start");
    left += width;
  }
  return legend;
}

/// From `top` on, which it moves below the chart.
std::string draw_chart(const Chart& chart, double& top) {
  const auto& [title, x, y, series, width, height, states_exaggeration] = chart;
  top += title.empty() ? 0 : 22;
  std::string body = svg_text(kLeft, top, title, "start", "font-size='14' font-weight='bold'");
  body += draw_legend(chart, top);
  top += 12;
  const double bottom = top + height;
  const double right = width - kRightMargin;

  std::vector<double> all_x;
  std::vector<double> all_y;
  for (const Series& one : series) {
    all_x.insert(all_x.end(), one.x.begin(), one.x.end());
    all_y.insert(all_y.end(), one.y.begin(), one.y.end());
    all_y.insert(all_y.end(), one.base.begin(), one.base.end());
  }
  const AxisScale across(x, std::move(all_x), kLeft, right, 0);
  const AxisScale up(y, std::move(all_y), bottom, top, 0.05);
  for (const Tick& tick : up.ticks()) {
    body += fmt::format("<path d='M{} {:.1f}H{}' stroke='#ddd'/>\n", kLeft, up(tick.value), right);
    body += svg_text(kLeft - 6, up(tick.value) + 4, tick.label, "end", "font-size='12'");
  }
  for (const Tick& tick : across.ticks()) {
    body += fmt::format("<path d='M{:.1f} {}v4' stroke='#444'/>\n", across(tick.value), bottom);
    body += svg_text(across(tick.value), bottom + 18, tick.label, "middle", "font-size='12'");
  }
  body += fmt::format("<path d='M{} {}V{}H{}' fill='none' stroke='#444'/>\n", kLeft, top, bottom, right);
  body += svg_text((kLeft + right) / 2, bottom + 38, x.label, "middle");
  body += svg_text(-(top + bottom) / 2, 16, y.label, "middle", "transform='rotate(-90)'");
  if (states_exaggeration) {
    const std::string ratio = readable_number(up.pixels_per_unit() / across.pixels_per_unit());
    body += svg_text(right, bottom + 38, fmt::format("heights scaled {} ×", ratio), "end", "fill='#555'");
  }
  for (std::size_t i = 0; i < series.size(); ++i) body += draw(series[i], i, unbroken_runs(series[i], across, up));
  top = bottom + 48;
  return body;
}

}  // namespace

std::string Chart::svg() const { return stacked_svg({this, 1}); }

std::string stacked_svg(std::span<const Chart> charts) {
  std::string body;
  double width = 0;
  double height = 0;
  for (const Chart& chart : charts) {
    body += draw_chart(chart, height);
    width = std::max({width, chart.width, kLeft + 1.15 * text_width(chart.title)});
  }
  const Chart& first = charts.front();
  return svg_document(width, height, first.title.empty() ? first.y.label : first.title, body);
}

}  // namespace stillpoint
