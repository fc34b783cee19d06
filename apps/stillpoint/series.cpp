#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>
#include <thread>

#include <pwd.h>
#include <unistd.h>

#include "commands.hpp"
#include "progress_bar.hpp"
#include "series_commands.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint::cli {
namespace {

namespace fs = std::filesystem;

double now_of(const SeriesArguments& arguments) {
  return arguments.now.empty() ? clock_time() : parse_time(arguments.now, arguments.date_order);
}

AddOptions add_options(const SeriesArguments& arguments, Progress progress = {}) {
  return {.is_chosen = arguments.how != PipelineArguments(),
          .alarms = arguments.series.alarms,
          .now = now_of(arguments),
          .prepares_only = arguments.prepare_only,
          .progress = std::move(progress)};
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
  if (status.needs_attention) return kAlarm;
  return status.faults.empty() ? otherwise : kBadInput;
}

volatile std::sig_atomic_t is_told_to_stop = 0;

/// The service that adds what arrives. Nothing that goes wrong in one round ends it.
class Watcher {
 public:
  explicit Watcher(const SeriesArguments& arguments)
      : arguments_(arguments),
        interval_(parse_duration(arguments.interval)),
        inbox_(arguments.series.folder, arguments.inbox, parse_duration(arguments.settle), arguments.date_order) {
    // A fault in the options shows now, and not with the first scan.
    chosen_pipeline(arguments.how, catalogue_).check(Pipeline::Goal::kCompare);
  }

  ExitStatus run() {
    while (is_told_to_stop == 0) {
      std::optional<fs::path> file;
      attempt([&] { file = inbox_.next(); });
      if (file) attempt([&] { add(*file); });
      attempt([&] { judge(file.has_value()); });
      faults_before_ = std::exchange(faults_, {});
      if (file) continue;
      if (arguments_.once && !inbox_.is_waiting()) return needs_attention_ ? kAlarm : worst_;
      pause();
    }
    return kResult;
  }

 private:
  static void tell(const std::string& line) {
    fmt::print("{}\n", line);
    std::fflush(stdout);
  }

  /// A fault that lasts is told once.
  void tell_fault(const std::string& fault, ExitStatus status) {
    if (!faults_before_.contains(fault)) fmt::print(stderr, "stillpoint: {}\n", fault);
    faults_.insert(fault);
    worst_ = status;
  }

  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const InputError& error) {
      tell_fault(error.what(), kBadInput);
    } catch (const std::exception& error) {
      tell_fault(error.what(), kFailure);
    }
  }

  void add(const fs::path& file) {
    Pipeline pipeline = chosen_pipeline(arguments_.how, catalogue_);
    const Added added = inbox_.add(file, pipeline, add_options(arguments_));
    tell(added.summary);
    if (added.refused && worst_ == kResult) worst_ = kUntrustedPose;
  }

  void judge(bool has_new_file) {
    if (!is_series(arguments_.series.folder)) return;
    if (!std::exchange(is_linked_, true)) link_alarms(arguments_.series);
    const SeriesStatus status = series_status(arguments_.series, clock_time(), unrecorded_);
    needs_attention_ = status.needs_attention;
    std::ranges::for_each(status.changes, tell);
    for (const std::string& fault : status.faults) tell_fault(fault, kBadInput);
    if (arguments_.writes_report && (has_new_file || !status.changes.empty()))
      write_series_report(arguments_.series, clock_time());
  }

  void pause() const {
    constexpr std::chrono::milliseconds kBetweenSignals(50);
    const auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(interval_);
    while (is_told_to_stop == 0 && std::chrono::steady_clock::now() < end) std::this_thread::sleep_for(kBetweenSignals);
  }

  const SeriesArguments& arguments_;
  double interval_;
  Inbox inbox_;
  Catalogue catalogue_;
  /// Of this round, and of the one before.
  std::set<std::string> faults_, faults_before_;
  UnrecordedDeliveries unrecorded_;
  ExitStatus worst_ = kResult;
  bool needs_attention_ = false;
  bool is_linked_ = false;
};

}  // namespace

ExitStatus series_add(const SeriesArguments& arguments) {
  const std::vector<TimedScan> scans = timed_scans(arguments);
  if (arguments.prepare_only && scans.size() != 1) throw InputError("--prepare is for one SCAN.");
  std::FILE* const lines = arguments.as_json ? stderr : stdout;
  Catalogue catalogue;
  ExitStatus worst = kResult;
  for (const TimedScan& scan : scans) {
    Pipeline pipeline = chosen_pipeline(arguments.how, catalogue);
    try {
      const Added added =
          add_to_series(arguments.series.folder, scan, pipeline, add_options(arguments, ProgressBar().listener()));
      if (arguments.prepare_only) return fmt::print("{}\n", added.tiles), kResult;
      fmt::print(lines, "{}\n", added.summary);
      std::fflush(lines);
      if (added.refused && worst == kResult) worst = kUntrustedPose;
    } catch (const InputError& error) {
      // One broken file must not hold up the others, or silence the alarms. But the next scan is not the reference that
      // was meant.
      if (arguments.prepare_only || !is_series(arguments.series.folder)) throw;
      fmt::print(stderr, "stillpoint: {}\n", error.what());
      worst = kBadInput;
    }
  }
  link_alarms(arguments.series);
  const SeriesStatus status = series_status(arguments.series, now_of(arguments));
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
  const SeriesStatus status = series_status(arguments.series, now_of(arguments),
                                            arguments.is_trial ? Consequences::kNone : Consequences::kStoreAndNotify);
  fmt::print("{}", arguments.as_json ? status.json : status.text);
  return conclude(status, kResult);
}

ExitStatus series_watch(const SeriesArguments& arguments) {
  Watcher watcher(arguments);
  // The first signal lets the scan in hand be finished, and a second one ends the program at once.
  struct sigaction stop{};
  stop.sa_handler = [](int) { is_told_to_stop = 1; };
  stop.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &stop, nullptr);
  return watcher.run();
}

ExitStatus series_acknowledge(const SeriesArguments& arguments) {
  Acknowledgement given = arguments.acknowledgement;
  passwd entry{};
  passwd* user = nullptr;
  if (std::array<char, 4096> texts{};
      given.by.empty() && getpwuid_r(getuid(), &entry, texts.data(), texts.size(), &user) == 0 && user != nullptr)
    given.by = user->pw_name;
  const SeriesStatus status = acknowledge_alarms(arguments.series, given, now_of(arguments));
  for (const std::string& change : status.changes) fmt::print("{}\n", change);
  conclude(status, kResult);
  return kResult;
}

ExitStatus series_schema() {
  fmt::print("{}", alarm_schema());
  return kResult;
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
