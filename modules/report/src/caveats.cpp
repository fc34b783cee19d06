#include "stillpoint/report/caveats.hpp"

#include <cmath>

#include <fmt/format.h>

#include "stillpoint/core/length.hpp"
#include "stillpoint/report/amounts.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;

/// No scanner's own frame reaches this many metres from its origin.
constexpr double kFarFromOrigin = 10'000;
/// Setting an instrument up anew costs a few deviations of its noise. This many are more than that.
constexpr double kFarMoreThanNoise = 10;
/// Shares of the common surface that may fit no rigid pose without anything having moved. Edges and clutter take up to
/// a quarter of a real scan, which the default method's levels allow for. Other detectors get only the benefit of the
/// noise.
constexpr double kUnstableIfModelled = 0.25;
constexpr double kUnstableOtherwise = 0.05;

/// That of the stage which measured it, or null.
Json detectable(const Json& record) {
  Json found;
  for (const Json& stage : record.at("stages")) found = stage.value("detectable", found);
  return found;
}

double deviation(const Json& pose) {
  return std::hypot(pose.value("point_noise", 0.0), pose.value("correlated_error", 0.0));
}

}  // namespace

double length_of_unit(const Json& record, const char* key) {
  const std::string unit = record.at(key);
  return is_length_unit(unit) ? metres_in(unit) : Length::parse(unit).value();
}

bool is_rejected(const Json& record) {
  return record.at("verdict") == "refused" || record.at("verdict") == "ambiguous";
}

std::string what_could_be_found(const Json& record) {
  const double metres = length_of_unit(record);
  const Json& counts = record.at("status");
  double all = 0;
  for (const Json& count : counts) all += count.get<double>();
  const double measured = 100 * (counts.at("unchanged").get<double>() + counts.at("changed").get<double>()) / all;
  const Json found = detectable(record);
  if (found.is_null()) {
    if (!record.contains("median_lod95")) return "";
    return fmt::format(
        "It is not known how small a change would have been found. On the {:.0f} % of the site that was measured, one "
        "of "
        "under about {} cannot be told from noise.",
        measured, readable_length(metres * record["median_lod95"].get<double>()));
  }
  if (!found.contains("small"))
    return "The measured surface is so broken that hardly any change would have been found.";
  const auto height = [&](const char* size) {
    return readable_length(metres * found[size].at("displacement").get<double>());
  };
  const auto change_of_size = [&](const char* size) {
    return fmt::format("{} over {}", height(size),
                       area_in_words(metres * metres * found[size].at("area").get<double>()));
  };
  return fmt::format(
      "On {:.0f} % of the site, this run would have found a change of {}{}. A smaller one may have been missed.",
      measured * found.at("share_of_measured").get<double>(), change_of_size("small"),
      height("large") == height("small") ? "" : ", or of " + change_of_size("large"));
}

std::string shift_of_whole_scene(const Json& record) {
  const double metres = length_of_unit(record);
  const Json& pose = record.at("registration");
  const std::vector<double> origin = record.at("origin");
  const std::vector<double> shift = pose.at("shift_at_centre_mm");
  const double length = std::hypot(shift[0], shift[1], shift[2]) / 1000;
  const bool is_georeferenced =
      !record.at("crs").get<std::string>().empty() || metres * std::hypot(origin[0], origin[1]) > kFarFromOrigin;
  // From farther than that, the current scan was in a frame of its own.
  const bool is_far = length > kFarMoreThanNoise * metres * deviation(pose) && length < kFarFromOrigin / 10;
  return is_georeferenced && is_far ? readable_length(length) : "";
}

std::string caveat_on_whole_scene(const Json& record) {
  const std::string shift = shift_of_whole_scene(record);
  return shift.empty()
             ? ""
             : fmt::format(
                   "All of the scene lies {} from where it was, and the alignment took that away. If the files' "
                   "coordinates are right, everything moved: compare with --no-align.",
                   shift);
}

std::string doubt_on_all_clear(const Json& record) {
  const Json& pose = record.at("registration");
  const bool is_dragged = pose.at("aligned") && pose.at("misfit_on_stable_ground") > deviation(pose) / 2;
  const bool is_modelled = !detectable(record).is_null() && !is_dragged;
  const double unstable = 1 - pose.at("stable_share").get<double>();
  // With a tolerance, the user has said that some movement does not count.
  if (record.at("status").at("changed") != 0 || (is_modelled && record.at("tolerance") > 0) ||
      unstable < (is_modelled ? kUnstableIfModelled : kUnstableOtherwise))
    return "";
  return fmt::format(
      "No point was flagged, but that is no all-clear: {:.0f} % of the {} does not fit the ground that stood still.{}",
      100 * unstable, pose.at("stable_share_of").get<std::string>(),
      is_modelled ? "" : " Compare with the default pipeline.");
}

}  // namespace stillpoint
