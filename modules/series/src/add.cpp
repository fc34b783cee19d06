// Adding an epoch to a series, and taking one out.

#include <regex>

#include "area_copies.hpp"
#include "history.hpp"
#include "measure.hpp"
#include "stillpoint/areas/area_stages.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/matrix.hpp"
#include "stillpoint/io/scan_files.hpp"
#include "stillpoint/io/write.hpp"
#include "stillpoint/job/own_files.hpp"
#include "stillpoint/pipeline/pipeline_yaml.hpp"
#include "stillpoint/series/series.hpp"
#include "watch.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;
using namespace series;

/// Long before any date, with room for any number of epochs.
constexpr double kUndatedStart = -1e9 * kSecondsPerDay;

bool is_stable_area(const Step& step) { return step.stage->contract().adds_column(keys::kAnchor); }

std::string free_name(const Store& store, const fs::path& scan) {
  std::string stem = scan.stem().string();
  if (stem.find_first_not_of('.') == std::string::npos) stem = "scan";
  std::string name = stem;
  // Stations often overwrite one file, so the numbering does not search from the start.
  for (auto number = static_cast<long>(store.number("SELECT max(rowid) FROM epochs")) + 1;
       store.first<EpochRecord>("WHERE name = ?", name); ++number) {
    name = fmt::format("{}-{}", stem, number);
  }
  return name;
}

/// How far the number in one name is beyond that in the other, if they differ in nothing else: scan_07 and scan_12.
std::optional<double> numbered_after(const std::string& first, const std::string& second) {
  const std::regex digits(R"(\d{1,8})");
  if (std::regex_replace(first, digits, "0") != std::regex_replace(second, digits, "0")) return std::nullopt;
  std::vector<double> differences;
  std::sregex_iterator other(second.begin(), second.end(), digits);
  for (std::sregex_iterator one(first.begin(), first.end(), digits); one != std::sregex_iterator(); ++one, ++other) {
    if (const double difference = std::stod(other->str()) - std::stod(one->str()); difference != 0)
      differences.push_back(difference);
  }
  return differences.size() == 1 ? std::optional(differences.front()) : std::nullopt;
}

double time_of(const Site& site, const TimedScan& given, const Scan& scan, double now) {
  const std::string file = given.path.string();
  double time = given.time.value_or(scan.time.value_or(NAN));
  if (site.is_dated() && std::isnan(time)) {
    throw InputError("{}: the series has dates, and neither this file nor its name has one. Give --time or --manifest.",
                     file);
  }
  if (!site.is_dated()) {
    if (given.time)
      throw InputError(
          "{}: it has a date, and the series' reference has none. Start the series anew, with --time or --manifest.",
          file);
    const std::optional<double> number =
        numbered_after(fs::path(site.reference.source).stem().string(), given.path.stem().string());
    time = number ? site.reference.time + *number * kSecondsPerDay
                  : site.store.number("SELECT max(time) FROM epochs") + kSecondsPerDay;
  }
  if (is_in_future(time, now) && !is_in_future(site.reference.time, now)) {
    throw InputError("{}: it is dated {}, which is in the future. Rename it, or give --time.", file,
                     site.readable(time));
  }
  if (const auto other = site.store.first<EpochRecord>("WHERE time = ?", time)) {
    throw InputError("{}: the epoch '{}' already has its time, {}. Give another with --time, or remove that epoch.",
                     file, other->name, site.readable(time));
  }
  if (time < site.reference.time) {
    throw InputError("{}: it is older than the reference '{}'. To make it the reference, start a new series with it.",
                     file, site.reference.name);
  }
  return time;
}

/// What lies beside a raster is named after it, and so after its copy.
void copy_with_companions(const fs::path& file, const fs::path& copy) {
  fs::copy_file(file, copy);
  const std::string stem = file.stem();
  for (const fs::path& companion : files_beside(file)) {
    const std::string name = companion.filename();
    if (!name.starts_with(stem))
      throw InputError("{}: a series cannot keep a raster of this kind as its reference. Save it as GeoTIFF.",
                       file.string());
    fs::copy_file(companion, copy.parent_path() / (copy.stem().string() + name.substr(stem.size())));
  }
}

/// Several files go into a folder of that name, numbered so that they keep their order.
void copy_scan(const fs::path& scan, const fs::path& copy) {
  if (fs::is_regular_file(scan)) return copy_with_companions(scan, copy);
  fs::create_directory(copy);
  for (int number = 0; const fs::path& file : files_of_scan(scan))
    copy_with_companions(file, copy / fmt::format("{:05}{}", number++, extension_of_scan(file)));
}

/// Its paths start at the reference's folder, so they lead to the copies of areas while those are staged too.
void store_pipeline(Store& store, const EpochRecord& reference, Pipeline& pipeline) {
  write_text(store.staging(reference) / kPipelineFile, resolved_yaml(pipeline, store.folder_of(reference)));
}

/// A series of format version 1 names the user's own files, and so may a pipeline that they have edited.
void take_copies_of_areas(Site& site) {
  Pipeline stored = site.pipeline();
  if (!copy_areas(site.store, site.reference, stored)) return;
  store_pipeline(site.store, site.reference, stored);
  site.store.commit();
}

std::string remarks_on(const Input& input) {
  std::string text;
  for (const std::string& remark : input.scan->remarks) text += " " + remark;
  return text;
}

Added start_series(Store& store, const Held& scan, EpochRecord epoch, Pipeline& pipeline) {
  const Input& input = scan.input;
  pipeline.check(Pipeline::Goal::kCompare);
  for (const Step& step : std::span(pipeline.steps).subspan(pipeline.steps_before_verdict())) {
    if (step.is(StageKind::kFilter) && step.stage->works_on_reference())
      throw InputError("{}: in a series, filters of the reference come before the alignment", step.place);
  }
  epoch.verdict = "reference";
  epoch.rank = 0;
  const fs::path folder = store.staging(epoch);
  copy_scan(input.path, folder / copy_name(epoch));
  copy_areas(store, epoch, pipeline);
  store_pipeline(store, epoch, pipeline);
  write_matrix(Eigen::Matrix4d::Identity(), folder / kTransformFile);
  store.put(epoch);
  Site site(store);
  // Preparing the reference shows now what is wrong with it or with an area, and not with the next scan.
  check_scanner(site.survey(), pipeline.settings);
  store.change("DELETE FROM site");
  store.change("INSERT INTO site VALUES (?)", site.survey().frame.metres_per_unit);
  store.commit();
  std::string remarks = remarks_on(input);
  if (site.direction()) remarks += " In a series, --along holds for check points. Regions and zones go by the normals.";
  for (const std::string& remark : common_units(input, input, pipeline.settings).remarks) remarks += " " + remark;
  return {false, fmt::format("{}: the reference, {}, {}.{}", epoch.name, counted(scan.all_points, "point"),
                             site.is_dated() ? "from " + site.readable(epoch.time)
                                             : "without a date, so time is counted in epochs",
                             remarks)};
}

bool is_same(const Step& one, const Step& other) {
  const auto value = [](const Parameter& parameter) { return parameter.get(); };
  return one.name == other.name &&
         std::ranges::equal(one.stage->parameters(), other.stage->parameters(), {}, value, value);
}

/// The default pipeline gains stages over the years, and a job gives the same options for as long. Nobody chose those
/// stages, so they are no difference from a series that is older.
void drop_unchosen_stages(Pipeline& pipeline, const Pipeline& stored, const Pipeline& plain) {
  std::erase_if(pipeline.steps, [&](const Step& step) {
    return !step.is(StageKind::kRegistration) && std::ranges::count(stored.steps, step.name, &Step::name) == 0 &&
           std::ranges::any_of(plain.steps, [&](const Step& usual) { return is_same(step, usual); });
  });
}

/// A later choice may name other stable areas. Anything else would make the epochs measure different things.
void reconcile(Site& site, Pipeline& chosen) {
  Pipeline stored = site.pipeline();
  copy_areas(site.store, site.reference, chosen);
  const auto without_areas = [](Pipeline& pipeline, std::vector<Step>& areas) {
    const auto rest = std::ranges::stable_partition(pipeline.steps, is_stable_area);
    areas.assign(std::move_iterator(pipeline.steps.begin()), std::move_iterator(rest.begin()));
    pipeline.steps.erase(pipeline.steps.begin(), rest.begin());
    return resolved_yaml(pipeline);
  };
  std::vector<Step> old_areas;
  std::vector<Step> new_areas;
  Catalogue catalogue;
  Pipeline plain = load_pipeline("default", catalogue);
  drop_unchosen_stages(chosen, stored, plain);
  drop_unchosen_stages(plain, stored, load_pipeline("default", catalogue));
  // A driver gives a limit with the first scan alone, and its user's options with each.
  if (!chosen.settings.memory) chosen.settings.memory = stored.settings.memory;
  plain.settings.memory = stored.settings.memory;
  const std::string wanted = without_areas(chosen, new_areas);
  if (wanted != without_areas(stored, old_areas) && (new_areas.empty() || wanted != resolved_yaml(plain))) {
    throw InputError(
        "{}: these options are not those that the series was started with, which are in {}. Leave them out: only "
        "--stable may change.",
        site.store.folder().string(), site.store.file(site.reference, kPipelineFile).string());
  }
  if (new_areas.empty()) return;
  stored.steps.insert(stored.steps.begin(), std::move_iterator(new_areas.begin()), std::move_iterator(new_areas.end()));
  store_pipeline(site.store, site.reference, stored);
}

/// After the epoch at that time has come or gone.
void mend_later_epochs(Site& site, double time) {
  if (const auto next = site.store.first<EpochRecord>("WHERE time > ? AND rank IS NOT NULL ORDER BY time", time))
    measure_increment(site, *next);
  update_history(site, time);
}

std::string summary_of(const Site& site, const EpochRecord& epoch) {
  const std::string heading = fmt::format("{} ({})", epoch.name, site.readable(epoch.time));
  if (epoch.is_refused())
    return fmt::format("{}: {}. {} See {}", heading, epoch.verdict, epoch.reasons,
                       site.store.file(epoch, "report.html").string());
  const auto count = [&](const char* state) {
    return site.store.number("SELECT count(*) FROM regions WHERE time = ? AND state = ?", epoch.time, state);
  };
  return fmt::format("{}: {}, with {:.0f} % measured. Regions: {} confirmed, {} unconfirmed.", heading, epoch.verdict,
                     100 * epoch.measured_share, count(kConfirmed), count(kUnconfirmed));
}

/// As much of it as the series has room for.
Held read_for(const fs::path& folder, const fs::path& scan, const Pipeline& chosen) {
  if (!is_series(folder)) return read_at_most(scan, chosen, most_followed(chosen));
  std::optional<Store> store(folder);
  Site site(*store);
  const Pipeline stored = site.pipeline();
  // A reference that just fits must not send a scan with a few more points through tiles.
  constexpr double kLeeway = 1.25;
  const double leeway = site.reference.followed < 1 ? 1 : kLeeway;
  store.reset();
  return read_at_most(scan, stored, static_cast<std::size_t>(leeway * static_cast<double>(most_followed(stored))));
}

/// The epoch that an earlier state of the same file became, unless others rest on it.
std::optional<EpochRecord> earlier_state(const fs::path& folder, const TimedScan& scan, const EpochRecord& epoch) {
  if (!scan.time || !is_series(folder)) return std::nullopt;
  return Store(folder).first<EpochRecord>(
      "WHERE source = ? AND time = ? AND sha256 != ? AND (verdict != 'reference' OR (SELECT count(*) FROM epochs) = 1)",
      epoch.source, *scan.time, epoch.sha256);
}

/// Whether a scan of that time says how the site is now. An epoch that is dated in the future does not count.
bool may_be_newest(const Store& store, double time, double now) {
  return !store.first<EpochRecord>("WHERE time > ? AND time < ?", time, std::max(now, clock_time()));
}

Added add_scan(const fs::path& folder, const TimedScan& scan, Pipeline& pipeline, const AddOptions& options) {
  Held held = read_for(folder, scan.path, pipeline);
  const Input& input = held.input;
  EpochRecord epoch{"", input.sha256, fs::absolute(scan.path).lexically_normal().string()};
  if (held.share < 1) epoch.followed = held.share;
  if (const auto shorter = options.replaces ? earlier_state(folder, scan, epoch) : std::nullopt)
    remove_from_series(folder, shorter->name);
  Store store(folder, Store::IfNone::kCreate);
  if (const auto known = store.first<EpochRecord>("WHERE sha256 = ?", input.sha256)) {
    return {false, fmt::format("{}: it is in the series already, as '{}'.", scan.path.string(), known->name)};
  }
  epoch.name = free_name(store, scan.path);
  if (!store.first<EpochRecord>("")) {
    epoch.time = scan.time.value_or(input.scan->time.value_or(kUndatedStart));
    return options.prepares_only ? Added() : start_series(store, held, epoch, pipeline);
  }

  Site site(store);
  take_copies_of_areas(site);
  if (options.is_chosen) reconcile(site, pipeline);
  epoch.time = time_of(site, scan, *input.scan, options.now.value_or(0));
  if (const std::optional<std::size_t> tiles = measure_epoch(site, held, epoch, options)) return {.tiles = *tiles};
  const std::string remarks = remarks_on(input);
  held = {};
  if (!epoch.is_refused()) epoch.rank = 0;  // The history gives it its own.
  store.put(epoch);
  if (!epoch.is_refused()) {
    measure_increment(site, epoch);
    mend_later_epochs(site, epoch.time);
    if (may_be_newest(store, epoch.time, options.now.value_or(0))) {
      for (ArrivalRecord arrival : store.select<ArrivalRecord>("WHERE fault != ''"))
        arrival.fault.clear(), store.put(arrival);
    }
  }
  store.commit();
  if (!epoch.is_refused()) {
    const AlarmFile rules({folder, options.alarms});
    note_zones(site, rules, site.predecessor(HUGE_VAL));
    note_points(site, rules, site.predecessor(HUGE_VAL));
  }
  return {epoch.is_refused(), summary_of(site, epoch) + remarks};
}

/// A scan that may be the newest and was not added leaves the state of the site unknown.
void note_fault(const fs::path& folder, const TimedScan& scan, const std::string& fault, double now) {
  if (!is_series(folder)) return;
  Store store(folder);
  if (scan.time && store.first<EpochRecord>("WHERE time >= ? AND time < ?", *scan.time, std::max(now, clock_time())))
    return;
  const std::string name = scan.path.filename();
  ArrivalRecord arrival = store.first<ArrivalRecord>("WHERE name = ?", name).value_or(ArrivalRecord{name});
  arrival.fault = fault;
  try {
    store.put(arrival);
    store.commit();
  } catch (const SQLite::Exception&) {
    return;  // The scan's own fault is the one to tell.
  }
}

}  // namespace

bool is_series(const fs::path& folder) {
  return fs::exists(folder / Store::kDatabase) && Store(folder, Store::IfNone::kCreate).first<EpochRecord>("");
}

Added add_to_series(const fs::path& folder, const TimedScan& scan, Pipeline& pipeline, const AddOptions& options) {
  try {
    return add_scan(folder, scan, pipeline, options);
  } catch (const InputError& error) {
    note_fault(folder, scan, error.what(), options.now.value_or(0));
    throw;
  }
}

std::string remove_from_series(const fs::path& folder, const std::string& name) {
  Store store(folder);
  Site site(store);
  const EpochRecord epoch = site.epoch_called(name);
  if (epoch.is_reference() && store.number("SELECT count(*) FROM epochs") > 1) {
    throw InputError("'{}' is the reference, against which all the others are measured. Start a new series instead.",
                     epoch.name);
  }
  for (const char* table : {"epochs", "zones"})
    store.change(fmt::format("DELETE FROM {} WHERE time = ?", table), epoch.time);
  if (!epoch.is_refused() && !epoch.is_reference()) mend_later_epochs(site, epoch.time);
  store.discard_listed(epoch);
  // The arrays are in no list, and a series of format version 1 has none at all.
  for (const char* file : {kCumulativeFile, kIncrementFile, kHistoryFile, kStateFile, kPipelineFile, kTransformFile,
                           kAlignedFile, "run.json", "report.html", "increment_regions.csv"})
    store.discard(epoch, file);
  if (epoch.is_reference()) store.discard(epoch, copy_name(epoch));
  store.commit();
  std::string summary = fmt::format("{}: removed.\n", name);
  for (const fs::path& place : {store.folder_of(epoch), folder / kPreviousFolder / epoch.name}) {
    if (fs::exists(place)) summary += fmt::format("Files that may be yours are kept in {}\n", place.string());
  }
  return summary;
}

}  // namespace stillpoint
