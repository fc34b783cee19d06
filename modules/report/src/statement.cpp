#include <fmt/ranges.h>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/report/amounts.hpp"
#include "stillpoint/report/caveats.hpp"
#include "words.hpp"

namespace stillpoint {

nlohmann::json alignment_statement(const nlohmann::json& record) {
  const nlohmann::json& pose = record.at("registration");
  const double metres = length_of_unit(record);
  const auto length = [&](const char* key) { return readable_length(metres * pose.at(key).get<double>()); };
  nlohmann::json rows = nlohmann::json::array();
  const auto add = [&](const std::string& name, const std::string& value) {
    rows.push_back(nlohmann::json::array({name, value}));
  };
  const std::string verdict = record.at("verdict");
  const bool is_aligned = pose.at("aligned");
  const bool rejected = is_rejected(record);
  if (rejected) {
    add("Alignment", verdict == "ambiguous" ? "rejected: another is as good" : "rejected");
  } else if (is_aligned) {
    add("Alignment", verdict == "partial" ? "accepted, in the directions that the surface can show" : verdict);
  } else {
    add("Alignment", "none: the scans were compared where they lie");
  }
  add("Share of the current scan that lies on the reference", share_in_words(pose.at("overlap")));
  add(fmt::format("Share of {} which {}",
                  pose.at("stable_share_of") == "common surface" ? "that" : "the named firm ground",
                  rejected ? "fits the rejected alignment" : "stood still"),
      share_in_words(pose.at("stable_share")));
  if (pose.at("point_noise") > 0) {
    add("Scatter of single points (standard deviation)", length("point_noise"));
    add("Error that does not average out", length("correlated_error"));
  }
  if (!is_aligned) return rows;

  const char* remark = rejected ? " (rejected)" : "";
  std::vector<std::string> shift;
  for (const double millimetres : pose.at("shift_at_centre_mm")) shift.push_back(signed_length(millimetres / 1000));
  add(fmt::format("Shift given to the current scan in x, y and z{}", remark), fmt::to_string(fmt::join(shift, ", ")));
  add(fmt::format("Turn given to it{}", remark), fmt::format("{:.4f}°", pose.at("rotation_degrees").get<double>()));
  if (!pose.contains("covariance")) return rows;

  // The root of the trace of the turn's or the shift's part, at 95 %.
  const auto uncertainty = [covariance = pose["covariance"].get<std::array<double, 36>>()](int first) {
    return kSigmasAt95 * std::sqrt(Matrix6d(covariance.data()).diagonal().segment<3>(first).sum());
  };
  add("Uncertainty of the shift and the turn (95 %)",
      fmt::format("{}, {:.4f}°", readable_length(metres * uncertainty(3)), uncertainty(0) / kRadiansPerDegree));
  const std::vector<std::string> free = pose.value("free_directions_in_tunnel", pose.at("free_directions"));
  add("Motions that the surface cannot show", free.empty() ? "none" : fmt::to_string(fmt::join(free, "; ")));
  return rows;
}

}  // namespace stillpoint
