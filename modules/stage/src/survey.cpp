#include "stillpoint/stage/survey.hpp"

#include <algorithm>

#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parallel.hpp"

namespace stillpoint {
namespace {

/// Stable ground is told by some 30,000 probes, so this many carry all that is known of it.
constexpr std::size_t kMostGroundPoints = 400'000;

/// The points of an alignment's ground that lie in or near a survey's reference.
struct NearbyGround {
  KdTree places;
  /// In the tree's order.
  Columns columns;

  NearbyGround(const Scan& ground, const Survey& survey) {
    const KdTree& tree = survey.reference.tree();
    const KdTree::Box& box = tree.box(tree.root());
    const Point margin = Point::Constant(0.1F * (box.high - box.low).norm());
    const Eigen::AlignedBox3f around(box.low - margin, box.high + margin);
    std::vector<Point> all(ground.points.size());
    parallel_for(all.size(), [&](std::size_t i) { all[i] = survey.frame.to_local(ground.points[i]).cast<float>(); });
    std::vector<Index> near = indices_where(all.size(), [&](Index i) { return around.contains(all[i]); });
    if (near.empty()) near = even_sample(static_cast<Index>(all.size()), all.size());
    places = KdTree(gather<Point>(all, near));
    columns = ground.attributes.gather(gather<Index>(near, places.input_index()));
  }
};

void carry_over(const NearbyGround& ground, Epoch& reference) {
  std::vector<Index> nearest(reference.size());
  parallel_blocks(nearest.size(), 1 << 15, [&](Index begin, Index end) {
    const std::span<const Point> block = reference.points().subspan(begin, end - begin);
    std::ranges::transform(find_nearest(ground.places, block), &nearest[begin], &Nearest::index);
  });
  for (const Column& column : ground.columns) {
    if (std::ranges::count(kNormalColumns, column.name) == 0) reference.columns.set(column.gather(nearest));
  }
  if (!reference.columns.contains(keys::kAnchor)) return;
  const std::span<std::uint8_t> stable = reference.columns.edit(keys::kStable);
  std::ranges::transform(stable, reference.columns.get(keys::kAnchor), stable.begin(), std::logical_and());
}

}  // namespace

Survey::Survey(std::shared_ptr<const Scan> reference_scan, std::shared_ptr<const Scan> current_scan, Frame units,
               const std::optional<Eigen::Vector3d>& origin)
    : frame(std::move(units)) {
  frame.origin = origin ? *origin : median_point(reference_scan->points);
  const auto prepare = [this](Epoch& epoch, std::shared_ptr<const Scan>& scan, const char* role) {
    try {
      if (scan) epoch = Epoch(std::move(scan), frame);
    } catch (const InputError& error) {
      throw InputError("in the {} scan, {}", role, error.what());
    }
  };
  parallel_both([&] { prepare(reference, reference_scan, "reference"); },
                [&] { prepare(current, current_scan, "current"); });
}

void Survey::require_current() const {
  if (current.size() == 0) throw InputError("there is no current scan to compare with");
}

void Survey::adopt(AlignmentPtr found) {
  alignment_ = std::move(found);
  current.correct(alignment_->warp);
  current.place(alignment_->pose_in(frame));
  if (reference.size() > 0 && !alignment_->ground->points.empty() && !reference.columns.contains(keys::kStable))
    carry_over(NearbyGround(*alignment_->ground, *this), reference);
}

const Alignment& Survey::alignment() const {
  if (!alignment_) throw InputError("the scans have not been aligned and judged");
  return *alignment_;
}

std::shared_ptr<const Sides> sides_of(const Alignment& alignment, const Survey& survey) {
  if (survey.reference.size() == 0 || alignment.ground->points.empty()) return nullptr;
  NearbyGround ground(*alignment.ground, survey);
  return std::make_shared<const Sides>(Sides{std::move(ground.places), take_normals(ground.columns)});
}

Scan ground_of(const Epoch& reference, std::span<const std::string> columns) {
  const std::vector<Index> chosen = even_sample(reference.size(), kMostGroundPoints);
  Scan ground{gather<Eigen::Vector3d>(reference.scan().points, gather(reference.rows(), chosen))};
  for (const std::string& name : columns) {
    if (const Column* column = reference.columns.find(name)) ground.attributes.set(column->gather(chosen));
  }
  add_normals(ground.attributes, gather<Point>(reference.normals, chosen));
  return ground;
}

}  // namespace stillpoint
