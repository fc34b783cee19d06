#include "stillpoint/report/fit.hpp"

#include <algorithm>

#include "stillpoint/maps/raster.hpp"
#include "stillpoint/registration/verdict.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// Enough for a map, and for the view in three dimensions.
constexpr std::size_t kOfReference = 250'000;
constexpr std::size_t kOfCurrent = 50'000;
constexpr std::array kCoordinates{"x", "y", "z"};
constexpr ColumnKey<std::uint8_t> kIsCurrent{"is_current"};

/// Along the normal, from each chosen reference point to the nearest current one. NaN where that lies off to the side.
std::vector<float> remaining_gaps(Survey& survey, std::span<const Index> chosen) {
  const std::vector<float> spacings = leaf_spacings(survey.reference);
  const Epoch& reference = survey.reference;
  const double spacing = std::max(reference.scale().spacing, survey.current.scale().spacing);
  const std::vector<Nearest> nearest =
      find_nearest(survey.current.tree(), gather(reference.points(), chosen), static_cast<float>(30 * spacing));
  std::vector<float> gaps(chosen.size(), kUnknown);
  parallel_for(gaps.size(), [&](std::size_t k) {
    if (nearest[k].index == kNoIndex) return;
    const Index i = chosen[k];
    const Point step = survey.current.points()[nearest[k].index] - reference.points()[i];
    const float gap = step.dot(reference.normals[i]);
    const double aside = (step - gap * reference.normals[i]).norm();
    if (aside < 3 * std::max<double>(spacing, spacings[i / kLeafSize]) + std::abs(gap)) gaps[k] = gap;
  });
  return gaps;
}

}  // namespace

Columns sample_of_fit(Survey& survey) {
  const Epoch& reference = survey.reference;
  const std::vector<Index> chosen = even_sample(reference.size(), kOfReference);
  Columns of_reference;
  of_reference.set({keys::kDisplacement, remaining_gaps(survey, chosen)});
  add_normals(of_reference, gather<Point>(reference.normals, chosen));
  for (const ColumnKey<std::uint8_t> key : {keys::kStable, keys::kSecondBody, keys::kMisfit}) {
    if (const Column* column = reference.columns.find(key)) of_reference.set(column->gather(chosen));
  }

  const std::vector<Point> points =
      concatenated<Point>({gather(reference.points(), chosen),
                           gather(survey.current.points(), even_sample(survey.current.size(), kOfCurrent))});
  std::vector<Index> rows = even_sample(static_cast<Index>(chosen.size()), SIZE_MAX);
  rows.resize(points.size(), kNoIndex);
  Columns sample = of_reference.gather(rows);
  std::ranges::fill(sample.add(kIsCurrent, rows.size()).subspan(chosen.size()), 1);
  for (int axis = 0; axis < 3; ++axis) {
    std::ranges::transform(points, sample.add<float>(kCoordinates[axis], points.size()).begin(),
                           [axis](const Point& point) { return point[axis]; });
  }
  return sample;
}

Survey survey_of_fit(const Columns& sample, const Frame& frame) {
  const std::span<const std::uint8_t> is_current = sample.get(kIsCurrent);
  const std::array coordinates{sample.get<float>("x"), sample.get<float>("y"), sample.get<float>("z")};
  const PerScan<std::shared_ptr<Scan>> scans{std::make_shared<Scan>(), std::make_shared<Scan>()};
  for (std::size_t row = 0; row < sample.rows(); ++row) {
    scans[is_current[row] == 0 ? 0 : 1]->points.push_back(
        frame.to_file({coordinates[0][row], coordinates[1][row], coordinates[2][row]}));
  }
  Survey survey(scans[0], scans[1]->points.empty() ? nullptr : scans[1], frame, frame.origin);
  // The reference's rows come first.
  survey.reference.set_columns(sample.gather(survey.reference.rows()));
  Columns& columns = survey.reference.columns;
  const std::span<const float> gaps = columns.get(keys::kDisplacement);
  std::ranges::transform(gaps, add_status(columns, gaps.size()).begin(),
                         [](float gap) { return std::isnan(gap) ? kUnobserved : kUnchanged; });
  return survey;
}

}  // namespace stillpoint
