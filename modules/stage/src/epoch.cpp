#include "stillpoint/stage/epoch.hpp"

#include <algorithm>
#include <numeric>

#include "duplicates.hpp"
#include "stillpoint/core/error.hpp"
#include "stillpoint/core/parallel.hpp"
#include "stillpoint/stage/status.hpp"

namespace stillpoint {
namespace {

/// Beyond this, squared distances overflow a float.
constexpr double kLargestCoordinate = 1e15;

}  // namespace

void add_normals(Columns& columns, std::span<const Point> normals) {
  for (int axis = 0; axis < 3 && !normals.empty(); ++axis) {
    const std::span<float> values = columns.add<float>(std::string(kNormalColumns[axis]), normals.size());
    parallel_for(values.size(), [&](std::size_t i) { values[i] = normals[i][axis]; });
  }
}

std::vector<Point> take_normals(Columns& columns) {
  if (!columns.contains(kNormalColumns[0])) return {};
  std::vector<Point> normals(columns.rows());
  for (int axis = 0; axis < 3; ++axis) {
    const Column values = columns.take(kNormalColumns[axis]);
    parallel_for(normals.size(), [&](std::size_t i) { normals[i][axis] = static_cast<float>(values.number(i)); });
  }
  return normals;
}

Epoch::Epoch(std::shared_ptr<const Scan> scan, const Frame& frame)
    : scan_(std::move(scan)), frame_(frame), row_count_(scan_->points.size()) {
  if (scan_->points.size() >= kNoIndex) throw InputError("a scan may have at most {} points", kNoIndex - 1);
  for (const Eigen::Vector3d& scanner : scan_->scanners) scanners.push_back(frame_.to_local(scanner));
  if (scan_->is_deleted.empty()) {
    rows_.resize(row_count_);
    std::iota(rows_.begin(), rows_.end(), 0);
    duplicates_ = find_duplicates(scan_->points);
  } else {
    rows_ = indices_where(row_count_, [&](Index row) { return scan_->is_deleted[row] == 0; });
    duplicates_ = find_duplicates(gather<Eigen::Vector3d>(scan_->points, rows_));
  }
  // From places among the rows that are left to the rows themselves. A twin is never a duplicate.
  for (auto& [row, twin] : duplicates_) row = std::exchange(rows_[row], kNoIndex), twin = rows_[twin];
  if (!duplicates_.empty()) std::erase(rows_, kNoIndex);
  set_tree(local_points());
}

std::vector<Point> Epoch::local_points() const {
  if (scan_->points.size() != row_count_)
    throw std::runtime_error("it needs the file's coordinates, and its contract does not say so");
  std::vector<Point> local(rows_.size());
  parallel_for(rows_.size(), [&](std::size_t i) {
    const Eigen::Vector3d point = exact(i);
    if (!(point.cwiseAbs().maxCoeff() < kLargestCoordinate)) {
      const Eigen::Vector3d& in_file = scan_->points[rows_[i]];
      throw InputError("the point ({}, {}, {}) is too far from the others to be a measurement", in_file.x(),
                       in_file.y(), in_file.z());
    }
    local[i] = point.cast<float>();
  });
  return local;
}

void Epoch::select(std::span<const Index> chosen) {
  rows_ = gather<Index>(rows_, chosen);
  if (!normals.empty()) normals = gather<Point>(normals, chosen);
  columns = columns.gather(chosen);
}

void Epoch::set_tree(std::span<const Point> points) {
  graphs_.clear();
  tree_ = KdTree(points);
  select(tree_.take_input_index());
  spacing_ = point_spacing(tree_);
}

std::vector<Index> Epoch::point_of_each_row() const {
  std::vector<Index> points(row_count_, kNoIndex);
  parallel_for(size(), [&](std::size_t i) { points[rows_[i]] = static_cast<Index>(i); });
  for (const auto& [row, twin] : duplicates_) points[row] = points[twin];
  return points;
}

Columns Epoch::by_row(Columns of_points) const {
  Columns of_rows;
  const std::vector<Index> points = point_of_each_row();
  for (Column& column : std::move(of_points).release()) of_rows.set(std::exchange(column, {}).gather(points));
  if (status_of_removed_.empty() || !of_rows.contains(keys::kStatus)) return of_rows;
  const std::span<std::uint8_t> status = of_rows.edit(keys::kStatus);
  parallel_for(status.size(), [&](std::size_t row) {
    if (points[row] == kNoIndex) status[row] = status_of_removed_[row];
  });
  for (const auto& [row, twin] : duplicates_) status[row] = status[twin];
  return of_rows;
}

void Epoch::forget_file(std::span<const std::string> kept) {
  Scan outline = scan_->select({});
  outline.attributes = {};
  for (const std::string& name : kept) {
    if (const Column* column = scan_->attributes.find(name)) outline.attributes.set(*column);
  }
  outline.scanner_of_row = scan_->scanner_of_row;
  scan_ = std::make_shared<const Scan>(std::move(outline));
}

const NeighbourGraph& Epoch::neighbours(int count) {
  prepare_neighbours({&count, 1});
  return graphs_.at(count);
}

void Epoch::prepare_neighbours(std::span<const int> counts) {
  std::vector<int> missing(counts.begin(), counts.end());
  std::erase_if(missing, [&](int count) { return graphs_.contains(count); });
  std::vector<NeighbourGraph> found = NeighbourGraph::build(tree_, missing);
  for (std::size_t i = 0; i < missing.size(); ++i) graphs_.emplace(missing[i], std::move(found[i]));
}

void Epoch::for_each_batch(const Neighbourhood& neighbourhood, const BatchVisitor& visit) {
  // A ball can hold any number of points, so those are not stored.
  if (neighbourhood.radius != kUnbounded) return search_batches(tree_, points(), neighbourhood, visit);
  neighbours(static_cast<int>(neighbourhood.count)).for_each_batch(visit);
}

Epoch Epoch::subset(std::span<const Index> chosen) const {
  Epoch thinned;
  thinned.scanners = scanners;
  thinned.scan_ = scan_;
  thinned.frame_ = frame_;
  thinned.pose_ = pose_;
  thinned.warp_ = warp_;
  thinned.is_warped_ = is_warped_;
  thinned.strip_of_row_ = strip_of_row_;
  thinned.row_count_ = row_count_;

  thinned.rows_ = gather<Index>(rows_, chosen);
  thinned.set_tree(gather(points(), chosen));
  return thinned;
}

void Epoch::keep(std::span<const std::uint8_t> flags) {
  const std::vector<Index> kept = indices_where(size(), [&](Index i) { return flags[i] != 0; });
  if (kept.size() == size()) return;
  select(kept);
  set_tree(gather(points(), kept));
}

void Epoch::remove(std::span<const std::uint8_t> statuses) {
  std::vector<std::uint8_t> stays(size(), 1);
  for (const Index i : indices_where(size(), [&](Index k) { return statuses[k] != kUnchanged; })) {
    status_of_removed_.resize(row_count_, kMasked);
    status_of_removed_[rows_[i]] = statuses[i];
    stays[i] = 0;
  }
  keep(stays);
}

void Epoch::place(const Pose& pose) {
  if (pose.matrix() != pose_.matrix()) move_to(pose);
}

void Epoch::move(const Pose& motion) {
  if (motion.matrix() != Eigen::Matrix4d::Identity()) move_to(motion * pose_);
}

void Epoch::correct(const Warp& warp) {
  if (warp == warp_) return;
  if (warp.strips != warp_.strips) strip_of_row_ = warp.strips.of_rows(*scan_);
  warp_ = warp;
  is_warped_ = !warp.is_none();
  if (size() == 0) return;
  for (std::size_t k = 0; k < std::min(scanners.size(), scan_->scanners.size()); ++k) {
    if (!scanners[k].hasNaN()) scanners[k] = pose_ * warp.corrected(frame_, scan_->scanners[k]);
  }
  tree_.refit(local_points());
}

void Epoch::move_to(const Pose& pose) {
  if (size() == 0) return;
  const Pose motion = pose * pose_.inverse();
  pose_ = pose;
  for (Eigen::Vector3d& scanner : scanners) scanner = motion * scanner;
  const Eigen::Matrix3f rotation = motion.linear().cast<float>();
  parallel_for(normals.size(), [&](std::size_t i) { normals[i] = (rotation * normals[i]).eval(); });

  // A large turn makes the tree's boxes overlap, and a scan from far away was sorted on coarsely rounded floats.
  constexpr double kLargeTurnDegrees = 10;
  constexpr double kFarInSpacings = 1e4;
  if (rotation_degrees(motion) > kLargeTurnDegrees || motion.translation().norm() > kFarInSpacings * spacing_) {
    const double of_site = spacing_;
    set_tree(local_points());
    if (!site.is_whole) spacing_ = of_site;
  } else {
    tree_.refit(local_points());
  }
}

double Epoch::site_wide(const std::string& name, const std::function<double()>& measure) const {
  return site_wide_list(name, [&] { return std::vector{measure()}; }).front();
}

std::vector<double> Epoch::site_wide_list(const std::string& name,
                                          const std::function<std::vector<double>()>& measure) const {
  if (site.is_whole) return measure();
  const std::string key = site.scope + name;
  if (const auto known = site.figures.find(key); known != site.figures.end()) return known->second;
  if (site.figures_are_settled) {
    throw std::runtime_error(fmt::format(
        "it asks one part of the site for the figure '{}', which it did not measure all over the site. It must call "
        "site_wide whatever points it is given.",
        name));
  }
  std::vector<double> figure = measure();
  return site.figures[key] = std::move(figure);
}

Columns Epoch::take_columns() {
  add_normals(columns, std::exchange(normals, {}));
  return std::exchange(columns, {});
}

void Epoch::set_columns(Columns given) {
  columns = std::move(given);
  if (columns.contains(kNormalColumns[0])) normals = take_normals(columns);
}

}  // namespace stillpoint
