#include <algorithm>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/io/scan_files.hpp"
#include "stillpoint/series/series.hpp"
#include "store.hpp"

namespace stillpoint {
namespace {

namespace fs = std::filesystem;
using namespace series;
using Clock = std::chrono::steady_clock;

/// A file that has ended the program this often is left alone, or a service would restart for ever.
constexpr double kMostUnfinished = 3;
/// After a failure that is not the file's, such as a full disk.
constexpr std::chrono::minutes kPause(5);

/// Empty if it has gone.
std::string stamp_of(const fs::path& file) {
  std::error_code gone;
  const std::uintmax_t size = fs::file_size(file, gone);
  const fs::file_time_type written = gone ? fs::file_time_type() : fs::last_write_time(file, gone);
  return gone ? "" : fmt::format("{} {}", size, written.time_since_epoch().count());
}

/// For the order alone: a fault in the date is told when the file is added.
double time_in_name(const fs::path& file, DateOrder order) {
  try {
    return find_time(file.stem().string(), order).value_or(HUGE_VAL);
  } catch (const InputError&) {
    return HUGE_VAL;
  }
}

}  // namespace

Inbox::Inbox(fs::path series, fs::path folder, double settle, DateOrder order)
    : series_(std::move(series)), folder_(std::move(folder)), settle_(settle), order_(order) {
  if (!fs::is_directory(folder_)) throw InputError("{}: there is no such folder", folder_.string());
  if (std::error_code no_series; fs::equivalent(folder_, series_, no_series))
    throw InputError("{}: the inbox must be another folder than the series'", folder_.string());
}

std::optional<fs::path> Inbox::next() {
  std::map<std::string, std::string> done;
  for (const ArrivalRecord& arrival :
       Store(series_, Store::IfNone::kCreate).select<ArrivalRecord>("WHERE unfinished = 0"))
    done[arrival.name] = arrival.stamp;
  const Clock::time_point now = Clock::now();
  is_waiting_ = false;
  std::optional<std::tuple<double, fs::file_time_type, fs::path>> oldest;
  bool oldest_is_whole = false;
  std::map<std::string, Sighting> seen;
  const bool has_reference = is_series(series_);
  for (const fs::path& file : scans_among(folder_)) {
    const std::string name = file.filename();
    const std::string stamp = stamp_of(file);
    if (stamp.empty() || done[name] == stamp) continue;
    // By this process's own looks, since the file's time may be another machine's, or kept from before a copy.
    Sighting& sighting = seen[name] = seen_[name];
    if (sighting.stamp != stamp)
      sighting = {stamp, now + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(settle_))};
    const bool is_whole = sighting.due <= now;
    is_waiting_ = is_waiting_ || (!is_whole && !sighting.has_failed);
    // A late scan finds its place, but nothing can come before the reference.
    if (!is_whole && has_reference) continue;
    std::error_code gone;
    const std::tuple rank(time_in_name(file, order_), fs::last_write_time(file, gone), file);
    if (!oldest || rank < *oldest) oldest = rank, oldest_is_whole = is_whole;
  }
  seen_ = std::move(seen);
  return oldest_is_whole ? std::optional(std::get<fs::path>(*oldest)) : std::nullopt;
}

Added Inbox::add(const fs::path& file, Pipeline& pipeline, AddOptions options) {
  const std::string name = file.filename();
  Sighting& sighting = seen_.at(name);
  const auto note = [&](double unfinished, const std::optional<std::string>& fault = {}) {
    Store store(series_, Store::IfNone::kCreate);
    const ArrivalRecord before = store.first<ArrivalRecord>("WHERE name = ?", name).value_or(ArrivalRecord());
    store.put(ArrivalRecord{name, sighting.stamp, unfinished, fault.value_or(before.fault)});
    store.commit();
  };
  const std::optional<ArrivalRecord> before =
      Store(series_, Store::IfNone::kCreate).first<ArrivalRecord>("WHERE name = ? AND stamp = ?", name, sighting.stamp);
  const double unfinished = before ? before->unfinished : 0;
  sighting.due = Clock::now() + kPause;
  sighting.has_failed = true;
  try {
    if (unfinished >= kMostUnfinished) {
      throw InputError("{}: the program has ended {} times while it added this file, which is now passed over.",
                       file.string(), unfinished);
    }
    note(unfinished + 1);
    options.replaces = true;
    Added added = add_to_series(series_, {file, find_time(file.stem().string(), order_)}, pipeline, options);
    note(0, "");
    return added;
  } catch (const InputError& error) {
    note(0, error.what());
    throw;
  } catch (const std::exception& error) {
    note(std::max(unfinished, 1.0), fmt::format("{}: {}", file.string(), error.what()));
    throw;
  }
}

}  // namespace stillpoint
