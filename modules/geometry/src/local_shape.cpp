#include "stillpoint/geometry/local_shape.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>
#include <utility>

#include "stillpoint/core/parallel.hpp"

// Highway compiles this file once per instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "local_shape.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "stillpoint/search/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace stillpoint::HWY_NAMESPACE {
namespace {

/// One symmetric 3x3 matrix per lane, diagonalised in place by Jacobi rotations. Unlike the closed-form roots, they
/// keep the smallest eigenvalue accurate in floats, and need no branches.
struct Eigensystem {
  Floats diagonal[3];
  /// Element k couples the two axes other than k.
  Floats coupling[3];
  /// vectors[k] belongs to diagonal[k].
  Floats vectors[3][3];

  HWY_INLINE void rotate(int p, int q, Floats negligible) {
    const int r = 3 - p - q;
    const Floats one = hn::Set(kFloats, 1);
    const auto coupled = hn::Abs(coupling[r]) > negligible;
    const Floats gap = diagonal[q] - diagonal[p];
    const Floats twice = hn::IfThenElseZero(coupled, coupling[r] + coupling[r]);
    const Floats root = hn::CopySignToAbs(hn::Sqrt(hn::MulAdd(gap, gap, twice * twice)), gap);
    const Floats tangent = hn::IfThenElseZero(coupled, twice / (gap + root));
    const Floats cosine = one / hn::Sqrt(hn::MulAdd(tangent, tangent, one));
    const Floats sine = tangent * cosine;
    const auto turn = [&](Floats& a, Floats& b) HWY_ATTR {
      b = hn::MulAdd(sine, std::exchange(a, hn::NegMulAdd(sine, b, cosine * a)), cosine * b);
    };
    diagonal[p] = hn::NegMulAdd(tangent, coupling[r], diagonal[p]);
    diagonal[q] = hn::MulAdd(tangent, coupling[r], diagonal[q]);
    coupling[r] = hn::Zero(kFloats);
    turn(coupling[q], coupling[p]);
    for (int axis = 0; axis < 3; ++axis) turn(vectors[p][axis], vectors[q][axis]);
  }

  HWY_INLINE void order(int larger, int smaller) {
    const auto swapped = diagonal[larger] < diagonal[smaller];
    const auto swap = [&](Floats& a, Floats& b)
                          HWY_ATTR { b = hn::IfThenElse(swapped, std::exchange(a, hn::IfThenElse(swapped, b, a)), b); };
    swap(diagonal[larger], diagonal[smaller]);
    for (int axis = 0; axis < 3; ++axis) swap(vectors[larger][axis], vectors[smaller][axis]);
  }

  /// The matrix must have a trace of about 1, which keeps its squares in range whatever the data's unit.
  HWY_INLINE void solve() {
    for (int i = 0; i < 9; ++i) vectors[i / 3][i % 3] = hn::Set(kFloats, i / 3 == i % 3 ? 1 : 0);
    const Floats negligible = hn::Set(kFloats, 1e-8F);
    for (int sweep = 0; sweep < 8; ++sweep) {
      rotate(0, 1, negligible);
      rotate(0, 2, negligible);
      rotate(1, 2, negligible);
      if (hn::AllFalse(kFloats, hn::Abs(coupling[1]) + hn::Abs(coupling[2]) > negligible)) break;
    }
    order(0, 1);
    order(1, 2);
    order(0, 1);
  }
};

void describe_batch(const KdTree& tree, const NeighbourBatch& batch, const Point* queries, Shape* shapes) {
  const Queries lanes = to_lanes({queries, batch.queries});
  for (Index part = 0; part < batch.queries; part += kWidth) {
    // Offsets from the query are small, so their products do not cancel as raw coordinates would.
    const Floats zero = hn::Zero(kFloats);
    const Floats one = hn::Set(kFloats, 1);
    Floats count = zero;
    Floats farthest = zero;
    Floats sum[3] = {zero, zero, zero};
    Eigensystem system{{zero, zero, zero}, {zero, zero, zero}, {}};
    for_each_offset(tree, batch.links, lanes, part, [&](Index /*index*/, Mask member, const Vector& offset) HWY_ATTR {
      count = hn::MaskedAddOr(count, member, count, one);
      farthest = hn::Max(farthest, squared_norm(offset[0], offset[1], offset[2]));
      for (int k = 0; k < 3; ++k) {
        sum[k] += offset[k];
        system.diagonal[k] = hn::MulAdd(offset[k], offset[k], system.diagonal[k]);
        system.coupling[k] = hn::MulAdd(offset[(k + 1) % 3], offset[(k + 2) % 3], system.coupling[k]);
      }
    });

    const Floats per_point = one / hn::Max(count, one);
    const Floats mean[3] = {sum[0] * per_point, sum[1] * per_point, sum[2] * per_point};
    const Floats size = hn::Max(system.diagonal[0] + system.diagonal[1] + system.diagonal[2], hn::Set(kFloats, 1e-30F));
    const Floats per_size = one / size;
    for (int k = 0; k < 3; ++k) {
      system.diagonal[k] = hn::NegMulAdd(sum[k], mean[k], system.diagonal[k]) * per_size;
      system.coupling[k] = hn::NegMulAdd(sum[(k + 1) % 3], mean[(k + 2) % 3], system.coupling[k]) * per_size;
    }
    system.solve();

    const Floats to_variance = size / hn::Max(count - one, one);
    Shape* out = shapes + part;
    for (int k = 0; k < 3; ++k) {
      scatter(load(lanes[k], part) + mean[k], [&](Index i, float value) { out[i].centroid[k] = value; });
      scatter(system.vectors[2][k], [&](Index i, float value) { out[i].normal[k] = value; });
      scatter(hn::Max(system.diagonal[k], zero) * to_variance,
              [&](Index i, float value) { out[i].variances[k] = value; });
    }
    scatter(hn::Sqrt(farthest), [&](Index i, float value) { out[i].reach = value; });
    scatter(count, [&](Index i, float value) { out[i].count = static_cast<Index>(value); });
  }
}

}  // namespace
}  // namespace stillpoint::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stillpoint {
namespace {

HWY_EXPORT(describe_batch);

}  // namespace

void for_each_shape(const KdTree& tree, std::span<const Point> queries, const NeighbourBatch& batch,
                    const ShapeVisitor& visit) {
  std::array<Shape, kLeafSize> shapes;
  HWY_DYNAMIC_DISPATCH(describe_batch)(tree, batch, &queries[batch.first_query], shapes.data());
  for (Index lane = 0; lane < batch.queries; ++lane) visit(batch.first_query + lane, shapes[lane]);
}

void for_each_shape(const KdTree& tree, std::span<const Point> queries, const Neighbourhood& neighbourhood,
                    const ShapeVisitor& visit) {
  search_batches(tree, queries, neighbourhood,
                 [&](const NeighbourBatch& batch) { for_each_shape(tree, queries, batch, visit); });
}

void for_each_shape(Epoch& epoch, const Neighbourhood& neighbourhood, const ShapeVisitor& visit) {
  epoch.for_each_batch(
      neighbourhood, [&](const NeighbourBatch& batch) { for_each_shape(epoch.tree(), epoch.points(), batch, visit); });
}

void for_each_planar_shape(const KdTree& tree, std::span<const Point> queries, int count, int max_count,
                           const ShapeVisitor& visit) {
  std::vector<Index> open(queries.size());
  std::iota(open.begin(), open.end(), 0);
  for (; !open.empty(); count *= 2) {
    const bool last = count >= std::min<std::int64_t>(max_count, tree.size());
    const Neighbourhood neighbourhood = Neighbourhood::nearest(std::min(count, max_count));
    for_each_shape(tree, gather(queries, open), neighbourhood, [&](Index i, const Shape& shape) {
      if (last || !shape.is_narrow()) visit(std::exchange(open[i], kNoIndex), shape);
    });
    std::erase(open, kNoIndex);
  }
}

LeafProbes::LeafProbes(std::span<const Index> chosen) : probe_of(chosen.size()) {
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    if (i == 0 || chosen[i] / kLeafSize != chosen[i - 1] / kLeafSize) points.push_back(chosen[i]);
    probe_of[i] = static_cast<Index>(points.size() - 1);
  }
}

std::vector<float> point_areas(const KdTree& tree, const LeafProbes& probes, const BatchVisitor& also_visit) {
  // The area of the ellipse with the neighbours' covariance. Unlike their ball's, it is right at a border too.
  std::vector<float> areas(probes.points.size());
  const std::vector<Point> places = gather(tree.points(), probes.points);
  search_batches(tree, places, Neighbourhood::nearest(LeafProbes::kNeighbours), [&](const NeighbourBatch& batch) {
    for_each_shape(tree, places, batch, [&](Index probe, const Shape& shape) {
      const float axes = std::sqrt(shape.variances[0]) * std::sqrt(shape.variances[1]);
      areas[probe] = 4 * std::numbers::pi_v<float> * axes / static_cast<float>(shape.count);
    });
    if (also_visit) also_visit(batch);
  });
  return gather<float>(areas, probes.probe_of);
}

}  // namespace stillpoint
#endif
