#include "words.hpp"

#include <filesystem>

#include <fmt/ranges.h>

#include "stillpoint/change/regions.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/report/caveats.hpp"
#include "stillpoint/stage/places.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

using Json = nlohmann::json;
using Lines = std::vector<std::string>;

constexpr std::size_t kRegionsListed = 100;

class Writer {
 public:
  Writer(const Survey& survey, const ReportFacts& facts)
      : survey_(survey), facts_(facts), record_(facts.record), metres_(survey.frame.metres_per_unit) {
    for (const Json& count : record_.value("status", Json::object())) points_ += count.get<double>();
  }

  [[nodiscard]] Json all() const {
    Json words{{"headline", headline()},   {"verdict", record_["verdict"]},
               {"measured", points_ > 0},  {"alignment", facts_.alignment},
               {"notes", facts_.notes},    {"settings", facts_.settings},
               {"statement", statement()}, {"inputs", {input("reference"), input("current")}},

               {"site", site()},           {"unit_assumed", record_["unit_source"] == "assumed"}};
    if (points_ == 0) return words;
    words.update({{"moved", what_moved()},
                  {"unmeasured", what_was_not_measured()},
                  {"sign", sign()},
                  {"regions", region_rows()},
                  {"unlisted", region_table(survey_).rows() - std::min(region_table(survey_).rows(), kRegionsListed)}});
    return words;
  }

 private:
  [[nodiscard]] std::string length(double value) const { return readable_length(value * metres_); }
  [[nodiscard]] std::string signed_length(double value) const { return stillpoint::signed_length(value * metres_); }
  [[nodiscard]] std::string area(double value) const { return readable_number(value * metres_ * metres_); }
  [[nodiscard]] std::string volume(double value) const { return readable_number(value * std::pow(metres_, 3)); }
  [[nodiscard]] double region(std::size_t row, const char* column) const {
    const Column* values = region_table(survey_).find(column);
    return values != nullptr ? values->number(row) : kUnknown;
  }
  [[nodiscard]] std::size_t count(Status status) const {
    return record_["status"].value(kStatusWords[status], std::size_t{0});
  }
  [[nodiscard]] std::string share(std::size_t points) const {
    const double percent = 100 * static_cast<double>(points) / points_;
    return percent < 0.05 ? "under 0.1 %" : fmt::format("{:.1f} %", percent);
  }

  [[nodiscard]] std::string headline() const {
    if (record_["verdict"] == "ambiguous") return "No result: the scans fit together in more than one way";
    if (record_["verdict"] == "refused") return "No result: the scans could not be brought together reliably";
    if (points_ == 0) return "The scans were aligned";
    const std::string shift = shift_of_whole_scene(record_);
    return shift.empty()
               ? change_in_words()
               : fmt::format("The whole scene lies {} from where it was. {} within it", shift, change_in_words());
  }

  [[nodiscard]] std::string change_in_words() const {
    if (!doubt_on_all_clear(record_).empty()) return "Movement cannot be ruled out";
    if (count(kChanged) == 0) return "No movement was found";
    if (region_table(survey_).rows() == 0)
      return fmt::format("Change was found at {}", counted(count(kChanged), "point"));
    return fmt::format("Movement was found in {}", counted(region_table(survey_).rows(), "region"));
  }

  [[nodiscard]] std::string sign_rule() const {
    std::string rule;
    // A stage that measures may overrule the normals.
    for (const Json& stage : record_["stages"])
      rule = stage.value("orientation", stage.value("reference_orientation", rule));
    return rule;
  }

  /// Of a displacement with that sign.
  [[nodiscard]] std::string direction(double value) const {
    const std::string rule = sign_rule();
    if (rule == "scanner") return value > 0 ? "towards the scanner" : "away from the scanner";
    if (rule == "upwards") return value > 0 ? "up" : "down";
    if (rule == "mesh") return value > 0 ? "to the front of the design" : "behind the design";
    if (rule == "outwards") return value > 0 ? "outwards" : "inwards";
    return value > 0 ? "towards the viewer of the map" : "away from the viewer of the map";
  }

  [[nodiscard]] std::string sign() const {
    return fmt::format("Red (+) is movement {}, and blue (−) is {}.", direction(1), direction(-1));
  }

  [[nodiscard]] RegionKind kind(std::size_t row) const {
    return RegionKind{region_table(survey_).get(kKindColumn)[row]};
  }
  [[nodiscard]] bool is_object(std::size_t row) const {
    return kind(row) == RegionKind::kAppeared || kind(row) == RegionKind::kRemoved;
  }

  [[nodiscard]] std::string tell_of_region(std::size_t row) const {
    const auto size = [&](const char* column) { return std::abs(region(row, column)); };
    const std::string start = fmt::format("Region {} covers {} m² and", row + 1, area(size("area")));
    if (const std::string sliding = sliding_in_words(region_table(survey_), row, metres_); !sliding.empty())
      return fmt::format("{} moved, on average, {}.", start, sliding);
    const std::string depths = fmt::format("{} on average and {} at most", length(size("mean_displacement")),
                                           length(size("peak_displacement")));
    switch (kind(row)) {
      case RegionKind::kMoved:
        return fmt::format("{} moved {}, by {}.", start, direction(region(row, "mean_displacement")), depths);
      case RegionKind::kLost:
        return fmt::format("{} lost {} m³, to a depth of {}.", start, volume(size("volume")), depths);
      case RegionKind::kGained:
        return fmt::format("{} gained {} m³, to a height of {}.", start, volume(size("volume")), depths);
      case RegionKind::kAppeared:
        return fmt::format("{} is hidden by an object that has appeared, up to {} before it.", start,
                           length(size("peak_displacement")));
      case RegionKind::kRemoved:
        return fmt::format("{} is an object that has gone. It stood up to {} before the surface behind it.", start,
                           length(size("peak_displacement")));
      default:
        return fmt::format("{} changed by {}. It cannot be told whether that is a hollow or a heap.", start, depths);
    }
  }

  [[nodiscard]] Lines what_moved() const {
    const std::size_t regions = region_table(survey_).rows();
    double total = 0;
    std::array<double, 2> loss_and_gain{};
    std::size_t farthest = 0;
    for (std::size_t row = 0; row < regions; ++row) {
      total += region(row, "area");
      if (is_object(row)) continue;
      loss_and_gain[region(row, "volume") > 0 ? 1 : 0] += std::abs(region(row, "volume"));
      if (std::abs(region(row, "peak_displacement")) > std::abs(region(farthest, "peak_displacement"))) farthest = row;
    }
    Lines lines;
    lines = {caveat_on_whole_scene(record_), doubt_on_all_clear(record_)};
    if (count(kChanged) == 0 && lines.back().empty())
      lines.back() = "Nothing that was measured moved by a detectable amount.";
    std::erase(lines, "");
    if (count(kChanged) > 0) {
      lines.push_back(fmt::format("Of the scanned points, {} moved{}.", share(count(kChanged)),
                                  regions == 0 ? "" : fmt::format(": {} m² of surface", area(total))));
    }
    for (std::size_t row = 0; row < regions; ++row) {
      if (row < 3 || row == farthest) lines.push_back(tell_of_region(row));
    }
    const bool side_is_known = sign_rule() != "arbitrary";
    if (regions > 1 && !side_is_known) {
      lines.push_back(fmt::format("All {} regions together hold {} m³ on the red side and {} m³ on the blue.", regions,
                                  volume(loss_and_gain[1]), volume(loss_and_gain[0])));
    } else if (regions > 1) {
      lines.push_back(fmt::format("All {} regions together gained {} m³ and lost {} m³.", regions,
                                  volume(loss_and_gain[1]), volume(loss_and_gain[0])));
    }
    if (!side_is_known && count(kChanged) > 0) {
      lines.emplace_back(
          "The front of this face could not be told from its back, so a bulge cannot be told from a hollow. The "
          "scanner's position (--scanner) settles that.");
    }
    for (const Json& stage : record_["stages"]) {
      const double false_alarms = stage.value("/self_check/false_alarm_rate"_json_pointer, 0.0);
      if (false_alarms < 0.01) continue;
      lines.push_back(
          fmt::format("Take the smaller changes with care: in a check, {:.0f} % of the ground that seemed to have "
                      "stood still was called changed too.",
                      100 * false_alarms));
    }
    return lines;
  }

  [[nodiscard]] Lines what_was_not_measured() const {
    Lines lines;
    for (const auto& [status, why] :
         {std::pair(kUnobserved, "not covered by the current scan"),
          {kSparse, "no clear surface, as at edges, on water and at stray points"},
          {kVegetation, "plants, which were left out; ground that shows between them was measured"},
          {kMasked, "left out on purpose"}}) {
      if (count(status) == 0) continue;
      lines.push_back(fmt::format("{} ({}): {}.", counted(count(status), "point"), share(count(status)), why));
    }
    lines.push_back(what_could_be_found(record_));
    if (survey_.tolerance > 0)
      lines.push_back(fmt::format("Anything below {} was set not to count.", length(survey_.tolerance)));
    lines.push_back(on_sliding());
    return lines;
  }

  [[nodiscard]] std::string on_sliding() const {
    for (const Json& stage : record_["stages"]) {
      const double share = stage.value("share_with_vector", 0.0);
      if (share < 0.005) continue;
      return fmt::format(
          "Sliding along the surface was measured on {:.0f} % of it, typically to within {}.{}", 100 * share,
          length(stage["median_motion_lod95"]),
          share < 0.995 ? " Where it has too little shape, or did not keep it, sliding may not show." : "");
    }
    return "Displacement is measured at right angles to the surface, so sliding along it may not show.";
  }

  [[nodiscard]] Json region_rows() const {
    Json rows = Json::array();
    const int decimals =
        std::clamp(1 - static_cast<int>(std::floor(std::log10(survey_.reference.scale().spacing) + 1)), 0, 6);
    for (std::size_t row = 0; row < std::min(region_table(survey_).rows(), kRegionsListed); ++row) {
      const auto value = [&](const char* column) { return region(row, column); };
      const Eigen::Vector3d motion(value("motion_x"), value("motion_y"), value("motion_z"));
      rows.push_back(
          {std::to_string(row + 1), readable_place(survey_.frame, {value("x"), value("y"), value("z")}, decimals),
           area(value("area")), signed_length(value("mean_displacement")), signed_length(value("peak_displacement")),
           fmt::format("{} ± {}", volume(value("volume")), volume(value("volume_uncertainty"))),
           motion.hasNaN() ? "–" : fmt::format("{} ± {}", length(motion.norm()), length(value("motion_lod95"))),
           kKindWords.at(static_cast<std::size_t>(kind(row)))});
    }
    return rows;
  }

  /// The root of the trace of the turn's or the shift's part, at 95 %.
  [[nodiscard]] double pose_uncertainty(int first) const {
    return kSigmasAt95 * std::sqrt(survey_.alignment().uncertainty.covariance.diagonal().segment<3>(first).sum());
  }

  [[nodiscard]] Json statement() const {
    const Json& pose = record_["registration"];
    const auto percent = [&](const char* key) { return fmt::format("{:.0f} %", 100 * pose[key].get<double>()); };
    Json rows = Json::array();
    const auto add = [&](const char* name, const std::string& value) { rows.push_back(Json::array({name, value})); };
    add("Verdict", pose["aligned"] || record_["verdict"] != "accepted" ? record_["verdict"].get<std::string>()
                                                                       : "not aligned: compared where they lie");
    add("Share of the current scan that lies on the reference", percent("overlap"));
    add(pose["stable_share_of"] == "common surface" ? "Share of that which fits one rigid pose"
                                                    : "Share of the named stable area that fits one rigid pose",
        percent("stable_share"));
    if (pose["point_noise"] > 0) {
      add("Noise between the scans (standard deviation)", length(pose["point_noise"]));
      add("Error that does not average out", length(pose["correlated_error"]));
    }
    if (!pose["aligned"]) return rows;
    const std::vector<double> shift = pose["shift_at_centre_mm"];
    add("Shift at the centre (x, y, z)", fmt::format("{:+.1f} mm", fmt::join(shift, ", ")));
    add("Turn", fmt::format("{:.4f}°", pose["rotation_degrees"].get<double>()));
    if (!pose.contains("covariance")) return rows;
    add("Uncertainty of the shift and the turn (95 %)",
        fmt::format("{}, {:.4f}°", length(pose_uncertainty(3)), pose_uncertainty(0) / kRadiansPerDegree));
    const Lines free = pose["free_directions"];
    add("Directions that the surface cannot fix", free.empty() ? "none" : fmt::to_string(fmt::join(free, "; ")));
    return rows;
  }

  [[nodiscard]] Json input(const char* role) const {
    const Json& scan = record_["inputs"][role];
    return {{"role", role},
            {"name", std::filesystem::path(scan["path"].get<std::string>()).filename().string()},
            {"points", counted(scan["points"], "point")},
            {"spacing", length(scan["spacing"])},
            {"sha256", scan["sha256"]}};
  }

  [[nodiscard]] std::string site() const {
    const std::string crs = record_["crs_name"];
    return fmt::format("Coordinates are in {}{}.", record_["unit"].get<std::string>(),
                       crs.empty() ? ", in no named system" : ", in " + crs);
  }

  const Survey& survey_;
  const ReportFacts& facts_;
  const Json& record_;
  double metres_;
  /// Of the change map; 0 if there is none.
  double points_ = 0;
};

}  // namespace

Json report_words(const Survey& survey, const ReportFacts& facts) { return Writer(survey, facts).all(); }

}  // namespace stillpoint
