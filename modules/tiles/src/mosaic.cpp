#include "mosaic.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/random.hpp"

namespace stillpoint {
namespace {

/// Of each scan, to draw the borders by.
constexpr double kMostDots = 200'000;
constexpr double kLargestMosaic = 2e6;
constexpr double kSmallestMosaic = 3e5;

}  // namespace

Partition partition_of(const Survey& sample, const Alignment& alignment, const PerScan<std::size_t>& points,
                       const Settings& settings) {
  PerScan<Partition::Sample> samples;
  for (int scan = 0; scan < 2; ++scan) {
    // With the points that the filters removed, since a tile has to hold those too.
    const std::vector<Eigen::Vector3d>& all = (scan == 0 ? sample.reference : sample.current).scan().points;
    const double share = kMostDots / static_cast<double>(all.size());
    // Not every so many, which would follow the scan lines.
    for (const Index row : indices_where(all.size(), [&](Index i) { return Random(0, i).uniform() < share; }))
      samples[scan].places.push_back(on_site(alignment, scan, all[row]));
    samples[scan].weight = static_cast<double>(points[scan]) / static_cast<double>(samples[scan].places.size());
  }
  std::vector<Eigen::Vector3d> wanted = alignment.ground->points;
  for (Eigen::Vector3d& place : wanted) place = on_site(alignment, 0, place);
  const double size = std::clamp(static_cast<double>(points[0] + points[1]) / 16, kSmallestMosaic, kLargestMosaic);
  return {samples, wanted, std::min(size, 1.6 * settings.sample)};  // What holds both samples then holds it too.
}

MeasuredMosaic measure_mosaic(const Pipeline& pipeline, const PerScan<std::shared_ptr<const Scan>>& mosaic,
                              const AlignmentPtr& alignment) {
  if (mosaic[0]->points.empty() || mosaic[1]->points.empty()) throw InputError("the scans have no ground in common");
  Survey survey = start_part(mosaic, *alignment, pipeline.settings);
  std::vector<StepRecord> steps = measure(survey, pipeline, alignment);
  if (survey.steps_done < pipeline.steps.size()) throw InputError("the filters leave no ground that both scans have");
  const auto settled = std::make_shared<Alignment>(*alignment);
  settled->figures = {survey.reference.site.figures, survey.current.site.figures};
  // The mosaic may show a station that the sample did not, and the tiles must know that their side is certain.
  Outcome amended{.steps = alignment->steps};
  amended.add_measurement(pipeline, steps);
  amended.steps.resize(alignment->steps.size());
  settled->steps = std::move(amended.steps);
  drop_working_columns(survey.reference.columns);
  constexpr std::size_t kExamples = 50'000;
  return {settled, std::move(steps),
          survey.reference.take_columns().gather(even_sample(survey.reference.size(), kExamples))};
}

AlignmentPtr settle_figures(const Pipeline& pipeline, Survey sample, const PerScan<const Scan*>& scans,
                            const AlignmentPtr& alignment) {
  const Partition partition =
      partition_of(sample, *alignment, {scans[0]->points.size(), scans[1]->points.size()}, pipeline.settings);
  sample = {};
  const auto mosaic_of = [&](int scan) {
    const std::vector<Eigen::Vector3d>& points = scans[scan]->points;
    const auto is_in = [&](Index row) { return partition.is_in_mosaic(on_site(*alignment, scan, points[row])); };
    return std::make_shared<const Scan>(scans[scan]->select(indices_where(points.size(), is_in)));
  };
  return measure_mosaic(pipeline, {mosaic_of(0), mosaic_of(1)}, alignment).alignment;
}

}  // namespace stillpoint
