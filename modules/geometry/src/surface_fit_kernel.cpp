#include "surface_fit_kernel.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "surface_fit_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// 1, u, v, uu, uv, vv.
constexpr int kTerms = 6;
using Terms = std::array<Floats, kTerms>;

HWY_INLINE Terms terms_at(Floats u, Floats v) { return {all(1), u, v, u * u, u * v, v * v}; }
/// Their derivatives.
HWY_INLINE Terms along_u(Floats u, Floats v) { return {all(0), all(1), all(0), u + u, v, all(0)}; }
HWY_INLINE Terms along_v(Floats u, Floats v) { return {all(0), all(0), all(1), all(0), u, v + v}; }

/// One neighbour of each lane's query: first its x, y and z, then its place (u, v) across the direction and its height.
/// The alignment is spelt out because std::vector is compiled without the instruction set that implies it.
struct alignas(64) Neighbour {
  Floats u, v, height;
  Floats weight;
};

/// Lays the lanes' neighbours side by side, so that the passes below touch nothing but real neighbours.
void gather_neighbours(const KdTree& tree, const NeighbourBatch& batch, Index part, std::span<Neighbour> neighbours) {
  thread_local std::vector<Index> room;
  room.resize((neighbours.size() + kLeafSize) * kWidth);
  const std::size_t stride = neighbours.size() + kLeafSize;
  Index* const indices = room.data();
  const Point* points = tree.points().data();
  // Most leaves hold neighbours of only a few queries. Those meetings are listed first, without a branch.
  thread_local std::vector<Index> meetings;
  meetings.resize(std::max(meetings.size(), (batch.links.size() + 1) * kWidth));
  Index* const listed = meetings.data();
  std::size_t size = 0;
  for (Index k = 0; k < batch.links.size(); ++k) {
    const auto meets = hn::PromoteTo(kWords, hn::LoadU(kHalfWords, &batch.links[k].members[part])) != hn::Zero(kWords);
    hn::StoreU(hn::Compress(hn::Iota(kWords, k * kWidth), meets), kWords, listed + size);
    size += hn::CountTrue(kWords, meets);
  }
  std::array<Index*, kWidth> ends;
  for (Index lane = 0; lane < kWidth; ++lane) ends[lane] = indices + lane * stride;
  for (const Index meeting : std::span(listed, size)) {
    const Link& link = batch.links[meeting / kWidth];
    Index*& end = ends[meeting % kWidth];
    for (Index first = 0; first < kLeafSize; first += kWidth) {
      const auto chosen = hn::TestBit(hn::Set(kWords, link.members[part + meeting % kWidth]),
                                      hn::Set(kWords, 1) << hn::Iota(kWords, first));
      hn::StoreU(hn::Compress(hn::Iota(kWords, link.leaf * kLeafSize + first), chosen), kWords, end);
      end += hn::CountTrue(kWords, chosen);
    }
  }
  for (Index used = batch.queries - part, spare = used; spare < kWidth; ++spare)
    std::copy_n(indices + (used - 1) * stride, neighbours.size(), indices + spare * stride);
  // In loops of their own, since a load that follows a store of another width waits for it.
  for (std::size_t j = 0; j < neighbours.size(); ++j) {
    for (Index lane = 0; lane < kWidth; ++lane) {
      std::memcpy(reinterpret_cast<float*>(&neighbours[j]) + 4 * lane, points[indices[lane * stride + j]].data(),
                  4 * sizeof(float));
    }
  }
  for (Neighbour& point : neighbours) {
    Neighbour apart;
    hn::LoadInterleaved4(kFloats, reinterpret_cast<const float*>(&point), apart.u, apart.v, apart.height, apart.weight);
    point = apart;
  }
}

/// Weighted least squares for one quadric per lane.
struct Quadric {
  /// The Cholesky factor of the normal matrix, with the reciprocals on its diagonal.
  std::array<Terms, kTerms> factor;
  Terms coefficients;
  Floats count;
  /// Of the points that were used.
  Floats mean_u, mean_v;

  [[nodiscard]] HWY_INLINE Terms whiten(Terms terms) const {
    for (int i = 0; i < kTerms; ++i) {
      for (int j = 0; j < i; ++j) terms[i] = hn::NegMulAdd(factor[i][j], terms[j], terms[i]);
      terms[i] *= factor[i][i];
    }
    return terms;
  }

  /// The variance of dot(terms, coefficients) for points of variance 1.
  [[nodiscard]] HWY_INLINE Floats leverage(const Terms& terms) const {
    const Terms whitened = whiten(terms);
    return dot(whitened, whitened);
  }

  /// The same for the slope there, on average over the directions.
  [[nodiscard]] HWY_INLINE Floats tilt_leverage(Floats u, Floats v) const {
    return all(0.5F) * (leverage(along_u(u, v)) + leverage(along_v(u, v)));
  }

  void fit(std::span<const Neighbour> neighbours) {
    // The normal matrix repeats its entries: moments[a][b] is the sum of weight * u^a * v^b.
    constexpr int kPowers[kTerms][2] = {{0, 0}, {1, 0}, {0, 1}, {2, 0}, {1, 1}, {0, 2}};
    Floats moments[5][5];
    Terms sums;
    for (auto& row : moments) std::ranges::fill(row, all(0));
    sums.fill(all(0));
    for (const Neighbour& point : neighbours) {
      const Terms terms = terms_at(point.u, point.v);
      Terms weighted;
      for (int i = 0; i < kTerms; ++i) {
        weighted[i] = point.weight * terms[i];
        sums[i] = hn::MulAdd(weighted[i], point.height, sums[i]);
        moments[kPowers[i][0]][kPowers[i][1]] += weighted[i];
      }
      for (const auto [i, j] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {3, 3}, {3, 4}, {3, 5}, {5, 4}, {5, 5}}) {
        Floats& moment = moments[kPowers[i][0] + kPowers[j][0]][kPowers[i][1] + kPowers[j][1]];
        moment = hn::MulAdd(weighted[i], terms[j], moment);
      }
    }
    count = moments[0][0];

    mean_u = moments[1][0] / hn::Max(moments[0][0], all(1));
    mean_v = moments[0][1] / hn::Max(moments[0][0], all(1));
    // Two scan lines say nothing of the curvature across them. A floor under the pivots then holds it near zero, and
    // leaves alone whatever the points do determine.
    constexpr float kLeastPivot[kTerms] = {1e-6F, 1e-4F, 1e-4F, 0.3F, 0.3F, 0.3F};
    for (int i = 0; i < kTerms; ++i) {
      for (int j = 0; j <= i; ++j) {
        Floats entry = moments[kPowers[i][0] + kPowers[j][0]][kPowers[i][1] + kPowers[j][1]];
        for (int k = 0; k < j; ++k) entry = hn::NegMulAdd(factor[i][k], factor[j][k], entry);
        factor[i][j] = i == j ? all(1) / hn::Sqrt(hn::Max(entry, all(kLeastPivot[i]))) : entry * factor[j][j];
      }
    }
    coefficients = whiten(sums);
    for (int i = kTerms - 1; i >= 0; --i) {
      for (int j = i + 1; j < kTerms; ++j)
        coefficients[i] = hn::NegMulAdd(factor[j][i], coefficients[j], coefficients[i]);
      coefficients[i] *= factor[i][i];
    }
  }

  [[nodiscard]] HWY_INLINE Floats misfit(const Neighbour& point) const {
    return hn::Abs(point.height - dot(coefficients, terms_at(point.u, point.v)));
  }
};

/// Starts with the points at about the nearest one's height. A quarter of the points sets the width of that band, so
/// another sheet stays out even if it has most of them.
void weigh_by_band(std::span<Neighbour> neighbours) {
  thread_local std::vector<Lanes> room;
  room.resize(std::max<std::size_t>(2, (neighbours.size() + 7) / 4));
  const std::span<Lanes> least = room;
  for (Lanes& rank : least) hn::Store(hn::Inf(kFloats), kFloats, rank.lane);
  for (const Neighbour& point : neighbours) {
    Floats carried = hn::Abs(point.height);
    for (Lanes& rank : least) {
      const Floats kept = load(rank, 0);
      hn::Store(hn::Min(kept, carried), kFloats, rank.lane);
      carried = hn::Max(kept, carried);
    }
  }
  const Floats band = hn::MulAdd(all(7), load(least.back(), 0), all(0.15F));
  for (Neighbour& point : neighbours) point.weight = hn::IfThenElseZero(hn::Abs(point.height) < band, all(1));
}

/// Refits with full weight up to three deviations and none beyond 4.5, and returns the deviation.
/// Clean points keep their full weight, so the usual batch is done after one fit, and as efficient as least squares.
Floats fit_robustly(Quadric& quadric, std::span<Neighbour> neighbours) {
  constexpr int kMostFits = 4;
  for (int fits = 1;; ++fits) {
    quadric.fit(neighbours);
    Floats absolute = all(0);
    Floats squares = all(0);
    for (const Neighbour& point : neighbours) {
      const Floats misfit = quadric.misfit(point);
      absolute = hn::MulAdd(point.weight, misfit, absolute);
      squares = hn::MulAdd(point.weight * misfit, misfit, squares);
    }
    const Floats freedom = hn::Max(quadric.count - all(kTerms), all(1));
    const Floats sigma = hn::Sqrt(squares / freedom);
    if (fits == kMostFits) return sigma;

    // From the mean misfit, which one stray inflates far less than it does sigma.
    const Floats deviation = hn::Max(all(1.2533F) * absolute / hn::Sqrt(quadric.count * freedom), all(0.004F));
    const Floats per_deviation = all(1 / 1.5F) / deviation;
    Floats change = all(0);
    for (Neighbour& point : neighbours) {
      const Floats weight = hn::Clamp(hn::NegMulAdd(quadric.misfit(point), per_deviation, all(3)), all(0), all(1));
      change = hn::Max(change, hn::Abs(weight - std::exchange(point.weight, weight)));
    }
    if (hn::AllFalse(kFloats, change > all(0))) return sigma;
  }
}

void fit_part(std::span<Neighbour> neighbours, const Vector& query, const Vector& direction, FitAttempt* out) {
  const auto [first, second] = across(direction);
  const Floats per_point = all(1 / static_cast<float>(neighbours.size()));
  Floats centre_u = all(0), centre_v = all(0), nearest = hn::Inf(kFloats), base = all(0);
  for (Neighbour& point : neighbours) {
    const Vector offset{point.u - query[0], point.v - query[1], point.height - query[2]};
    point = {dot(offset, first), dot(offset, second), dot(offset, direction), all(1)};
    centre_u = hn::MulAdd(point.u, per_point, centre_u);
    centre_v = hn::MulAdd(point.v, per_point, centre_v);
    base = hn::IfThenElse(dot(offset, offset) < nearest, point.height, base);
    nearest = hn::Min(nearest, dot(offset, offset));
  }
  Floats uu = all(0), uv = all(0), vv = all(0);
  for (Neighbour& point : neighbours) {
    point = {point.u - centre_u, point.v - centre_v, point.height - base, all(1)};
    uu = hn::MulAdd(point.u * per_point, point.u, uu);
    uv = hn::MulAdd(point.u * per_point, point.v, uv);
    vv = hn::MulAdd(point.v * per_point, point.v, vv);
  }
  // From here on, lengths are in radii, so that floats suffice and the constants hold in any unit.
  const Floats radius = hn::Sqrt(hn::Max(uu + vv, all(1e-30F)));
  const Floats per_radius = all(1) / radius;
  for (Neighbour& point : neighbours)
    point = {point.u * per_radius, point.v * per_radius, point.height * per_radius, all(1)};

  weigh_by_band(neighbours);
  Quadric quadric;
  const Floats sigma = fit_robustly(quadric, neighbours);

  const Floats u = hn::Clamp(hn::Neg(centre_u) * per_radius, all(-1e3F), all(1e3F));
  const Floats v = hn::Clamp(hn::Neg(centre_v) * per_radius, all(-1e3F), all(1e3F));

  const Floats slope_u = dot(quadric.coefficients, along_u(u, v));
  const Floats slope_v = dot(quadric.coefficients, along_v(u, v));
  const Floats to_unit = all(1) / hn::Sqrt(squared_norm(slope_u, slope_v, all(1)));
  for (int k = 0; k < 3; ++k) {
    scatter((direction[k] - slope_u * first[k] - slope_v * second[k]) * to_unit,
            [&](Index i, float value) { out[i].fit.normal[k] = value; });
    scatter(first[k], [&](Index i, float value) { out[i].axes[0][k] = value; });
    scatter(second[k], [&](Index i, float value) { out[i].axes[1][k] = value; });
    scatter(quadric.coefficients[3 + k] * per_radius * all(k == 1 ? 1 : 2),
            [&](Index i, float value) { out[i].bend[k] = value; });
  }
  const auto store = [&](float SurfaceFit::* member, Floats values)
                         HWY_ATTR { scatter(values, [&](Index i, float value) { out[i].fit.*member = value; }); };
  const Floats leverage = quadric.leverage(terms_at(u, v));
  store(&SurfaceFit::height, hn::MulAdd(dot(quadric.coefficients, terms_at(u, v)), radius, base));
  store(&SurfaceFit::sigma, sigma * radius);
  // A stray or two beside the query, with the rest at a distance, give a low leverage and no surface. On a straight
  // border the points' centre is 0.75 radii away; in a corner it is farther, but several points are close.
  const Floats squared_offset = u * u + v * v;
  Floats close = all(0);
  Floats squared_gap = hn::Inf(kFloats);
  for (const Neighbour& point : neighbours) {
    const Floats squared_distance = squared_norm(point.u - u, point.v - v, all(0));
    close += hn::IfThenElseZero(squared_distance < all(2.25F), point.weight);
    squared_gap = hn::IfThenElse(point.weight > all(0), hn::Min(squared_gap, squared_distance), squared_gap);
  }
  const Mask beside = hn::Or(squared_offset < all(1.5F), hn::And(close > all(3.5F), squared_gap < all(0.05F)));
  // Nor is a ring of points around a hole a surface.
  const Mask over_hole = squared_gap > all(0.7F);
  const Mask amid = hn::AndNot(over_hole, hn::And(quadric.count > all(kTerms + 0.5F), beside));
  store(&SurfaceFit::leverage, hn::IfThenElse(amid, leverage, leverage + all(2)));
  store(&SurfaceFit::tilt_leverage, quadric.tilt_leverage(u, v) * per_radius * per_radius);
  store(&SurfaceFit::radius, radius);
  store(&SurfaceFit::gap, hn::Sqrt(squared_gap) * radius);
  store(&SurfaceFit::count, quadric.count);

  // The product of the two variances across the direction is 1/4 for a disc and 0 for a line.
  const Floats per_square = per_radius * per_radius;
  const Floats spread = (uu * per_square) * (vv * per_square) - (uv * per_square) * (uv * per_square);
  // Amid a disc, the leverages are 4 and 2 over the count. A slope that rests on one line is that of the line's noise,
  // which lies along the beam and fits a plane so well that the other lines pass for strays.
  const Mask is_loose =
      hn::Max(leverage, quadric.tilt_leverage(quadric.mean_u, quadric.mean_v)) * quadric.count > all(20);
  const Mask between_lines = hn::And(hn::Or(over_hole, is_loose), squared_offset < all(0.3F));
  const Mask line = hn::Or(between_lines, hn::And(spread < all(0.08F), squared_offset < all(64)));
  const Mask ball = hn::And(hn::Or(sigma > all(0.3F), quadric.count < all(kTerms + 3)), squared_offset < all(4));
  const std::uint64_t on_line = hn::BitsFromMask(kFloats, line), in_noise = hn::BitsFromMask(kFloats, ball);
  for (Index i = 0; i < kWidth; ++i) {
    out[i].is_on_line = (on_line >> i & 1) != 0;
    out[i].is_in_noise = (in_noise >> i & 1) != 0;
  }
}

void fit_lanes(const KdTree& tree, const NeighbourBatch& batch, const Point* queries, const Point* directions,
               FitAttempt* attempts) {
  std::array<Point, kLeafSize> known;  // NaN in one lane would keep the others from ending early.
  for (Index i = 0; i < batch.queries; ++i) known[i] = directions[i].hasNaN() ? Point::UnitZ() : directions[i];
  const Queries query = to_lanes({queries, batch.queries});
  const Queries direction = to_lanes({known.data(), batch.queries});
  thread_local std::vector<Neighbour> neighbours;
  neighbours.resize(batch.count(0));
  for (Index part = 0; part < batch.queries; part += kWidth) {
    gather_neighbours(tree, batch, part, neighbours);
    fit_part(neighbours, {load(query[0], part), load(query[1], part), load(query[2], part)},
             {load(direction[0], part), load(direction[1], part), load(direction[2], part)}, attempts + part);
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {

HWY_EXPORT(fit_lanes);

void fit_batch(const KdTree& tree, const NeighbourBatch& batch, const Point* queries, const Point* directions,
               FitAttempt* attempts) {
  if (batch.links.empty()) return static_cast<void>(std::fill_n(attempts, kLeafSize, FitAttempt{}));
  HWY_DYNAMIC_DISPATCH(fit_lanes)(tree, batch, queries, directions, attempts);
}

}  // namespace stillpoint
#endif
