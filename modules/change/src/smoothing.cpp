#include "smoothing.hpp"

#include <algorithm>

#include "stillpoint/core/statistics.hpp"
#include "stillpoint/stage/constants.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "smoothing.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats square(Floats value) { return value * value; }

/// The variance, enlarged as Student's t asks. Its noise was estimated from that many separate fits of `count` points,
/// less six unknowns each. The formula for the 97.5 % point is within 0.5 % from 5 degrees of freedom on.
HWY_INLINE Floats widened(Floats variance, Floats fits, int count) {
  const Floats per_freedom = all(1) / (fits * all(static_cast<float>(count - 6)));
  return variance * square(all(1) + (all(2.37F) + all(3.4F) * per_freedom) * per_freedom *
                                        all(static_cast<float>(1 / kSigmasAt95)));
}

/// A weighted plane through values around a point. A plain mean would belong to the neighbours' centre, which on a
/// sloping displacement is a different value.
struct LocalPlane {
  Floats weights = all(0), squared_weights = all(0);
  Floats u = all(0), v = all(0), uu = all(0), uv = all(0), vv = all(0);
  Floats values = all(0), u_values = all(0), v_values = all(0);

  HWY_INLINE void add(Floats at_u, Floats at_v, Floats value, Floats weight) {
    const Floats weighted_u = weight * at_u;
    const Floats weighted_v = weight * at_v;
    weights += weight;
    squared_weights = hn::MulAdd(weight, weight, squared_weights);
    u += weighted_u;
    v += weighted_v;
    uu = hn::MulAdd(weighted_u, at_u, uu);
    uv = hn::MulAdd(weighted_u, at_v, uv);
    vv = hn::MulAdd(weighted_v, at_v, vv);
    values = hn::MulAdd(weight, value, values);
    u_values = hn::MulAdd(weighted_u, value, u_values);
    v_values = hn::MulAdd(weighted_v, value, v_values);
  }

  /// The value at the point, and the number of equal values whose mean would be as precise.
  [[nodiscard]] HWY_INLINE std::array<Floats, 2> estimate() const {
    const Floats share = all(1) / weights;
    const Floats centre_u = u * share, centre_v = v * share, mean = values * share;
    Floats spread_u = uu * share - square(centre_u);
    Floats spread_v = vv * share - square(centre_v);
    const Floats coupling = uv * share - centre_u * centre_v;
    // Along a single scan line there is no slope across to be had.
    const Floats damping = all(0.02F) * (spread_u + spread_v) + all(1e-4F);
    spread_u += damping;
    spread_v += damping;
    const Floats per_determinant = all(1) / (spread_u * spread_v - square(coupling));
    const Floats lever_u = (spread_v * centre_u - coupling * centre_v) * per_determinant;
    const Floats lever_v = (spread_u * centre_v - coupling * centre_u) * per_determinant;
    return {mean - lever_u * (u_values * share - mean * centre_u) - lever_v * (v_values * share - mean * centre_v),
            square(weights) / (squared_weights * (all(1) + lever_u * centre_u + lever_v * centre_v))};
  }
};

/// Weighted sums over one scan's sheets.
struct SheetSums {
  Floats noise_variance = all(0), leverage = all(0), area_per_point = all(0);

  HWY_INLINE void add(const Sheet& sheet, Floats weight) {
    noise_variance = hn::MulAdd(weight, all(sheet.noise_variance), noise_variance);
    leverage = hn::MulAdd(weight, all(sheet.leverage), leverage);
    area_per_point = hn::MulAdd(weight, all(sheet.area_per_point), area_per_point);
  }

  /// Of a height that was averaged over that area. A fit rests on 1 / leverage points, and the averaging adds to them
  /// only as far as it reaches beyond the fit.
  [[nodiscard]] HWY_INLINE Floats variance(Floats weights, Floats area) const {
    const Floats in_fit = weights / leverage;
    const Floats averaged = area / area_per_point;
    return noise_variance / (weights * (in_fit + square(averaged) / (averaged + in_fit)));
  }
};

HWY_INLINE float raw_variance(const SurfacePairs& pairs, Index i) {
  return pairs.own[i].variance() + pairs.found[i].variance();
}

void start_batch(const SurfacePairs& pairs, Index first, Index size, int count, float* distance, float* variance) {
  const float factor = hn::GetLane(widened(all(1), all(1.5F), count));
  for (Index i = first; i < first + size; ++i) {
    distance[i] = pairs.found[i].height - pairs.own[i].height;
    variance[i] = pairs.found[i].exists() ? factor * raw_variance(pairs, i) : kUnknown;
  }
}

/// One pass. `averaged` counts the points that each distance has been averaged over.
void smooth_batch(const SurfacePairs& pairs, const NeighbourBatch& batch, int count, bool is_first, const float* before,
                  float* distance, float* variance, float* averaged) {
  const Epoch& reference = pairs.reference;
  const Queries places = to_lanes(reference.points().subspan(batch.first_query, batch.queries));
  const Queries normals = to_lanes({&reference.normals[batch.first_query], batch.queries});
  for (Index part = 0; part < batch.queries; part += kWidth) {
    const Index first = batch.first_query + part;
    const Index lanes = std::min(kWidth, batch.queries - part);
    const auto point = [&](Index lane) { return first + std::min(lane, lanes - 1); };
    const Floats own_distance = hn::LoadN(kFloats, before + first, lanes);
    const Floats own_variance = collect([&](Index lane) { return raw_variance(pairs, point(lane)); });
    const Floats per_spacing =
        all(1) / hn::Sqrt(collect([&](Index lane) { return pairs.own[point(lane)].area_per_point; }));
    const Vector normal{load(normals[0], part), load(normals[1], part), load(normals[2], part)};
    std::array<Vector, 2> axes = across(normal);
    for (int k = 0; k < 6; ++k) axes[k / 3][k % 3] *= per_spacing;

    LocalPlane plane;
    SheetSums own;
    SheetSums found;
    for_each_offset(
        reference.tree(), batch.links, places, part, [&](Index j, Mask member, const Vector& offset) HWY_ATTR {
          if (std::isnan(before[j])) return;
          const Floats both = own_variance + all(raw_variance(pairs, j));
          const Floats difference = all(before[j]) - own_distance;
          const Point& other = reference.normals[j];
          const Mask same_face = dot(normal, {all(other[0]), all(other[1]), all(other[2])}) >= all(method::kSameFace);
          const Mask agrees =
              hn::And(hn::And(member, same_face), square(difference) < all(method::distance::kAgreeWithinNoise) * both);
          const Floats weight = hn::IfThenElseZero(agrees, own_variance / both);
          plane.add(dot(offset, axes[0]), dot(offset, axes[1]), difference, weight);
          own.add(pairs.own[j], weight);
          found.add(pairs.found[j], weight);
        });

    const auto [change, points] = plane.estimate();
    const Floats old_variance = hn::LoadN(kFloats, variance + first, lanes);
    // A wider average that moves the value by more than its deviation is rounding off a real shape.
    const Mask taken = hn::And(plane.weights > all(0), square(change) <= (is_first ? hn::Inf(kFloats) : old_variance));
    const Floats total = hn::LoadN(kFloats, averaged + first, lanes) + hn::IfThenElseZero(taken, points);
    const Floats area = total * own.area_per_point;
    const Floats smoothed = widened(own.variance(plane.weights, area) + found.variance(plane.weights, area),
                                    all(1.5F) + points * all(2 / static_cast<float>(count)), count);
    hn::StoreN(total, kFloats, averaged + first, lanes);
    hn::StoreN(own_distance + hn::IfThenElseZero(taken, change), kFloats, distance + first, lanes);
    hn::StoreN(hn::IfThenElse(taken, smoothed, old_variance), kFloats, variance + first, lanes);
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {

HWY_EXPORT(start_batch);
HWY_EXPORT(smooth_batch);

void smooth_distances(const SurfacePairs& pairs, const NeighbourGraph& graph, int count, int passes,
                      std::span<float> distance, std::span<float> variance) {
  // Each pass reads one of these and writes the other, and the last writes `distance`.
  std::vector<float> spare(passes > 0 ? distance.size() : 0);
  std::vector<float> averaged(spare.size(), 0);
  float* from = passes % 2 == 0 ? distance.data() : spare.data();
  float* to = passes % 2 == 0 ? spare.data() : distance.data();
  parallel_blocks(distance.size(), kDefaultBlock, [&](Index begin, Index end) {
    HWY_DYNAMIC_DISPATCH(start_batch)(pairs, begin, end - begin, count, from, variance.data());
  });
  for (int pass = 0; pass < passes; ++pass, std::swap(from, to)) {
    graph.for_each_batch([&](const NeighbourBatch& batch) {
      HWY_DYNAMIC_DISPATCH(smooth_batch)(pairs, batch, count, pass == 0, from, to, variance.data(), averaged.data());
    });
  }
}

}  // namespace stillpoint
#endif
