#include "scan_system.hpp"

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/core/text.hpp"

namespace stillpoint {
namespace {

/// No map has heights like this, in any unit up to feet. Earth-centred coordinates do, but for a degree either side of
/// the equator.
constexpr double kAboveAnyMap = 1e5;

}  // namespace

bool is_on_earth(const Eigen::Vector3d& metres) { return metres.norm() > 6.33e6 && metres.norm() < 6.41e6; }

ScanSystem::ScanSystem(const Input& input, const Settings& settings, std::vector<std::string>& remarks)
    : path(input.path),
      bulk(bulk_of<3>(
          input.scan->points.size(), [&](std::size_t i) { return input.scan->points[i]; }, 0.01, 2000)),
      horizontal(input.scan->horizontal_unit),
      vertical(input.scan->vertical_unit),
      source("headings") {
  if (input.scan->crs.empty()) return;
  const CrsFacts stated = describe_crs(input.scan->crs);
  if (fits(stated)) {
    take_crs(label = input.scan->crs);
    return;
  }
  const Eigen::Vector3d middle = bulk.center();
  if (stated.geographic && std::abs(middle.x()) <= 90 && std::abs(middle.y()) <= 360 && looks_like_degrees(bulk)) {
    throw InputError("{}: its y is {:.2f}, which is no latitude. Exchange x and y, so that the longitude comes first.",
                     path.string(), middle.y());
  }
  const std::string contradiction = fmt::format("its points, around ({}), cannot be in '{}', which is in {}",
                                                readable_place(middle.x(), middle.y(), middle.z()), stated.name,
                                                stated.geographic   ? "degrees"
                                                : stated.geocentric ? "Earth-centred coordinates"
                                                                    : "lengths");
  if (settings.reading.crs != "auto") throw InputError("{}: {}. Correct --crs.", path.string(), contradiction);
  remarks.push_back(fmt::format("The label of {} is ignored: {}. --crs gives the right one.", path.filename().string(),
                                contradiction));
}

void ScanSystem::take_crs(const std::string& wkt) {
  crs = wkt;
  facts = describe_crs(wkt);
  if (facts.geographic || facts.horizontal_unit) horizontal = facts.horizontal_unit.value_or(1), source = "crs";
  if (facts.vertical_unit) vertical = facts.vertical_unit;
}

bool ScanSystem::fits(const CrsFacts& system) const {
  if (bulk.isEmpty()) return true;
  const Eigen::Vector3d middle = bulk.center();
  if (system.geocentric) return is_on_earth(middle * system.horizontal_unit.value_or(1));
  if (!system.geographic) return !looks_like_degrees(bulk);
  // A degree is 111 km. What is wider than a tile of a terrain model has far more metres of relief than it has degrees,
  // unless these are lengths that merely lie near zero.
  constexpr double kWidestTile = 1.5;
  constexpr double kLeastReliefPerDegree = 10;
  const double width = bulk.sizes().head<2>().maxCoeff();
  return std::abs(middle.x()) <= 360 && std::abs(middle.y()) < 90 &&
         (width < kWidestTile || bulk.sizes().z() > kLeastReliefPerDegree * width);
}

void ScanSystem::guess_from_numbers(std::vector<std::string>& remarks) {
  if (horizontal || !crs.empty() || bulk.isEmpty()) return;
  const bool in_degrees = looks_like_degrees(bulk);
  const bool is_earth_centred = is_on_earth(bulk.center()) && std::abs(bulk.center().z()) > kAboveAnyMap;
  if (!in_degrees && !is_earth_centred) return;
  if (in_degrees && std::abs(bulk.center().y()) >= 90) {
    throw InputError(
        "{}: x and y look like degrees, with the latitude first. Exchange them, so that the longitude comes first. If "
        "they are lengths, give --unit.",
        path.string());
  }
  take_crs(crs_from_code(in_degrees ? "EPSG:4326" : "EPSG:4978"));
  source = "assumed";
  remarks.push_back(fmt::format(
      "{} names no system. By their size, its coordinates are taken as {} on WGS 84 (--crs or --unit says otherwise).",
      path.filename().string(), in_degrees ? "longitude, then latitude, then height" : "Earth-centred ones"));
}

void ScanSystem::overrule(double metres_per_unit) {
  crs.clear();
  facts = {};
  horizontal = metres_per_unit;
  vertical.reset();
  source = "option";
}

std::string ScanSystem::unit_text() const {
  const std::string in_plan = facts.geographic ? "degrees" : unit_name(horizontal.value_or(1));
  const std::string heights = vertical ? unit_name(*vertical) : in_plan;
  return in_plan == heights ? in_plan : fmt::format("{} with heights in {}", in_plan, heights);
}

}  // namespace stillpoint
