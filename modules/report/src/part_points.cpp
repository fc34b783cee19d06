#include <fmt/format.h>

#include "parts.hpp"
#include "stillpoint/core/text.hpp"
#include "stillpoint/drawing/chart.hpp"
#include "stillpoint/maps/layer.hpp"
#include "stillpoint/motion/vectors.hpp"

namespace stillpoint {
namespace {

/// A longer table is for a spreadsheet.
constexpr std::size_t kMostPointsListed = 200;
constexpr std::size_t kMostInChart = 30;

/// In the frame, if the displacements are along one direction: the stage's own, or else the map's.
std::optional<Eigen::Vector3d> direction_of(const PartSource& source) {
  const auto read = [&](const nlohmann::json& stage) -> Eigen::Vector3d {
    const std::vector<double> numbers = stage["direction"];
    return source.result.survey.frame.turn_to_file().transpose() *
           Eigen::Vector3d(numbers.at(0), numbers.at(1), numbers.at(2));
  };
  if (source.stage.contains("direction")) return read(source.stage);
  for (const nlohmann::json& stage : source.result.stages("along")) return read(stage);
  return std::nullopt;
}

/// In the frame, if the point has one that is beyond its level of detection.
std::optional<Eigen::Vector3d> motion_of(const PartSource& source, std::size_t row) {
  Eigen::Vector3d motion;
  for (int axis = 0; axis < 3; ++axis) motion[axis] = source.table.number(keys::kMotion[axis], row);
  if (source.table.text("status", row) != "changed" || !(motion.norm() > source.table.number(keys::kMotionLod95, row)))
    return std::nullopt;
  return source.result.survey.frame.turn_to_file().transpose() * motion;
}

/// The vector, if the displacement leaves out a good part of it.
std::optional<Eigen::Vector3d> sliding_of(const PartSource& source, std::size_t row) {
  const std::optional<Eigen::Vector3d> motion = motion_of(source, row);
  const double shown = std::fmax(0, std::abs(source.table.number("displacement", row)));
  return motion && motion->norm() - shown > source.table.number(keys::kMotionLod95, row) ? motion : std::nullopt;
}

std::string movement_in_words(const PartSource& source, std::size_t row) {
  if (const std::optional<Eigen::Vector3d> motion = sliding_of(source, row))
    return fmt::format("moved {} {}", source.length(motion->norm()), direction_in_words(*motion));
  const double displacement = source.table.number("displacement", row);
  if (std::isnan(displacement)) return "moved in another direction than the one measured";
  const std::string size = source.length(std::abs(displacement));
  const std::optional<Eigen::Vector3d> direction = direction_of(source);
  if (!direction) return fmt::format("moved {} at right angles to the surface", source.signed_length(displacement));
  if (direction->head<2>().isZero(1e-6)) return (displacement * direction->z() < 0 ? "sank by " : "rose by ") + size;
  return fmt::format("moved {} {}", size, direction_in_words(displacement * *direction));
}

std::vector<std::string> findings_at_points(const PartSource& source) {
  const ResultTable& table = source.table;
  const auto with_status = [&](const char* status) {
    return indices_where(table.rows(), [&](Index row) { return table.text("status", row) == status; });
  };
  const std::vector<Index> changed = with_status("changed");
  const std::size_t measured = changed.size() + with_status("unchanged").size();
  std::string sentence = fmt::format("Of {}, {} moved", counted(table.rows(), "check point"),
                                     changed.empty() ? "none" : std::to_string(changed.size()));
  if (measured == 0) sentence = fmt::format("Of {}, none could be measured", counted(table.rows(), "check point"));
  if (measured > 0 && measured < table.rows())
    sentence += fmt::format(", and {} could not be measured", table.rows() - measured);
  sentence += ".";
  if (!changed.empty()) {
    const Index most = std::ranges::max(changed, {}, [&](Index row) {
      return std::fmax(sliding_of(source, row).value_or(Eigen::Vector3d::Zero()).norm(),
                       std::abs(table.number("displacement", row)));
    });
    sentence += fmt::format(" {} {}{}.", table.text("name", most), movement_in_words(source, most),
                            changed.size() > 1 ? ", which is the most" : "");
  }
  const std::vector<Index> compared =
      indices_where(table.rows(), [&](Index row) { return !std::isnan(table.number("difference", row)); });
  if (compared.empty()) return {sentence};
  const auto difference = [&](Index row) { return std::abs(table.number("difference", row)); };
  return {sentence,
          fmt::format("At the {} that {} also measured by another method, the scans differ from it by at most {}.",
                      counted(compared.size(), "check point"), compared.size() > 1 ? "were" : "was",
                      source.length(difference(std::ranges::max(compared, {}, difference))))};
}

ReportPart::Table table_of(const PartSource& source) {
  const ResultTable& table = source.table;
  const bool compares = table.has("measured");
  const bool slides =
      !indices_where(table.rows(), [&](Index row) { return sliding_of(source, row).has_value(); }).empty();
  ReportPart::Table listed{{"Point", "Place (x, y, z)", "Displacement"}};
  const std::string kind = compares ? source.stage.value("compared_as", "") : "";
  if (!kind.empty()) listed.heads.push_back("Scans, " + kind);
  if (compares) listed.heads.insert(listed.heads.end(), {"Other method", "Difference"});
  if (slides) listed.heads.emplace_back("In three dimensions");
  listed.heads.emplace_back("Finding");
  for (std::size_t row = 0; row < std::min(table.rows(), kMostPointsListed); ++row) {
    std::vector<std::string> cells{table.text("name", row), source.place(row),
                                   source.with_level("displacement", "lod95", row)};
    if (!kind.empty()) cells.push_back(source.with_level("compared", "compared_lod95", row));
    for (const char* column : {"measured", "difference"}) {
      if (compares) cells.push_back(source.signed_length(table.number(column, row)));
    }
    if (const std::optional<Eigen::Vector3d> motion = motion_of(source, row); slides)
      cells.push_back(motion ? fmt::format("{} {}", source.length(motion->norm()), direction_in_words(*motion))
                             : source.length(NAN));
    const std::string status = table.text("status", row);
    cells.emplace_back(status == "changed" ? "Moved" : (status == "unchanged" ? "No movement found" : "Not measured"));
    listed.rows.push_back(std::move(cells));
  }
  return listed;
}

ReportPart::Figure comparison_of(const PartSource& source) {
  const ResultTable& table = source.table;
  double largest = 0;
  for (std::size_t row = 0; row < table.rows(); ++row)
    largest = std::fmax(largest, std::abs(table.number("compared", row)));
  const ShownUnit unit = ShownUnit::suiting(largest, source.metres());
  Chart chart{.x = {"Check point", {-0.5, static_cast<double>(table.rows()) - 0.5}},
              .y = {fmt::format("Displacement ({})", unit.name), {0}},
              .series = {{.name = "Scans", .mark = Chart::Mark::kMarkedLine},
                         {.name = "Other method", .mark = Chart::Mark::kMarkedLine}},
              .height = 170};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    chart.x.ticks.push_back({static_cast<double>(row), table.text("name", row)});
    for (int k = 0; const char* column : {"compared", "measured"}) {
      chart.series[k].x.push_back(static_cast<double>(row));
      chart.series[k++].y.push_back(unit.factor * table.number(column, row));
    }
  }
  return {charts_for_page({&chart, 1}),
          "The scans beside the values that were supplied with the check points, in the table's order."};
}

}  // namespace

ReportPart check_point_part(const PartSource& source) {
  const ResultTable& table = source.table;
  const std::optional<Eigen::Vector3d> direction = direction_of(source);
  ReportPart part{"check-points", "Check points", findings_at_points(source), {table_of(source)}};
  std::string text = fmt::format(
      "Each displacement is that of the scanned surface around the point. {} The figure after ± is the level of "
      "detection: where nothing moved, 95 of 100 measurements stay below it.",
      direction ? fmt::format("Positive is {}.", direction_in_words(*direction))
                : "It is measured at right angles to that surface, and has the same sign as on the map.");
  if (table.rows() > kMostPointsListed)
    text += fmt::format(" All {} points are in {}.", table.rows(), source.stage["points_file"].get<std::string>());
  part.blocks.emplace_back(std::move(text));
  if (table.has("measured") && table.rows() > 2 && table.rows() <= kMostInChart)
    part.blocks.emplace_back(comparison_of(source));
  return part;
}

ReportPart control_part(const PartSource& source) {
  static const std::map<std::string, std::string> kUses{{"used", "Sphere target, used"},
                                                        {"moved", "Sphere target that moved, left out"},
                                                        {"not found", "Sphere target, not in both scans"},
                                                        {"surface", "Surface around the point"},
                                                        {"off the scan", "Not scanned"}};
  const ResultTable& table = source.table;
  ReportPart part{"control", "Control"};
  ReportPart::Table listed{{"Point", "Place (x, y, z)", "Residual", "Along x", "Along y", "Along z", "Kind"}};
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const std::string use = table.text("use", row);
    const std::string residual = source.length(table.number("residual", row));
    if (use == "moved")
      part.findings.push_back(
          fmt::format("The target {} moved by {} against the other targets.", table.text("name", row), residual));
    std::vector<std::string>& cells =
        listed.rows.emplace_back(std::vector{table.text("name", row), source.place(row), residual});
    for (const char* column : {"residual_x", "residual_y", "residual_z"})
      cells.push_back(source.signed_length(table.number(column, row)));
    cells.push_back(kUses.contains(use) ? kUses.at(use) : use);
  }
  part.blocks = {
      std::move(listed),
      "These points were named as having stood still. A residual is how far the later scan still lies from the "
      "earlier one there, once the two are aligned. A surface shows it only at right angles to itself."};
  return part;
}

}  // namespace stillpoint
