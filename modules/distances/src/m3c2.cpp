#include "stillpoint/distances/m3c2.hpp"

#include <algorithm>

#include <boost/algorithm/string.hpp>

#include "change_columns.hpp"
#include "m3c2_measure.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/geometry/filters.hpp"
#include "stillpoint/io/crs.hpp"
#include "stillpoint/io/read.hpp"

namespace stillpoint {
namespace {

KdTree local_tree(std::span<const Eigen::Vector3d> cores, const Frame& frame) {
  std::vector<Point> local(cores.size());
  for (std::size_t i = 0; i < cores.size(); ++i) {
    local[i] = frame.to_local(cores[i]).cast<float>();
    if (!local[i].allFinite()) throw InputError("core point {} is not a finite place near the scans", i + 1);
  }
  return KdTree(local);
}

KdTree read_cores(const std::filesystem::path& path, const Survey& survey) {
  const Scan cores = read_scan(path, ReadOptions().verbatim());
  const std::string& crs = survey.reference.scan().crs;
  if (!same_crs(cores.crs, crs)) {
    throw InputError("{} is in '{}' and the reference is in '{}'", path.string(), describe_crs(cores.crs).name,
                     describe_crs(crs).name);
  }
  return local_tree(cores.points, survey.frame);
}

KdTree thin_cores(const Epoch& reference, const Length& spacing) {
  return KdTree(gather(reference.points(), one_per_voxel(reference.points(), spacing.in(reference.scale()))));
}

/// Gives the reference points the values of the core points that speak for them.
Columns spread_to_reference(const Columns& measured, const KdTree& cores, const Epoch& reference,
                            const M3c2Options& options) {
  const auto radius = static_cast<float>(options.cylinder_radius.in(reference.scale()));
  std::vector<Index> core_of(reference.size());
  std::ranges::transform(find_nearest(cores, reference.points(), radius), core_of.begin(), &Nearest::index);

  // A core point may lie above the surface, by up to the cylinder's half-length.
  const float reach = std::hypot(radius, static_cast<float>(options.half_length.in(reference.scale())));
  const std::vector<Nearest> feet = find_nearest(reference.tree(), cores.points(), reach);
  std::vector<std::uint8_t> is_foot(reference.size());
  for (Index core = 0; core < cores.size(); ++core) {
    const auto [foot, squared_distance] = feet[core];
    if (foot == kNoIndex || (is_foot[foot] != 0 && feet[core_of[foot]].squared_distance <= squared_distance)) continue;
    core_of[foot] = core;
    is_foot[foot] = 1;
  }
  Columns columns = measured.gather(core_of);
  columns.set({"m3c2_core", std::move(is_foot)});
  return columns;
}

void require_coverage(const Columns& measured, const Epoch& reference, double min_coverage) {
  const std::span<const std::uint8_t> status = measured.get(keys::kStatus);
  const auto count = std::ranges::count_if(status, is_measured);
  if (static_cast<double>(count) >= min_coverage * static_cast<double>(status.size())) return;
  const auto no_normal =
      std::ranges::count_if(measured.get<float>(kCountColumns[0]), [](float value) { return std::isnan(value); });
  throw InputError(
      "only {} of {} core points were measured: {} have no normal (see 'normal_radius'), {} have too few points in "
      "their cylinder ('cylinder_radius') and {} have none of the current scan ('half_length'). The points are {} "
      "apart.",
      count, status.size(), no_normal, std::ranges::count(status, kSparse) - no_normal,
      std::ranges::count(status, kUnobserved),
      readable_length(reference.scale().spacing * reference.scale().metres_per_unit));
}

bool has_own_cores(const M3c2Options& options) { return options.core_spacing || !options.core_file.empty(); }

}  // namespace

std::vector<Length> M3c2Options::normal_radii() const {
  if (boost::iequals(normal_radius, "auto")) return {Length::spacings(3), Length::spacings(5), Length::spacings(8)};
  // Only commas separate, because a length may have a blank before its unit.
  std::vector<std::string> items;
  boost::split(items, boost::trim_copy_if(normal_radius, boost::is_any_of("[] ")), boost::is_any_of(","));
  std::vector<Length> radii;
  Length radius;
  Parameters one_radius;
  one_radius.add("normal_radius", radius, "");
  for (const std::string& item : items) {
    one_radius.set("normal_radius", boost::trim_copy(item));
    radii.push_back(radius);
  }
  return radii;
}

Columns m3c2_at(const Survey& survey, std::span<const Eigen::Vector3d> cores, const M3c2Options& options,
                Findings& findings) {
  const KdTree sorted = local_tree(cores, survey.frame);
  std::vector<Index> place(cores.size());
  for (Index i = 0; i < sorted.size(); ++i) place[sorted.input_index()[i]] = i;
  return measure_m3c2(survey, sorted.points(), options, findings).gather(place);
}

Contract M3c2Stage::contract() const {
  Reads reads{options.normal_radii()};
  reads.reach.insert(reads.reach.end(),
                     {options.cylinder_radius, options.half_length, options.core_spacing.value_or(0)});
  if (options.core_spacing && !options.core_file.empty())
    throw InputError("give 'core_spacing' or 'core_file', not both");
  Contract contract{{}, ChangeColumns::names(), std::move(reads)};
  if (!options.registration_error) contract.needs.push_back(keys::kStable);
  if (options.needs_reference_normals()) contract.needs.emplace_back("normals");
  for (const auto& names : {kDeviationColumns, kCountColumns}) {
    contract.adds.insert(contract.adds.end(), names.begin(), names.end());
  }
  if (has_own_cores(options)) contract.adds.emplace_back("m3c2_core");
  return contract;
}

void M3c2Stage::run(Survey& survey, Findings& findings) {
  Epoch& reference = survey.reference;
  KdTree own_cores;
  if (options.core_spacing) own_cores = thin_cores(reference, *options.core_spacing);
  if (!options.core_file.empty()) own_cores = read_cores(options.core_file, survey);
  const KdTree& cores = has_own_cores(options) ? own_cores : reference.tree();

  Columns measured = measure_m3c2(survey, cores.points(), options, findings);
  // A tile may lie beside the current scan, and most of a file's core points beside any part.
  if (!reference.site.figures_are_settled && (reference.site.is_whole || options.core_file.empty()))
    require_coverage(measured, reference, options.min_coverage);
  if (has_own_cores(options)) measured = spread_to_reference(measured, cores, reference, options);
  for (Column& column : std::move(measured).release()) reference.columns.set(std::move(column));
}

}  // namespace stillpoint
