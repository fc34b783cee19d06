#include "readings.hpp"

#include <numeric>

#include <Eigen/Cholesky>

#include "stillpoint/core/square.hpp"
#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/local_shape.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/geometry/surface_fit.hpp"
#include "stillpoint/stage/constants.hpp"

namespace stillpoint {
namespace {

using namespace method::sliding;

/// A fit is worth about five points, so 16 of them hold nearly all that a cell knows. A third of that shows whether
/// it has moved.
constexpr Index kFewSamples = 6;
constexpr Index kManySamples = 16;
/// Three fix a shift, and the next one checks it.
constexpr int kFewestSamples = 4;
/// Cells that go through all steps together, while their part of both trees is in the cache.
constexpr std::size_t kBlock = 32;

/// One sample against the current surface.
struct Comparison {
  /// Half the sum and half the difference of the two normals.
  Eigen::Vector3d normal;
  Eigen::Vector3d disagreement;
  float height;
  float variance;
  /// Of `normal`.
  float tilt_variance;
};

/// Weighted least squares for the shift, with a Cauchy loss and a common error of all heights.
void solve_for_shift(std::span<const Comparison> comparisons, float spacing, Reading& reading) {
  FewValues<kManySamples> heights;
  FewValues<kManySamples> variances;
  for (const Comparison& one : comparisons) {
    heights.add(one.height);
    variances.add(one.variance);
  }
  const float middle = heights.median();
  const float usual_variance = variances.median();
  const float spread = square(static_cast<float>(kSigmaPerMad) * heights.median_distance_from(middle));

  // The normal and the height side by side, so that one matrix holds all their products.
  Eigen::Matrix4d products = Eigen::Matrix4d::Zero();
  Eigen::Vector4d sum = Eigen::Vector4d::Zero();
  Eigen::Matrix3d seen = Eigen::Matrix3d::Zero();
  Eigen::Matrix3d expected = Eigen::Matrix3d::Zero();
  Eigen::Vector3d disagreement = Eigen::Vector3d::Zero();
  double weights = 0;
  for (const Comparison& one : comparisons) {
    // A variance from 20 points is itself uncertain, so none may be far below the cell's.
    const float variance = (one.variance + usual_variance) / 2;
    const double weight = 1 / (variance * (1 + square(one.height - middle) / (9 * std::max(spread, variance))));
    const Eigen::Vector4d row(one.normal.x(), one.normal.y(), one.normal.z(), one.height);
    products += weight * row * row.transpose();
    sum += weight * row;
    seen += weight * one.disagreement * one.disagreement.transpose();
    expected += weight * one.tilt_variance * (Eigen::Matrix3d::Identity() - one.normal * one.normal.transpose());
    disagreement += weight * one.disagreement;
    weights += weight;
  }
  const auto count = static_cast<double>(comparisons.size());
  const double common = (1 - kWorthOfMean / (count + kWorthOfMean)) / weights;
  products -= common * sum * sum.transpose();
  seen -= common * disagreement * disagreement.transpose();

  // A perfect plane has no information along itself. This keeps its shift near the guess, and is too weak to count.
  const double tether = 1 / square(30 * spacing);
  const Eigen::Matrix3d information = products.topLeftCorner<3, 3>() + tether * Eigen::Matrix3d::Identity();
  const Eigen::Vector3d pull = products.col(3).head<3>();
  const Eigen::Vector3d step = information.llt().solve(pull);
  // The fits' own variances count as much as the three degrees of freedom that the shift takes.
  const double scatter = (std::max(0.0, products(3, 3) - step.dot(pull)) + 3) / count;
  reading.shift = reading.guess.cast<double>() + step;
  // Two scans with one raster, or one rounding, share errors that their difference does not show.
  const double unseen = std::max(0.0, 1 - seen.trace() / expected.trace());
  const Eigen::Matrix3d spurious = seen + unseen * expected + tether * Eigen::Matrix3d::Identity();
  reading.samples = static_cast<int>(comparisons.size());
  reading.figures = Reading::Figures::of(information / scatter, spurious / scatter, reading.shift, reading.samples);
}

/// The variances of a fit's height and tilt, with what the rounding of its file leaves in them.
std::pair<float, float> errors_of(const SurfaceFit& fit, const Eigen::Vector3d& steps, const Point& normal_in_file,
                                  float resolution) {
  const float scatter = square(fit.sigma) + square(resolution);
  const float rounding = rounding_variance(steps, normal_in_file, fit.radius, scatter);
  return {scatter * fit.leverage + rounding, scatter * fit.tilt_leverage + rounding / square(fit.radius)};
}

/// Whether the fit shows the surface that a sample with this normal looks for.
bool is_met(const SurfaceFit& fit, const Point& normal, float spacing) {
  return fit.covers_query() && fit.normal.dot(normal) > kOtherFace && std::abs(fit.height) < 2 * fit.radius &&
         fit.area_per_point() < square(4 * spacing);
}

/// Half a spacing off the surface is as wrong as can be, unless the noise is nearly that large.
float cost_of(const SurfaceFit& fit, const Point& normal, float variance, float spacing) {
  constexpr float kWrongDeviations = 4;
  const float worst = std::max(square(spacing / 2) / (2 * variance), square(kWrongDeviations));
  return std::log1p(is_met(fit, normal, spacing) ? std::min(worst, square(fit.height) / (2 * variance)) : worst);
}

}  // namespace

Reading::Figures Reading::Figures::of(const Eigen::Matrix3d& information, const Eigen::Matrix3d& spurious,
                                      const Eigen::Vector3d& shift, int samples) {
  Figures figures;
  double* next = figures.all.data();
  for (const Eigen::Matrix3d* matrix : {&information, &spurious}) {
    for (int column = 0; column < 3; ++column) next = std::copy_n(&(*matrix)(column, column), 3 - column, next);
  }
  next = std::ranges::copy((information * shift).eval(), next).out;
  *next = samples;
  return figures;
}

std::vector<std::array<float, 2>> costs_at_rest_and_under(const Survey& survey, std::span<const Index> points,
                                                          const LocalMotion& motion, const Point& centre,
                                                          float spacing) {
  const Epoch& reference = survey.reference;
  std::vector<Point> places = gather(reference.points(), points);
  const std::vector<Point> normals = gather<Point>(reference.normals, points);
  const std::vector<SurfaceFit> own = fit_surfaces(reference.tree(), places, normals, kDefaultNeighbours);
  std::vector<Point> targets(places.size());
  std::vector<Point> turned(places.size());
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (own[k].covers_query()) places[k] += own[k].height * normals[k];
    targets[k] = places[k] + motion.at(places[k] - centre);
    turned[k] = motion.turned(normals[k]);
  }
  const std::vector<SurfaceFit> at_rest = fit_surfaces(survey.current.tree(), places, normals, kDefaultNeighbours);
  const std::vector<SurfaceFit> moved = fit_surfaces(survey.current.tree(), targets, turned, kDefaultNeighbours);
  std::vector<std::array<float, 2>> costs(places.size(), {kUnknown, kUnknown});
  for (std::size_t k = 0; k < places.size(); ++k) {
    if (!own[k].covers_query()) continue;
    const float variance =
        errors_of(own[k], survey.alignment().errors.steps[0], own[k].normal, reference.resolution()).first;
    costs[k] = {cost_of(at_rest[k], normals[k], variance, spacing), cost_of(moved[k], turned[k], variance, spacing)};
  }
  return costs;
}

Reader::Reader(const Survey& survey, const Cells& cells)
    : survey_(survey), cells_(cells), surfaces_(cells.size()), kept_(cells.size()) {}

std::vector<Reader::Samples> Reader::take_samples(std::span<const Index> chosen, Index per_cell) const {
  const Epoch& reference = survey_.reference;
  std::vector<Index> points;
  for (const Index cell : chosen) {
    const auto all = cells_.points(cell);
    for (Index k = 0; k < per_cell; ++k) points.push_back(all[(2 * k + 1) * all.size() / (2 * per_cell)]);
  }
  const std::vector<Point> queries = gather(reference.points(), points);
  const std::vector<Point> directions = gather<Point>(reference.normals, points);
  const std::vector<SurfaceFit> fits = fit_surfaces(reference.tree(), queries, directions, kDefaultNeighbours);
  const Eigen::Vector3d& steps = survey_.alignment().errors.steps[0];
  std::vector<Samples> samples(chosen.size());
  for (Samples& of_cell : samples) of_cell.reserve(per_cell);
  for (std::size_t k = 0; k < fits.size(); ++k) {
    const SurfaceFit& fit = fits[k];
    if (!fit.covers_query() || (k > 0 && points[k] == points[k - 1])) continue;
    const auto [variance, tilt_variance] = errors_of(fit, steps, fit.normal, reference.resolution());
    samples[k / per_cell].push_back(
        {queries[k] + fit.height * directions[k], fit.normal, variance, tilt_variance, fit.area_per_point()});
  }
  return samples;
}

CellSurface Reader::describe(const Samples& samples) const {
  if (samples.empty()) return {};
  FewValues<kManySamples> areas;
  FewValues<kManySamples> tilts;
  Point mean = Point::Zero();
  for (const Sample& sample : samples) {
    areas.add(sample.area_per_point);
    tilts.add(sample.tilt_variance);
    mean += sample.normal / static_cast<float>(samples.size());
  }
  const double sparseness = std::max(1.0, survey_.current.scale().spacing / survey_.reference.scale().spacing);
  return {static_cast<float>(sparseness * std::sqrt(areas.median())), mean.normalized(),
          1 - mean.squaredNorm() > method::ground::kClearlyStiffer * 2 * tilts.median()};
}

void Reader::compare(std::span<const Index> chosen, std::span<const Samples> samples,
                     std::span<const LocalMotion> guesses, std::span<Reading> readings) const {
  std::vector<Point> queries;
  std::vector<Point> directions;
  for (std::size_t k = 0; k < chosen.size(); ++k) {
    for (const Sample& sample : samples[k]) {
      queries.emplace_back(sample.place + guesses[k].at(sample.place - cells_.centre(chosen[k])));
      directions.emplace_back(guesses[k].turned(sample.normal));
    }
  }
  const std::vector<SurfaceFit> fits = fit_surfaces(survey_.current.tree(), queries, directions, kDefaultNeighbours);
  const Alignment& alignment = survey_.alignment();
  const Eigen::Matrix3f to_file = alignment.pose.linear().transpose().cast<float>();

  std::vector<Comparison> comparisons;
  for (std::size_t k = 0, next = 0; k < chosen.size(); ++k) {
    const float spacing = surfaces_[chosen[k]].spacing;
    comparisons.clear();
    float misfit = 0;
    float costs = 0;
    for (const Sample& sample : samples[k]) {
      const SurfaceFit& fit = fits[next];
      const Point& direction = directions[next++];
      const float cost = cost_of(fit, direction, sample.variance, spacing);
      costs += cost;
      if (!is_met(fit, direction, spacing)) continue;
      const auto [variance, tilt_variance] =
          errors_of(fit, alignment.errors.steps[1], to_file * fit.normal, survey_.reference.resolution());
      misfit += cost;
      const Point normal = (direction + fit.normal).normalized();
      comparisons.push_back({normal.cast<double>(), ((direction - fit.normal) / 2).cast<double>(),
                             fit.height * normal.dot(direction), sample.variance + variance,
                             (sample.tilt_variance + tilt_variance) / 4});
    }
    Reading& reading = readings[k] = {.guess = guesses[k].shift};
    if (samples[k].empty()) continue;
    reading.cost = costs / static_cast<float>(samples[k].size());
    if (comparisons.size() < kFewestSamples || !(spacing > 0)) continue;
    reading.misfit = misfit / static_cast<float>(comparisons.size());
    solve_for_shift(comparisons, spacing, reading);
  }
}

std::vector<Reading> Reader::read_all_at_rest() {
  std::vector<Reading> readings(cells_.size());
  parallel_blocks(cells_.size(), kBlock, [&](Index begin, Index end) {
    std::vector<Index> block(end - begin);
    std::iota(block.begin(), block.end(), begin);
    const std::vector<Samples> samples = take_samples(block, kFewSamples);
    for (const Index cell : block) surfaces_[cell] = describe(samples[cell - begin]);
    compare(block, samples, std::vector<LocalMotion>(block.size()), std::span(readings).subspan(begin));
  });
  return readings;
}

std::vector<Reading> Reader::read(std::span<const Index> chosen, std::span<const LocalMotion> guesses) {
  std::vector<Reading> readings(chosen.size());
  parallel_blocks(chosen.size(), kBlock / 2, [&](std::size_t begin, std::size_t end) {
    const std::span<const Index> block = chosen.subspan(begin, end - begin);
    const std::vector<Index> fresh =
        gather(block, indices_where(block.size(), [&](Index k) { return kept_[block[k]].empty(); }));
    for (std::size_t k = 0; Samples& samples : take_samples(fresh, kManySamples))
      kept_[fresh[k++]] = std::move(samples);
    compare(block, gather<Samples>(kept_, block), guesses.subspan(begin), std::span(readings).subspan(begin));
  });
  return readings;
}

}  // namespace stillpoint
