#include "stillpoint/job/units.hpp"

#include "scan_system.hpp"
#include "stillpoint/core/error.hpp"

namespace stillpoint {
namespace {

/// The two kinds of foot differ by 2 parts in a million.
constexpr double kSameUnit = 1e-5;

double height_unit(const ScanSystem& system) { return system.vertical.value_or(*system.horizontal); }

/// As rows: east, north and up at that place. The plan is the map that touches the Earth there.
void turn_upright(Frame& frame, const Eigen::Vector3d& place, const std::string& crs) {
  // Of WGS 84. Any other ellipsoid has nearly the same vertical.
  constexpr double kRadius = 6'378'137;
  constexpr double kSquaredEccentricity = 0.00669438;
  const Eigen::Vector3d up = place.cwiseQuotient(Eigen::Vector3d(1, 1, 1 - kSquaredEccentricity)).normalized();
  const double longitude = std::atan2(up.y(), up.x());
  const Eigen::Vector3d east(-std::sin(longitude), std::cos(longitude), 0);
  frame.axes << east.transpose(), up.cross(east).transpose(), up.transpose();
  frame.zero_level = kRadius * std::sqrt(1 - kSquaredEccentricity * up.z() * up.z()) / frame.metres_per_unit;
  frame.plan_crs = tangent_map(crs, longitude / kRadiansPerDegree, std::asin(up.z()) / kRadiansPerDegree,
                               frame.axes.row(1).dot(place) * frame.metres_per_unit);
}

/// Between two scans that both state their units.
Conversion conversion_between(const ScanSystem& to, const ScanSystem& from, bool aligns,
                              std::vector<std::string>& remarks) {
  const auto refusal = [&](const std::string& first, const std::string& second, std::string_view cause) {
    return InputError("{} is in {} and {} is in {}: {}.", to.path.string(), first, from.path.string(), second, cause);
  };
  const auto refusal_of_units = [&](std::string_view cause) {
    return refusal(to.unit_text(), from.unit_text(),
                   fmt::format("{}. Give --crs, or bring both into one system first", cause));
  };
  const double in_plan = *from.horizontal / *to.horizontal;
  Conversion conversion{{in_plan, in_plan, height_unit(from) / height_unit(to)}};
  if (from.vertical && to.vertical && from.facts.counts_down != to.facts.counts_down) conversion.factors.z() *= -1;
  for (double& factor : conversion.factors) factor = std::abs(factor - 1) < 1e-9 ? 1 : factor;
  if (!conversion.factors.isOnes(0)) conversion.from = from.unit_text();
  if (height_unit(from) / *from.horizontal != height_unit(to) / *to.horizontal && !(from.vertical && to.vertical))
    throw refusal_of_units("one of them does not say what its heights are in");
  if (from.crs.empty() || to.crs.empty()) {
    if (conversion.factors.x() != 1 && std::abs(in_plan - 1) < kSameUnit)
      throw refusal_of_units("a heading's 'ft' may mean either foot, and far from the origin they differ");
    return conversion;
  }
  if (same_crs(to.crs, from.crs)) return conversion;

  const std::string to_name = fmt::format("'{}'", to.facts.name);
  const std::string from_name = fmt::format("'{}'", from.facts.name);
  if (const std::string difference = difference_in_datum(to.crs, from.crs); !difference.empty()) {
    if (!aligns) {
      throw refusal(to_name, from_name,
                    fmt::format("{}, so an offset would pass for change. Leave --no-align out, or give --crs if they "
                                "are in one system after all",
                                difference));
    }
    remarks.push_back(fmt::format(
        "The reference is in {} and the current scan in {}: {}. The alignment takes up the offset that is left, so its "
        "shift is no movement.",
        to_name, from_name, difference));
  }
  if (!from.facts.is_placed || !to.facts.is_placed) return conversion;
  return {{1, 1, to.facts.geocentric ? 1 : conversion.factors.z()}, from.crs, to.crs, from_name};
}

/// Far apart as they are, and together once one is mirrored. No alignment would find that.
void check_order_of_axes(const ScanSystem& reference, const ScanSystem& current) {
  if (reference.bulk.isEmpty() || current.bulk.isEmpty()) return;
  const Eigen::Vector2d here = reference.bulk.center().head<2>();
  const Eigen::Vector2d there = current.bulk.center().head<2>();
  constexpr double kFar = 100;
  const double size = std::max(reference.bulk.sizes().head<2>().norm(), current.bulk.sizes().head<2>().norm());
  if ((there - here).norm() <= kFar * std::max(size, (there.reverse() - here).norm())) return;
  throw InputError(
      "{} lies around ({:.8g}, {:.8g}) and {} around ({:.8g}, {:.8g}): one of them has easting and northing exchanged. "
      "Put the easting first. In a text file, it is enough to correct the headings.",
      reference.path.string(), here.x(), here.y(), current.path.string(), there.x(), there.y());
}

/// A scan that states no system is taken to be like the other, unless its numbers say otherwise.
void settle_unlabelled(PerScan<ScanSystem>& systems, bool may_guess, std::vector<std::string>& remarks) {
  for (int scan = 0; scan < 2; ++scan) {
    ScanSystem& own = systems[scan];
    const ScanSystem& other = systems[1 - scan];
    if (!own.crs.empty() || (!other.crs.empty() && own.fits(other.facts))) continue;
    if (may_guess) own.guess_from_numbers(remarks);
    if (!own.crs.empty() || !(other.facts.geographic || other.facts.geocentric)) continue;
    throw InputError("{} is in '{}', and {} is not, but names no system of its own. Bring both into one system first.",
                     other.path.string(), other.facts.name, own.path.string());
  }
}

}  // namespace

void convert(Scan& scan, const Conversion& conversion) {
  const auto& [factors, from_crs, to_crs, from] = conversion;
  if (from.empty()) return;
  for (std::vector<Eigen::Vector3d>* places : {&scan.points, &scan.scanners}) {
    if (!to_crs.empty()) reproject(*places, from_crs, to_crs);
    parallel_for(places->size(), [&](std::size_t i) { (*places)[i].array() *= factors.array(); });
  }
  scan.crs = to_crs;
  scan.lattice.reset();
}

void Units::apply(Scan& scan, int which) const {
  scan.crs = labels[which];
  if (which == 1) convert(scan, of_current);
  // A cloud that is written from it must not name a unit that was converted or overruled.
  if (scan.horizontal_unit) scan.horizontal_unit = frame.metres_per_unit;
  if (scan.vertical_unit) scan.vertical_unit = frame.metres_per_unit * frame.height_scale;
}

void Units::centre_on(std::span<const Eigen::Vector3d> points) {
  if (crs.empty() || points.empty()) return;
  const Eigen::Vector3d place = median_point(points);
  if (describe_crs(crs).geocentric) return turn_upright(frame, place, crs);
  frame.axes.setIdentity();
  if (const std::optional<Eigen::Matrix2d> stretch = stretch_to_ground(crs, place.head<2>()))
    frame.axes.topLeftCorner<2, 2>() = *stretch / frame.metres_per_unit;
}

Units common_units(const Input& reference, const Input& current, const Settings& settings, bool aligns) {
  Units units;
  PerScan<ScanSystem> systems{ScanSystem(reference, settings, units.remarks),
                              ScanSystem(current, settings, units.remarks)};
  const auto leading = [&]() -> ScanSystem& {
    return systems[systems[0].horizontal || !systems[1].horizontal ? 0 : 1];
  };
  if (settings.unit != "auto") {
    const double metres = metres_in(settings.unit);
    const auto differs = [&](const ScanSystem& system) {
      return system.horizontal && (system.facts.geographic || std::abs(*system.horizontal / metres - 1) > kSameUnit);
    };
    const bool overrules = differs(leading());
    for (ScanSystem& system : systems) {
      if (!overrules || !differs(system)) continue;
      units.remarks.push_back(fmt::format("{} says that it is in {}. It is taken to be in {}, as --unit says.",
                                          system.path.filename().string(), system.unit_text(), settings.unit));
      system.overrule(metres);
    }
    if (!leading().horizontal) systems[0].overrule(metres);
  }
  settle_unlabelled(systems, settings.unit == "auto", units.remarks);
  const auto& [to, from] = systems;
  if (to.horizontal && from.horizontal) {
    units.of_current = conversion_between(to, from, aligns, units.remarks);
  } else if (!same_crs(to.crs, from.crs)) {
    throw InputError("{} is in '{}' and {} is in '{}'. Bring both into one system first.", to.path.string(),
                     to.facts.name, from.path.string(), from.facts.name);
  }
  if (units.of_current.from.empty()) check_order_of_axes(to, from);
  units.labels = {to.label, from.label};
  units.source = leading().horizontal ? leading().source : "assumed";
  units.frame.metres_per_unit = leading().horizontal.value_or(1);
  if (settings.up == Settings::Up::kY) {
    units.frame.axes << 1, 0, 0, 0, 0, -1, 0, 1, 0;
  } else {
    units.frame.height_scale = leading().vertical.value_or(units.frame.metres_per_unit) / units.frame.metres_per_unit;
    units.crs = to.crs.empty() && units.of_current.from.empty() ? from.crs : to.crs;
    units.centre_on(reference.scan->points);
  }
  // A scan's own frame has true lengths, which a distorting map's would spoil.
  for (int scan = 0; scan < 2 && units.frame.is_upright() && !units.frame.axes.isIdentity(0); ++scan) {
    if (!systems[scan].crs.empty() || systems[scan].bulk.isEmpty() ||
        stretch_to_ground(units.crs, systems[scan].bulk.center().head<2>()))
      continue;
    throw InputError(
        "{} names no system, and cannot be in '{}' as the other scan is. Bring both into one system first.",
        systems[scan].path.string(), describe_crs(units.crs).name);
  }
  // A series holds its reference against itself.
  units.remarks.erase(std::ranges::unique(units.remarks).begin(), units.remarks.end());
  return units;
}

}  // namespace stillpoint
