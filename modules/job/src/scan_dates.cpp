#include "stillpoint/job/scan_dates.hpp"

#include <algorithm>

#include <boost/algorithm/string/classification.hpp>
#include <nlohmann/json.hpp>

#include "stillpoint/core/error.hpp"
#include "stillpoint/job/times.hpp"

namespace stillpoint {
namespace {

/// Nothing if its name has no date, or one that can be read in two ways.
std::optional<double> time_in_name(const std::filesystem::path& file) {
  const std::string name = file.stem().string();
  // Most names have no date, and need not wait for the patterns to be compiled.
  if (std::ranges::count_if(name, boost::is_digit()) < 3) return std::nullopt;
  try {
    return find_time(name);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace

ScanTimes times_of_scans(const ScanFiles& files, const ScanTimes& clocks) {
  ScanTimes times;
  for (int scan = 0; scan < 2; ++scan) {
    times[scan] = time_in_name(files[scan]);
    if (!times[scan]) times[scan] = clocks[scan];
  }
  return times;
}

std::vector<std::string> remarks_on_order(const ScanFiles& files, const ScanTimes& clocks) {
  const std::string reference = files[0].stem().string();
  const std::string current = files[1].stem().string();
  const bool by_names = has_later_date(reference, current);
  const bool by_clocks = clocks[1] && clocks[0] > clocks[1] && !has_later_date(current, reference);
  if (!by_names && !by_clocks) return {};
  return {fmt::format(
      "The scans seem to be in the wrong order: by {}, the reference {} is the later one. If so, every sign is "
      "reversed.",
      by_names ? "the dates in their names" : "the times in the files", files[0].filename().string())};
}

ScanFiles files_in_record(const nlohmann::json& record) {
  const auto file = [&](const char* role) { return record.at("inputs").at(role).at("path").get<std::string>(); };
  return {file("reference"), file("current")};
}

Review review_with_dates(Review review, const nlohmann::json& record) {
  const auto recorded = [&](const char* role) -> std::optional<double> {
    const nlohmann::json& scan = record.at("inputs").at(role);
    return scan.contains("time") ? find_time(scan["time"].get<std::string>()) : std::nullopt;
  };
  // An older record has only the names.
  const ScanTimes times = times_of_scans(files_in_record(record), {recorded("reference"), recorded("current")});
  if (!review.from) review.from = times[0];
  if (!review.to) review.to = times[1];
  return review;
}

}  // namespace stillpoint
