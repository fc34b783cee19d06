#include "stillpoint/job/units.hpp"

#include "stillpoint/core/error.hpp"
#include "stillpoint/io/crs.hpp"

namespace stillpoint {
namespace {

std::optional<Units> stated_units(const Input& input) {
  std::optional<double> horizontal = input.scan->horizontal_unit;
  std::optional<double> vertical = input.scan->vertical_unit;
  if (!input.scan->crs.empty()) {
    const CrsFacts crs = describe_crs(input.scan->crs);
    if (crs.geographic) {
      throw InputError("{}: its coordinates are degrees ({}), not lengths. Project it first, to UTM for instance.",
                       input.path.string(), crs.name);
    }
    horizontal = crs.horizontal_unit;
    vertical = crs.vertical_unit;
  }
  if (!horizontal) return std::nullopt;
  Units units{{.metres_per_unit = *horizontal}, input.scan->crs.empty() ? "headings" : "crs"};
  units.frame.height_scale = vertical.value_or(*horizontal) / *horizontal;
  return units;
}

std::string describe(const Units& units) {
  const std::string horizontal = unit_name(units.frame.metres_per_unit);
  const std::string vertical = unit_name(units.frame.metres_per_unit * units.frame.height_scale);
  return horizontal == vertical ? horizontal : fmt::format("{} with heights in {}", horizontal, vertical);
}

bool states_height_unit(const Scan& scan) {
  return (scan.crs.empty() ? scan.vertical_unit : describe_crs(scan.crs).vertical_unit).has_value();
}

/// Between two scans that both state their units.
Conversion conversion_between(const Input& reference, const Units& to, const Input& current, const Units& from) {
  const auto refuse = [&](const auto& name, std::string_view cause) {
    return InputError("{} is in {} and {} is in {}: {}. Bring both into one system first.", reference.path.string(),
                      name(reference, to), current.path.string(), name(current, from), cause);
  };
  const auto unit_of = [](const Input& /*input*/, const Units& units) { return describe(units); };
  const auto crs_of = [](const Input& input, const Units& /*units*/) {
    return fmt::format("'{}'", describe_crs(input.scan->crs).name);
  };

  const double in_plan = from.frame.metres_per_unit / to.frame.metres_per_unit;
  Conversion conversion{{in_plan, in_plan, in_plan * from.frame.height_scale / to.frame.height_scale}};
  for (double& factor : conversion.factors) factor = std::abs(factor - 1) < 1e-9 ? 1 : factor;
  if (!conversion.factors.isOnes(0)) conversion.from = describe(from);
  if (from.frame.height_scale != to.frame.height_scale &&
      !(states_height_unit(*reference.scan) && states_height_unit(*current.scan)))
    throw refuse(unit_of, "one of them does not say what its heights are in");
  const bool both_have_crs = from.source == "crs" && to.source == "crs";
  if (!both_have_crs && conversion.factors.x() != 1 && std::abs(in_plan - 1) < 1e-5)
    throw refuse(unit_of, "a heading's 'ft' may mean either foot, and far from the origin they differ");
  if (!both_have_crs || same_crs(reference.scan->crs, current.scan->crs)) return conversion;

  if (const std::string difference = difference_in_datum(reference.scan->crs, current.scan->crs); !difference.empty())
    throw refuse(crs_of, difference);
  return {{1, 1, conversion.factors.z()}, current.scan->crs, reference.scan->crs, crs_of(current, from)};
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

Units common_units(const Input& reference, const Input& current, const std::string& unit_setting) {
  const std::optional<Units> of_reference = stated_units(reference);
  const std::optional<Units> of_current = stated_units(current);
  std::optional<Units> stated = of_reference ? of_reference : of_current;
  if (of_reference && of_current) {
    stated->of_current = conversion_between(reference, *of_reference, current, *of_current);
  } else if (!same_crs(reference.scan->crs, current.scan->crs)) {
    throw InputError("{} is in '{}' and {} is in '{}'. Bring both into one system first.", reference.path.string(),
                     describe_crs(reference.scan->crs).name, current.path.string(),
                     describe_crs(current.scan->crs).name);
  }
  if (unit_setting == "auto") return stated.value_or(Units{{}, "assumed"});
  const double metres = metres_in(unit_setting);
  if (!stated) return {{.metres_per_unit = metres}, "option"};
  // The two kinds of foot differ by 2 parts in a million.
  if (std::abs(stated->frame.metres_per_unit / metres - 1) < 1e-5) return *stated;
  throw InputError("{} says that it is in {}, but the unit is set to {}. Leave --unit out, or correct the file.",
                   (of_reference ? reference : current).path.string(), describe(*stated), unit_setting);
}

}  // namespace stillpoint
