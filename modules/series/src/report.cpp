#include <nlohmann/json.hpp>

#include "alarm_log.hpp"
#include "report_figures.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/report/page.hpp"

namespace stillpoint {
namespace {

using namespace series;

/// What is beyond these is counted, and is in the export.
constexpr std::size_t kRowsListed = 60;
constexpr std::size_t kSubjectsPlotted = 8;

/// Zero at rest.
double speed_of(const Subject* subject) {
  return std::abs(subject->motion.velocity) > subject->motion.velocity_lod95 ? std::abs(subject->motion.velocity) : 0;
}

class Writer {
 public:
  explicit Writer(Watch& watch) : watch_(watch), site_(watch.site), log_(watch), alarms_(log_.raised()) {
    for (const Subject& region : watch.regions) {
      if (region.region->state == kConfirmed || is_alarmed(region) || (region.region->is_live() && !is_speck(region)))
        regions_.push_back(&region);
    }
    std::ranges::stable_sort(regions_, std::greater(), speed_of);
  }

  std::string page() {
    const std::vector<EpochRecord> epochs = watch_.store.select<EpochRecord>("ORDER BY time");
    const char* zone = site_.is_dated() ? " UTC" : "";
    nlohmann::json words{{"title", site_.pipeline().settings.title},
                         {"headline", headline()},
                         {"needs_attention", !alarms_.empty() || watch_.newest.is_refused()},
                         {"span", fmt::format("{} from {} to {}{}, against {}", counted(epochs.size(), "epoch"),
                                              site_.readable(site_.reference.time), site_.readable(watch_.newest.time),
                                              zone, site_.reference.name)},
                         {"alarms", nlohmann::json::array()},
                         {"regions", rows_of(regions_)},
                         {"unlisted", unlisted()},
                         {"zones", rows_of(zones_and_points())},
                         {"state", state()},
                         {"window", counted(watch_.file.window, "interval")},
                         {"latest", fmt::format("{}, {}", watch_.measured.name, site_.readable(watch_.measured.time))},
                         {"plots", nlohmann::json::array()},
                         {"epochs", nlohmann::json::array()}};
    for (const AlarmRecord& alarm : alarms_) {
      words["alarms"].push_back({{"class", std::isnan(alarm.acknowledged) ? alarm.severity : "acknowledged"},
                                 {"text", log_.message(alarm)},
                                 {"standing", fmt::format("Alarm {} since {} UTC: {}", alarm.number,
                                                          clock_text(alarm.raised), log_.standing(alarm))}});
    }
    add_history(words);
    nlohmann::json figures{{"plots", nlohmann::json::array()}, {"epochs", nlohmann::json::array()}};
    add_epochs(epochs, words, figures);
    if (!watch_.measured.is_reference()) add_plots(words, figures);
    return render_page("series.html", std::move(words), std::move(figures));
  }

 private:
  static std::string clock_text(double time) { return iso_time(time).substr(0, 16).replace(10, 1, " "); }

  /// Too small to have one independent value, and not confirmed.
  static bool is_speck(const Subject& region) { return region.region->points < kPointsPerValue; }

  [[nodiscard]] bool is_alarmed(const Subject& subject) const {
    return std::ranges::any_of(
        alarms_, [&](const AlarmRecord& alarm) { return alarm.kind == subject.kind && alarm.subject == subject.name; });
  }

  [[nodiscard]] std::size_t count(const char* state) const {
    return std::ranges::count(watch_.regions, state, [](const Subject& region) { return region.region->state; });
  }

  [[nodiscard]] std::string headline() const {
    std::vector<std::string> sentences;
    if (!alarms_.empty()) sentences.push_back(counted(alarms_.size(), "alarm"));
    const std::size_t confirmed = count(kConfirmed);
    if (watch_.measured.is_reference()) {
      sentences.emplace_back(watch_.newest.is_refused() ? "Nothing is known: no scan could be aligned"
                                                        : "Nothing has been measured yet");
    } else if (watch_.newest.is_refused()) {
      sentences.push_back(fmt::format("Nothing is known since {}: no later scan could be aligned",
                                      site_.readable(watch_.measured.time)));
    } else if (confirmed > 0) {
      sentences.push_back("Movement is confirmed in " + counted(confirmed, "region"));
    } else if (!regions_.empty()) {
      sentences.push_back(fmt::format("Change in {} is not yet confirmed", counted(regions_.size(), "region")));
    } else if (2 * watch_.measured.measured_share < watch_.store.number("SELECT max(measured_share) FROM epochs")) {
      sentences.push_back(
          fmt::format("The last scan saw only {:.0f} % of the site", 100 * watch_.measured.measured_share));
    } else {
      sentences.emplace_back("No movement is confirmed");
    }
    return fmt::to_string(fmt::join(sentences, ". "));
  }

  [[nodiscard]] std::vector<const Subject*> zones_and_points() const {
    std::vector<const Subject*> all;
    for (const std::vector<Subject>* subjects : {&watch_.zones, &watch_.points}) {
      for (const Subject& subject : *subjects) {
        all.push_back(&subject);
        for (const Subject& part : std::span(subject.parts).first(std::min(subject.parts.size(), kSubjectsPlotted)))
          all.push_back(&part);
      }
    }
    return all;
  }

  /// "Region 3, in crest"
  [[nodiscard]] std::string name_of(const Subject& subject) const {
    std::string name = subject.title;
    for (const Subject& zone : watch_.zones) {
      const auto is_it = [&](const Subject& part) { return part.region->region == subject.region->region; };
      if (subject.kind == Subject::kRegion && std::ranges::any_of(zone.parts, is_it)) name += ", in " + zone.name;
    }
    return name;
  }

  [[nodiscard]] nlohmann::json rows_of(std::span<const Subject* const> subjects) const {
    nlohmann::json rows = nlohmann::json::array();
    for (const Subject* subject : subjects) {
      const Sample latest = subject->latest();
      const bool is_region = subject->kind == Subject::kRegion;
      if (is_region && rows.size() == kRowsListed) break;
      nlohmann::json& row =
          rows.emplace_back(nlohmann::json{{"name", name_of(*subject)},
                                           {"place", std::isnan(latest.x) ? "" : watch_.place(latest, 1)},
                                           {"mean", latest.is_seen() ? watch_.distance(*subject) : "not measured"},
                                           {"velocity", latest.is_seen() ? watch_.pace(subject->motion) : ""},
                                           {"seen", fmt::format("{:.0f} %", 100 * subject->coverage())},
                                           {"stale", latest.is_seen() && watch_.is_out_of_date(*subject)
                                                         ? "Out of date: as of " + site_.readable(latest.time)
                                                         : ""}});
      if (!is_region) continue;
      const RegionRecord& region = *subject->region;
      const double metres = watch_.metres;
      row.update(
          {{"state", fmt::format("{}, first seen {}", region.state_and_kind(), site_.readable(region.first_seen))},
           {"area", readable_number(region.area * metres * metres)},
           {"volume", readable_number(region.volume * metres * metres * metres)}});
    }
    return rows;
  }

  /// A sentence on the regions that have no row.
  [[nodiscard]] std::string unlisted() const {
    std::vector<std::string> counts;
    const std::size_t specks = count(kConfirmed) + count(kUnconfirmed) - regions_.size();
    if (regions_.size() > kRowsListed) counts.push_back(counted(regions_.size() - kRowsListed, "slower region"));
    if (specks > 0) counts.push_back(counted(specks, "unconfirmed speck"));
    if (count(kTransient) > 0) counts.push_back(counted(count(kTransient), "transient region") + " that came and went");
    return counts.empty() ? "" : fmt::format("Not listed: {}.", fmt::join(counts, ", "));
  }

  [[nodiscard]] std::vector<std::string> state() const {
    std::vector<std::string> lines{watch_.file.rules.empty()
                                       ? "No alarm rule is in force."
                                       : counted(watch_.file.rules.size(), "alarm rule") + " in force."};
    if (const std::size_t waiting = undelivered(watch_.store, watch_.file).size(); waiting > 0)
      lines.push_back(fmt::format("{} of alarms could not be delivered yet.", counted(waiting, "change")));
    if (watch_.newest.is_refused())
      lines.push_back(
          fmt::format("The newest scan, {}, could not be aligned. {}", watch_.newest.name, watch_.newest.reasons));
    if (watch_.measured.is_reference()) return lines;
    lines.push_back(
        fmt::format("The scan of {} measured {:.0f} % of the site. The level of detection of one pair of scans is "
                    "about {}, and that of the series less.",
                    site_.readable(watch_.measured.time), 100 * watch_.measured.measured_share,
                    readable_length(watch_.measured.median_lod95 * watch_.metres)));
    std::ranges::copy(site_.caveats(watch_.measured), std::back_inserter(lines));
    return lines;
  }

  void add_history(nlohmann::json& words) const {
    const std::vector<EventRecord> events =
        watch_.store.select<EventRecord>("WHERE source = ? ORDER BY number DESC", watch_.file.source);
    words["history"] = nlohmann::json::array();
    for (const EventRecord& event : std::span(events).first(std::min(events.size(), kRowsListed))) {
      words["history"].push_back({{"when", fmt::format("{} UTC, after {}", clock_text(event.time), event.epoch)},
                                  {"what", fmt::format("Alarm {} ({}): {}{}{}", event.alarm, event.severity,
                                                       event.event, event.author.empty() ? "" : " by ", event.author)},
                                  {"text", fmt::format("{} {}", event.message, event.reason)}});
    }
    words["earlier_changes"] = events.size() - words["history"].size();
  }

  /// Every one, also those without a map.
  void add_epochs(std::span<const EpochRecord> epochs, nlohmann::json& words, nlohmann::json& figures) {
    const std::vector<EpochRecord> measured =
        watch_.store.select<EpochRecord>("WHERE rank > 0 AND time <= ? ORDER BY time", watch_.measured.time);
    const Maps maps = measured.empty() ? Maps() : maps_of(watch_, measured);
    words["view"] = maps.view;
    figures["map"] = maps.latest;
    auto map = maps.of_epochs.begin();
    for (const EpochRecord& epoch : epochs) {
      std::string note = fmt::format("{:.0f} % of the site was measured.", 100 * epoch.measured_share);
      if (epoch.is_reference()) note = "The reference, against which all others are measured.";
      if (epoch.is_refused()) note = fmt::format("It could not be aligned, and has no map. {}", epoch.reasons);
      if (epoch.time > watch_.newest.time) note = "It is dated in the future, and is left out.";
      words["epochs"].push_back({{"name", epoch.name},
                                 {"time", site_.readable(epoch.time)},
                                 {"note", note},
                                 {"refused", epoch.is_refused()}});
      figures["epochs"].push_back(epoch.rank > 0 && map != maps.of_epochs.end() ? *map++ : "");
    }
    words["refused"] = std::ranges::count_if(epochs, &EpochRecord::is_refused);
    words["last_epoch"] = epochs.size() - 1;
  }

  /// First what has an alarm.
  void add_plots(nlohmann::json& words, nlohmann::json& figures) const {
    std::vector<const Subject*> subjects = zones_and_points();
    std::erase_if(subjects, [](const Subject* subject) { return subject->region || !subject->latest().is_seen(); });
    const std::size_t named = subjects.size();
    std::ranges::copy_if(regions_, std::back_inserter(subjects),
                         [](const Subject* region) { return region->samples.size() > 1; });
    std::ranges::stable_partition(subjects, [&](const Subject* subject) { return is_alarmed(*subject); });
    const std::size_t shown = std::min(subjects.size(), std::min(named, kRowsListed) + kSubjectsPlotted);
    for (const Subject* subject : std::span(subjects).first(shown)) {
      words["plots"].push_back(name_of(*subject) + (subject->along_normals ? ", along its motion" : ""));
      figures["plots"].push_back(plots_of(watch_, *subject));
    }
    words["unplotted"] = subjects.size() - shown;
    figures["quality"] = quality_plots(watch_);
  }

  Watch& watch_;
  Site& site_;
  AlarmLog log_;
  std::vector<AlarmRecord> alarms_;
  /// Those that are listed, the fastest first.
  std::vector<const Subject*> regions_;
};

}  // namespace

void write_series_report(const WatchedSeries& series, double now) {
  Watch watch(series, Watch::Past::kAll, now);
  watch.store.publish("report.html", Writer(watch).page());
}

}  // namespace stillpoint
