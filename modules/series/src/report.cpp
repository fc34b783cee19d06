#include "place_text.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/maps/map_figure.hpp"
#include "stillpoint/report/page.hpp"
#include "watch.hpp"

namespace stillpoint {
namespace {

using namespace series;
using Json = nlohmann::json;

constexpr std::size_t kEarlierMaps = 6;
constexpr std::size_t kLinesPerChart = 6;
constexpr std::size_t kRowsListed = 60;

class Writer {
 public:
  explicit Writer(Watch& watch)
      : watch_(watch),
        site_(watch.site),
        metres_(site_.metres_per_unit()),
        epochs_(watch.store.select<EpochRecord>("WHERE rank > 0 ORDER BY time")) {}

  std::string page(double now) {
    Json words{
        {"reference", site_.reference.name},
        {"from", site_.readable(site_.reference.time)},
        {"to", site_.readable(watch_.newest.time)},
        {"count", counted(static_cast<std::size_t>(watch_.store.number("SELECT count(*) FROM epochs")), "epoch")},
        {"dated", site_.is_dated()},
        {"alarms", Json::array()},
        {"rules", counted(watch_.file.rules.size(), "alarm rule")},
        {"measured", !epochs_.empty()},
        {"window", counted(watch_.file.window, "interval")},
        {"subjects", subject_rows()},
        {"refused", Json::array()}};
    for (const Alarm& alarm : watch_.alarms(now)) words["alarms"].push_back(alarm.sentence);
    for (const EpochRecord& epoch : watch_.store.select<EpochRecord>("WHERE rank IS NULL ORDER BY time DESC LIMIT ?",
                                                                     static_cast<int>(kRowsListed))) {
      words["refused"].push_back({epoch.name, site_.readable(epoch.time), epoch.reasons});
    }
    const auto count = [&](const char* state) {
      return static_cast<std::size_t>(
          std::ranges::count(watch_.regions, state, [](const Subject& s) { return s.region->state; }));
    };
    const std::string found = count(kConfirmed) == 0
                                  ? "No movement is confirmed"
                                  : "Movement is confirmed in " + counted(count(kConfirmed), "region");
    words["headline"] =
        words["alarms"].empty() ? found : fmt::format("{}. {}", counted(words["alarms"].size(), "alarm"), found);
    words["unconfirmed"] = count(kUnconfirmed);
    words["newest_refused"] = watch_.newest.is_refused();
    Json figures = Json::object();
    if (!epochs_.empty()) {
      words["latest"] = site_.readable(watch_.measured.time);
      words["measured_share"] = fmt::format("{:.0f} %", 100 * watch_.measured.measured_share);
      words["caveats"] = site_.caveats(watch_.measured);
      words["lod95"] = readable_length(watch_.measured.median_lod95 * metres_);
      figures = maps(words);
      figures["zones"] = plots(watch_.zones);
      figures["regions"] = plots(watch_.regions);
      figures["quality"] = quality();
    }
    words["title"] = watch_.site.pipeline().settings.title;
    return render_page("series.html", std::move(words), std::move(figures));
  }

 private:
  [[nodiscard]] Json subject_rows() const {
    Json rows = Json::array();
    for (const std::vector<Subject>* subjects : {&watch_.zones, &watch_.regions}) {
      for (const Subject& subject : std::span(*subjects).first(std::min(subjects->size(), kRowsListed))) {
        const std::optional<RegionRecord>& region = subject.region;
        if (subject.samples.empty() || (region && region->state == kMerged)) continue;
        const Sample latest = subject.latest();
        rows.push_back({subject.title, region ? region->state_and_kind() : "",
                        region ? site_.readable(region->first_seen) : "", place_text(watch_, latest, 1),
                        region ? readable_number(region->area * metres_ * metres_) : "", watch_.distance(subject),
                        region && !region->is_live() ? "" : watch_.pace(subject.motion)});
      }
    }
    return rows;
  }

  /// The latest, and a few before it on the same scale.
  Json maps(Json& words) {
    Survey& survey = site_.survey();
    std::vector<EpochRecord> chosen;
    const std::size_t count = std::min(kEarlierMaps, epochs_.size() - 1);
    for (std::size_t k = 1; k <= count; ++k) chosen.push_back(epochs_[k * epochs_.size() / (count + 1) - 1]);
    const Columns& latest = survey.reference.columns = site_.read(epochs_.back(), kHistoryFile);
    const double range = displacement_range(latest);
    const ShownUnit unit = ShownUnit::suiting(range, metres_);
    const MapSheet sheet(survey.reference, survey.frame);
    words["view"] = sheet.projection().description();
    const Columns pair = site_.cumulative(epochs_.back());
    Json figures{{"map", sheet.svg(displacement_layer(latest, range, unit, Showing::kChangedOnly), "latest",
                                   {.regions = latest.get(keys::kRegion), .arrows = Arrows(pair)})},
                 {"earlier", Json::array()}};
    for (const EpochRecord& epoch : chosen) {
      const Columns map = site_.read(epoch, kHistoryFile);
      figures["earlier"].push_back(sheet.svg(displacement_layer(map, range, unit, Showing::kChangedOnly),
                                             fmt::format("epoch-{}", epoch.rank), {}, true));
      words["earlier"].push_back(fmt::format("{}, {}", epoch.name, site_.readable(epoch.time)));
    }
    return figures;
  }

  [[nodiscard]] double day_of(double time) const {
    return (time - (site_.is_dated() ? 0 : site_.reference.time)) / kSecondsPerDay;
  }

  [[nodiscard]] Chart chart(const std::string& quantity) const {
    const double first = day_of(site_.reference.time);
    const double last = day_of(watch_.newest.time);
    Chart empty{.x = {site_.is_dated() ? "Time (UTC)" : "Epoch", {first, last}},
                .y = {quantity, {0}},
                .width = 900,
                .height = 150};
    if (!site_.is_dated()) return empty;
    const bool in_hours = last - first < 3;
    const double per_day = in_hours ? 24 : 1;
    for (const Tick& tick : round_ticks(per_day * first, per_day * last, 6)) {
      const std::string time = site_.readable(tick.value / per_day * kSecondsPerDay);
      empty.x.ticks.push_back({tick.value / per_day, in_hours ? time.substr(5) : time.substr(0, 10)});
    }
    empty.x.including.push_back(last + 0.02 * (last - first));  // Room for the last label
    return empty;
  }

  /// With a gap wherever an epoch was refused or far more time passed than usual.
  void extend(Chart::Series& line, double time, double value) const {
    const double usual =
        (epochs_.back().time - site_.reference.time) / kSecondsPerDay / static_cast<double>(epochs_.size());
    if (line.mark == Chart::Mark::kLine && !line.x.empty() && day_of(time) - line.x.back() > 3 * usual) {
      line.x.push_back(day_of(time));
      line.y.push_back(NAN);
    }
    line.x.push_back(day_of(time));
    line.y.push_back(value);
  }

  [[nodiscard]] Chart::Series line(const std::string& name) const {
    return {name, epochs_.size() > 30 ? Chart::Mark::kLine : Chart::Mark::kMarkedLine};
  }

  [[nodiscard]] std::string plots(std::span<const Subject> subjects) const {
    const std::string per = site_.time_unit();
    std::array charts{chart("Displacement (mm)"), chart(fmt::format("Velocity (mm/{})", per)),
                      chart(fmt::format("1 / velocity ({}s/mm)", per))};
    const double millimetres = 1e3 * metres_;
    for (const Subject& subject : subjects) {
      if (charts[0].series.size() == kLinesPerChart || (subject.region && !subject.region->is_live())) continue;
      for (Chart& one : charts) one.series.push_back(line(&one == charts.data() ? subject.title : ""));
      for (std::size_t count = 1; count <= subject.samples.size(); ++count) {
        const Sample& sample = subject.samples[count - 1];
        const Motion motion = motion_at_end(std::span(subject.samples).first(count), watch_.file.window);
        extend(charts[0].series.back(), sample.time, sample.displacement * millimetres);
        extend(charts[1].series.back(), sample.time, motion.velocity * millimetres);
        extend(charts[2].series.back(), sample.time, motion.inverse_velocity / millimetres);
      }
    }
    return charts[0].series.empty() ? "" : stacked_svg(charts);
  }

  [[nodiscard]] std::string quality() const {
    std::array charts{chart("Share (%)"), chart("Length (mm)")};
    charts[0].series = {line("Measured"),
                        line("Still stable, of the ground that was"),
                        {"Refused", Chart::Mark::kDots, {}, {}, {}, kBlack}};
    charts[1].series = {line("Level of detection of one pair")};
    for (const EpochRecord& epoch :
         watch_.store.select<EpochRecord>("WHERE time > ? ORDER BY time", site_.reference.time)) {
      extend(charts[0].series[0], epoch.time, 100 * epoch.measured_share);
      extend(charts[0].series[1], epoch.time, epoch.is_refused() ? NAN : 100 * epoch.stable_share);
      if (epoch.is_refused()) extend(charts[0].series[2], epoch.time, 0);
      extend(charts[1].series[0], epoch.time, 1e3 * metres_ * epoch.median_lod95);
    }
    for (Chart& one : charts) one.height = 100;
    return stacked_svg(charts);
  }

  Watch& watch_;
  Site& site_;
  double metres_;
  /// The measured ones.
  std::vector<EpochRecord> epochs_;
};

}  // namespace

void write_series_report(const WatchedSeries& series, double now) {
  Watch watch(series, Watch::Past::kAll);
  watch.store.publish("report.html", Writer(watch).page(now));
}

}  // namespace stillpoint
