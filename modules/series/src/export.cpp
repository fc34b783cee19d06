#include <map>

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "alarm_log.hpp"
#include "epoch_maps.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/table.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/change_map.hpp"
#include "stillpoint/job/result_folder.hpp"
#include "stillpoint/maps/layer.hpp"

namespace stillpoint {
namespace {

using namespace series;

/// Six digits are more than any measurement has.
double brief(double value) { return std::isfinite(value) ? parse_number(fmt::format("{:.6g}", value)) : value; }

CsvRows epoch_table(const Watch& watch) {
  CsvRows table(split_list("epoch time verdict stable_share shift median_lod95 measured_share sha256 reasons"));
  for (const EpochRecord& epoch : watch.store.select<EpochRecord>("ORDER BY time")) {
    table.add({epoch.name, watch.site.exact(epoch.time), epoch.verdict, brief(epoch.stable_share), brief(epoch.shift),
               brief(epoch.median_lod95), brief(epoch.measured_share), epoch.sha256, epoch.reasons});
  }
  return table;
}

constexpr const char* kSampleHeadings =
    "epoch time x y z coverage displacement lod95 increment velocity velocity_lod95 inverse_velocity time_to_failure";
/// At the end of each row.
constexpr const char* kVectorHeadings =
    "measured_along motion_x motion_y motion_z motion_lod95 velocity_x velocity_y velocity_z";

/// The last of the samples as they were stored, after the first cell and before the others.
template <class First, class... Others>
void add_sample(CsvRows& table, const Watch& watch, std::span<const Sample> stored, bool has_direction,
                const First& first, const Others&... others) {
  const std::span<const Sample> recent = stored.last(std::min(stored.size(), kWindowsForForecast * watch.file.window));
  Subject subject{.samples = {recent.begin(), recent.end()}, .has_direction = has_direction};
  subject.find_motion(watch.file.window);
  const Sample& at = subject.samples.back();
  const Motion& motion = subject.motion;
  const Eigen::Vector3d velocity = velocity_vector(recent, watch.file.window);
  table.add({first,
             watch.store.first<EpochRecord>("WHERE time = ?", at.time)->name,
             watch.site.exact(at.time),
             at.x,
             at.y,
             at.z,
             brief(at.coverage),
             brief(at.displacement),
             brief(at.lod95),
             brief(at.increment),
             brief(motion.velocity),
             brief(motion.velocity_lod95),
             brief(motion.inverse_velocity),
             brief(motion.days_to_failure),
             others...,
             subject.measured_along(),
             brief(at.motion_x),
             brief(at.motion_y),
             brief(at.motion_z),
             brief(at.motion_lod95),
             brief(velocity.x()),
             brief(velocity.y()),
             brief(velocity.z())});
}

CsvRows region_table(const Watch& watch) {
  CsvRows table(split_list(fmt::format("region {} state area volume peak split_from merged_into kind {}",
                                       kSampleHeadings, kVectorHeadings)));
  std::map<double, std::vector<Sample>> samples;
  for (const RegionRecord& record : watch.store.select<RegionRecord>("ORDER BY region, time")) {
    samples[record.region].push_back(record);
    if (record.absent > 1) continue;  // One row says that it has gone.
    const auto while_there = [&](double value) { return brief(record.is_live() ? value : NAN); };
    add_sample(table, watch, samples[record.region], false, record.region, record.state, while_there(record.area),
               while_there(record.volume), while_there(record.peak), record.split_from, record.merged_into,
               record.kind);
  }
  return table;
}

/// Of the zones, or of the check points.
CsvRows subject_table(const Watch& watch, std::span<const Subject> subjects) {
  CsvRows table(split_list(fmt::format("{} {} {}", subjects.front().kind, kSampleHeadings, kVectorHeadings)));
  for (const Subject& subject : subjects) {
    const std::vector<Sample>& stored = subject.along_normals ? subject.along_normals->samples : subject.samples;
    for (std::size_t count = 1; count <= stored.size(); ++count)
      add_sample(table, watch, std::span(stored).first(count), subject.has_direction, subject.name);
  }
  return table;
}

CsvRows alarm_table(const Watch& watch) {
  CsvRows table(split_list("alarm time epoch event severity rule message by reason delivered"));
  for (const EventRecord& event : watch.store.select<EventRecord>("ORDER BY number")) {
    table.add({event.alarm, iso_time(event.time), event.epoch, event.event, event.severity, event.rule, event.message,
               event.author, event.reason, std::isnan(event.delivered) ? "" : iso_time(event.delivered)});
  }
  return table;
}

CsvRows point_table(Watch& watch, std::span<const Eigen::Vector3d> places) {
  const Survey& survey = watch.site.survey();
  std::vector<Index> rows;
  for (const Eigen::Vector3d& place : places) {
    const Point local = survey.frame.to_local(place).cast<float>();
    const auto reach = static_cast<float>(50 * survey.reference.scale().spacing);
    const Index nearest =
        local.allFinite() ? find_nearest(survey.reference.tree(), {&local, 1}, reach)[0].index : kNoIndex;
    if (nearest == kNoIndex)
      throw InputError("the reference has no point near ({})", readable_place(place.x(), place.y(), place.z()));
    rows.push_back(survey.reference.rows()[nearest]);
  }
  CsvRows table(
      split_list("point epoch time x y z displacement lod95 status region velocity pair_displacement pair_lod95 "
                 "increment_displacement increment_lod95 motion_x motion_y motion_z motion_lod95"));
  for (const EpochRecord& epoch : watch.store.select<EpochRecord>("WHERE rank > 0 ORDER BY time")) {
    const Columns map = epoch_map(watch.store.folder_of(epoch), watch.site.input().points).gather(rows);
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const auto value = [&](const char* name) { return map.contains(name) ? brief(map.find(name)->number(k)) : NAN; };
      const Eigen::Vector3d& at = survey.reference.scan().points[rows[k]];
      table.add({static_cast<double>(k + 1), epoch.name, watch.site.exact(epoch.time), at.x(), at.y(), at.z(),
                 value("displacement"), value("lod95"), map.find("status")->words.at(map.get(keys::kStatus)[k]),
                 map.find("region")->number(k), value("velocity"), value("pair_displacement"), value("pair_lod95"),
                 value("increment_displacement"), value("increment_lod95"), value("motion_x"), value("motion_y"),
                 value("motion_z"), value("motion_lod95")});
    }
  }
  return table;
}

Scan cloud_of(Site& site, const EpochRecord& epoch, const std::string& format) {
  if (!(epoch.rank > 0))
    throw InputError("the epoch '{}' has no measurements: it is {}{}", epoch.name, epoch.is_reference() ? "the " : "",
                     epoch.verdict);
  Epoch reference = site.survey().reference;
  reference.columns = epoch_map(site.store.folder_of(epoch), site.input().points).gather(reference.rows());
  Columns results = reference.by_row(reference.take_columns());
  if (format == "pcd") add_colours(results, displacement_range(results));
  Scan cloud = *site.input().scan;
  add_results(cloud, std::move(results), site.survey().frame);
  return cloud;
}

}  // namespace

std::string export_series(const WatchedSeries& series, const SeriesExport& wanted) {
  if (is_series(wanted.folder))
    throw InputError("{}: it holds a series. Export into another folder, which may lie inside it.",
                     wanted.folder.string());
  Watch watch(series, Watch::Past::kAll, clock_time());
  const std::vector<std::string> tables{"run.json",   "epochs.csv",       "regions.csv", "zones.csv",
                                        "points.csv", "check_points.csv", "alarms.csv"};
  ResultFolder folder(wanted.folder, tables, {});
  epoch_table(watch).write(folder.stage("epochs.csv"));
  region_table(watch).write(folder.stage("regions.csv"));
  if (!watch.zones.empty()) subject_table(watch, watch.zones).write(folder.stage("zones.csv"));
  if (!watch.points.empty()) subject_table(watch, watch.points).write(folder.stage("check_points.csv"));
  if (watch.store.first<EventRecord>("")) alarm_table(watch).write(folder.stage("alarms.csv"));
  if (!wanted.places.empty()) point_table(watch, wanted.places).write(folder.stage("points.csv"));
  for (const std::string& name : wanted.epochs) {
    const EpochRecord epoch = watch.site.epoch_called(name);
    const std::string file = fmt::format("change-{}.{}", epoch.name, wanted.format);
    if (std::ranges::count(folder.staged(), file) == 0)
      write_scan(cloud_of(watch.site, epoch, wanted.format), folder.stage(file));
  }
  const std::vector<std::string> files = folder.staged();
  const std::filesystem::path record = folder.stage("run.json");
  const nlohmann::json about{{"command", "series export"},
                             {"unit", unit_name(watch.site.metres_per_unit())},
                             {"time_unit", watch.site.time_unit()},
                             {"outputs", folder.staged()}};
  write_text(record, json_text(about));
  folder.commit();
  std::string faults;
  for (const std::string& fault : watch.faults) faults += fmt::format("Left out: {}\n", fault);
  return fmt::format("{}Wrote into {}: {}\n{}", faults, wanted.folder.string(), fmt::join(files, ", "),
                     folder.note_on_kept_files());
}

}  // namespace stillpoint
