#include "probes.hpp"

#include <numeric>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/geometry/normals.hpp"
#include "stillpoint/geometry/rounding.hpp"
#include "stillpoint/registration/free_directions.hpp"

namespace stillpoint {
namespace {

/// How much each run of consecutive points deserves to be sampled. Sparse ground counts more per point, or the ground
/// at the scanner's feet would decide everything; and so do the few surfaces that alone fix some direction.
std::vector<float> worth_of_runs(const Epoch& epoch, Index run) {
  std::vector<Point> centres;
  for (Index first = 0; first < epoch.size(); first += run)
    centres.push_back(epoch.points()[std::min(first + run / 2, epoch.size() - 1)]);
  std::vector<Shape> shapes(centres.size());
  for_each_shape(epoch.tree(), centres, Neighbourhood::nearest(kDefaultNeighbours),
                 [&](Index i, const Shape& shape) { shapes[i] = shape; });

  const MotionBasis basis = MotionBasis::around(epoch.points());
  const auto is_sheet = [](const Shape& shape) {
    return shape.spans_plane() && shape.variances[2] < 0.1F * shape.variances[1];
  };
  NormalEquations equations;
  for (const Shape& shape : shapes)
    equations.add(basis.jacobian(shape.centroid, shape.normal), 0, is_sheet(shape) ? 1 : 0);
  // The addition keeps directions that only noise constrains from looking precious.
  const Matrix6d compliance =
      FreeDirections().invert(equations.hessian + 1e-3 * equations.hessian.trace() * Matrix6d::Identity());

  std::vector<float> worth(shapes.size());
  std::ranges::transform(shapes, worth.begin(), &Shape::reach);
  const auto widest = static_cast<float>(8 * median(worth));
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Twist row = basis.jacobian(shapes[i].centroid, shapes[i].normal);
    const double leverage =
        is_sheet(shapes[i]) ? row.dot(compliance * row) * static_cast<double>(shapes.size()) / 6 : 0;
    worth[i] = std::min(shapes[i].reach, widest) * static_cast<float>(1 + std::min(leverage, 20.0)) + 1e-30F;
  }
  return worth;
}

/// About `most` points.
std::vector<Index> constraining_sample(const Epoch& epoch, std::size_t most) {
  if (epoch.size() <= most) return even_sample(epoch.size(), most);
  constexpr Index kMostRuns = 8192;
  const Index run = kLeafSize * (1 + epoch.size() / (kLeafSize * kMostRuns));
  const std::vector<float> worth = worth_of_runs(epoch, run);

  // No point is taken twice, so what the worthiest runs cannot take goes to the others.
  double rate = static_cast<double>(most) / (run * std::reduce(worth.begin(), worth.end(), 0.0));
  for (int round = 0; round < 4; ++round) {
    double taken = 0;
    for (const float value : worth) taken += run * std::min(1.0, rate * value);
    rate *= static_cast<double>(most) / taken;
  }
  std::vector<Index> sample;
  double due = 0;
  for (Index i = 0; i < epoch.size(); ++i) {
    due += std::min(1.0, rate * worth[i / run]);
    if (due < 1) continue;
    due -= 1;
    sample.push_back(i);
  }
  return sample;
}

/// A small reference would get hardly any of the probes of a large scan. This is the part of that scan around it, or
/// nothing if that is most of the scan, or next to none of it.
Epoch part_near(const Epoch& reference, const Epoch& current) {
  const KdTree::Box& box = reference.tree().box(reference.tree().root());
  const Point margin = Point::Constant((box.high - box.low).norm() / 4);
  const Eigen::AlignedBox3f around(box.low - margin, box.high + margin);
  const std::vector<Index> near =
      indices_where(current.size(), [&](Index i) { return around.contains(current.points()[i]); });
  constexpr std::size_t kFewest = 100;
  return near.size() >= kFewest && near.size() < current.size() / 4 ? current.subset(near) : Epoch();
}

}  // namespace

std::shared_ptr<Probes> Probes::of(Survey& survey, std::size_t most, std::shared_ptr<Probes> kept) {
  const std::array<std::size_t, 3> wanted{survey.reference.size(), survey.current.size(), most};
  const Pose motion = kept ? survey.current.pose() * kept->pose_.inverse() : Pose::Identity();
  // From far away, their floats were too coarse to be moved.
  const bool fits = kept && kept->drawn_for_ == wanted && kept->warp == survey.current.warp() &&
                    motion.translation().norm() < 1e3 * survey.current.scale().spacing;
  if (!fits) return std::make_shared<Probes>(survey, most);
  std::vector<Point> moved(kept->size());
  for (Index i = 0; i < kept->size(); ++i) {
    moved[i] = (motion * kept->points()[i].cast<double>()).cast<float>();
    kept->own[i].normal = motion.linear().cast<float>() * kept->own[i].normal;
  }
  kept->tree.refit(moved);
  kept->pose_ = survey.current.pose();
  return kept;
}

Probes::Probes(Survey& survey, std::size_t most)
    : warp(survey.current.warp()),
      fit_count(suitable_fit_count(survey.reference)),
      drawn_for_{survey.reference.size(), survey.current.size(), most},
      pose_(survey.current.pose()) {
  Epoch near_reference = part_near(survey.reference, survey.current);
  const Epoch& current = near_reference.size() > 0 ? near_reference : survey.current;
  probed_share = static_cast<double>(current.size()) / survey.current.size();
  // Probes denser than the reference would share its errors, and take those for a coherent change.
  const double density_ratio = std::pow(current.scale().spacing / survey.reference.scale().spacing, 2);
  if (density_ratio < 0.5)
    most = std::min(most, std::max<std::size_t>(200, std::lround(2 * density_ratio * current.size())));
  const std::vector<Index> sample = constraining_sample(current, most);
  tree = KdTree(gather(current.points(), sample));
  for (const Index k : tree.input_index()) {
    rows.push_back(current.rows()[sample[k]]);
    stations.push_back(current.station(sample[k]));
  }

  own = fit_free_surfaces(current.tree(), points(), kDefaultNeighbours);
  steps = {coordinate_steps(survey.reference, survey.frame), coordinate_steps(survey.current, survey.frame)};
  for (const SurfaceFit& fit : own) {
    const Point normal = pose_.linear().transpose().cast<float>() * fit.normal;
    rounding.push_back(fit.covers_query() ? rounding_variance(steps[1], normal, fit.radius, fit.sigma * fit.sigma) : 0);
  }
  std::vector<float> sigmas(size());
  std::ranges::transform(own, sigmas.begin(), &SurfaceFit::sigma);
  usual_sigma = static_cast<float>(quantile(std::move(sigmas), 0.25));
  std::vector<NeighbourGraph> graphs = NeighbourGraph::build(tree, std::array{kPerPatch, 7});
  patches = std::move(graphs[0]);
  adjacent = std::move(graphs[1]);
  squared_reach.resize(size());
  parallel_for(size(), [&](std::size_t i) {
    patches.for_each(static_cast<Index>(i), [&](Index j) {
      squared_reach[i] = std::max(squared_reach[i], (points()[j] - points()[i]).squaredNorm());
    });
  });
  usual_squared_reach = static_cast<float>(median(squared_reach));
  last_matches = {std::vector<SurfaceFit>(size()), std::vector(size(), Match::none(Point::Constant(kUnbounded))),
                  std::vector<float>(size())};
}

}  // namespace stillpoint
