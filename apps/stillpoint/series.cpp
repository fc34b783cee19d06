#include <algorithm>
#include <chrono>

#include "commands.hpp"
#include "progress_bar.hpp"
#include "series_commands.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::cli {
namespace {

namespace fs = std::filesystem;

double now_of(const SeriesArguments& arguments) {
  if (!arguments.now.empty()) return parse_time(arguments.now, arguments.date_order);
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// Oldest first, if the times are known. Every fault in a date shows here, before anything has been added.
std::vector<TimedScan> timed_scans(const SeriesArguments& arguments) {
  if (arguments.scans.empty() && arguments.manifest.empty()) throw InputError("Name a SCAN, or a --manifest.");
  if (!arguments.time.empty() && arguments.scans.size() != 1)
    throw InputError("--time is for one SCAN. For several, use --manifest.");
  std::vector<TimedScan> listed;
  if (!arguments.manifest.empty()) listed = read_manifest(arguments.manifest, arguments.date_order);

  const auto time_of = [&](const fs::path& path) -> std::optional<double> {
    if (!arguments.time.empty()) return parse_time(arguments.time, arguments.date_order);
    if (listed.empty()) return find_time(path.stem().string(), arguments.date_order);
    const auto entry = std::ranges::find_if(listed, [&](const TimedScan& scan) {
      std::error_code one_is_missing;
      return scan.path.filename() == path.filename() && fs::equivalent(scan.path, path, one_is_missing);
    });
    if (entry == listed.end()) throw InputError("{}: it does not list {}", arguments.manifest.string(), path.string());
    return entry->time;
  };
  std::vector<TimedScan> scans = arguments.scans.empty() ? listed : std::vector<TimedScan>();
  for (const fs::path& path : arguments.scans) scans.push_back({without_slash(path), time_of(without_slash(path))});
  if (std::ranges::all_of(scans, [](const TimedScan& scan) { return scan.time.has_value(); }))
    std::ranges::stable_sort(scans, {}, &TimedScan::time);
  return scans;
}

ExitStatus conclude(const SeriesStatus& status, ExitStatus otherwise) {
  for (const std::string& fault : status.faults) fmt::print(stderr, "stillpoint: {}\n", fault);
  if (!status.alarms.empty()) return kAlarm;
  return status.faults.empty() ? otherwise : kBadInput;
}

}  // namespace

ExitStatus series_add(const SeriesArguments& arguments) {
  const std::vector<TimedScan> scans = timed_scans(arguments);
  const double now = now_of(arguments);
  std::FILE* const lines = arguments.as_json ? stderr : stdout;
  Catalogue catalogue;
  ExitStatus worst = kResult;
  for (const TimedScan& scan : scans) {
    Pipeline pipeline = chosen_pipeline(arguments.how, catalogue);
    try {
      const Added added = add_to_series(arguments.series.folder, scan, pipeline, arguments.how != PipelineArguments(),
                                        ProgressBar().listener());
      fmt::print(lines, "{}\n", added.summary);
      std::fflush(lines);
      if (added.refused && worst == kResult) worst = kUntrustedPose;
    } catch (const InputError& error) {
      // One broken file must not hold up the others, or silence the alarms. But the next scan is not the reference that
      // was meant.
      if (!is_series(arguments.series.folder)) throw;
      fmt::print(stderr, "stillpoint: {}\n", error.what());
      worst = kBadInput;
    }
  }
  link_alarms(arguments.series);
  const SeriesStatus status = series_status(arguments.series, now);
  for (const std::string& alarm : status.alarms) fmt::print(lines, "{}\n", alarm);
  if (arguments.as_json) fmt::print("{}", status.json);
  return conclude(status, worst);
}

ExitStatus series_remove(const SeriesArguments& arguments) {
  for (const std::string& epoch : arguments.epochs)
    fmt::print("{}", remove_from_series(arguments.series.folder, epoch));
  return kResult;
}

ExitStatus series_status(const SeriesArguments& arguments) {
  const SeriesStatus status = series_status(arguments.series, now_of(arguments));
  fmt::print("{}", arguments.as_json ? status.json : status.text);
  return conclude(status, kResult);
}

ExitStatus series_report(const SeriesArguments& arguments) {
  write_series_report(arguments.series, now_of(arguments));
  fmt::print("Wrote {}\n", (arguments.series.folder / "report.html").string());
  return kResult;
}

ExitStatus series_export(const SeriesArguments& arguments) {
  SeriesExport wanted = arguments.wanted;
  for (const std::string& place : arguments.places) {
    const std::vector<std::string> numbers = split_list(place);
    if (numbers.size() != 3 || !is_list_of_numbers(place)) throw InputError("--at {}: it must be X,Y,Z", place);
    wanted.places.emplace_back(parse_number(numbers[0]), parse_number(numbers[1]), parse_number(numbers[2]));
  }
  fmt::print("{}", export_series(arguments.series, wanted));
  return kResult;
}

}  // namespace stillpoint::cli
