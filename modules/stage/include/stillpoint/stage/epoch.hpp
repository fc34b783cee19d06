#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "stillpoint/core/column_keys.hpp"
#include "stillpoint/core/length.hpp"
#include "stillpoint/core/scan.hpp"
#include "stillpoint/search/neighbour_graph.hpp"
#include "stillpoint/stage/frame.hpp"
#include "stillpoint/stage/site_context.hpp"
#include "stillpoint/stage/warp.hpp"

namespace stillpoint {

/// Named as in PCL.
inline constexpr std::array<std::string_view, 3> kNormalColumns{"normal_x", "normal_y", "normal_z"};
/// Between normals and those three columns.
void add_normals(Columns& columns, std::span<const Point> normals);
std::vector<Point> take_normals(Columns& columns);

/// A scan made ready for computation: its distinct points, as floats in the survey's frame and in tree order,
/// with whatever the stages have found out about them.
class Epoch {
 public:
  Epoch() = default;
  Epoch(std::shared_ptr<const Scan> scan, const Frame& frame);

  [[nodiscard]] const Scan& scan() const { return *scan_; }
  [[nodiscard]] const KdTree& tree() const { return tree_; }
  [[nodiscard]] std::span<const Point> points() const { return tree_.points(); }
  [[nodiscard]] Index size() const { return tree_.size(); }
  [[nodiscard]] std::size_t duplicates() const { return duplicates_.size(); }
  /// What lengths mean here; its spacing follows the points that are left.
  [[nodiscard]] Scale scale() const { return {frame_.metres_per_unit, spacing_}; }
  /// Distances below this are rounding, not measurement. It is the floor of every noise estimate.
  [[nodiscard]] float resolution() const { return static_cast<float>(1e-3 * spacing_); }

  /// The scan's row of each point.
  [[nodiscard]] std::span<const Index> rows() const { return rows_; }
  /// Where a point now lies, from the file's doubles.
  [[nodiscard]] Eigen::Vector3d exact(std::size_t point) const { return exact(scan_->points, rows_[point]); }
  /// The same for a row, given the file's doubles, which the epoch may have forgotten.
  [[nodiscard]] Eigen::Vector3d exact(std::span<const Eigen::Vector3d> in_file, Index row) const {
    if (!is_warped_) return pose_ * frame_.to_local(in_file[row]);
    return pose_ * warp_.corrected(frame_, in_file[row], strip_of_row_.empty() ? Strips::kNone : strip_of_row_[row]);
  }
  /// The point of each of the scan's rows. A duplicate has its twin's, and a row that was filtered out has kNoIndex.
  [[nodiscard]] std::vector<Index> point_of_each_row() const;
  /// Columns of its points, for the scan's rows. A row that was filtered out has the status that the filter gave it.
  [[nodiscard]] Columns by_row(Columns of_points) const;
  /// Lets go of the file's doubles, and of all attributes but these. The epoch can then not be moved.
  void forget_file(std::span<const std::string> kept);

  /// Each point's `count` nearest points. Searched on first use and then shared, until points are removed.
  const NeighbourGraph& neighbours(int count);
  /// Searches for several counts at the cost of about the largest.
  void prepare_neighbours(std::span<const int> counts);
  /// Visits the neighbourhoods of all points, on all threads. Those by count alone are the shared ones.
  void for_each_batch(const Neighbourhood& neighbourhood, const BatchVisitor& visit);

  /// Some of the points where they now lie, without their values.
  [[nodiscard]] Epoch subset(std::span<const Index> chosen) const;
  [[nodiscard]] Epoch sample(std::size_t most) const { return subset(even_sample(size(), most)); }
  /// Removes the points whose flag is 0. The order of the others changes, and their values follow them.
  void keep(std::span<const std::uint8_t> flags);
  /// The same, with a Status per point: `unchanged` to keep it, and otherwise the one that its row gets in place of
  /// `masked`.
  void remove(std::span<const std::uint8_t> statuses);
  /// Applies a further rigid motion, to the file's doubles, so that no rounding accumulates. The order may change.
  void move(const Pose& motion);
  /// Moves it so that this is the sum of all motions.
  void place(const Pose& pose);
  /// All motions so far.
  [[nodiscard]] const Pose& pose() const { return pose_; }
  /// Applies the warp to the file's doubles, before the pose and in place of any earlier one. The order stays.
  void correct(const Warp& warp);
  [[nodiscard]] const Warp& warp() const { return warp_; }

  /// Its place among `scanners`.
  [[nodiscard]] Index station(Index point) const {
    return scanners.size() > 1 ? scan_->scanner_of_row[rows_[point]] : 0;
  }

  /// A figure that must be the same all over the site, such as a threshold. A part gets the site's, and does not call
  /// `measure`. The name must be unique within the stage. Throws std::runtime_error if the site has no such figure.
  double site_wide(const std::string& name, const std::function<double()>& measure) const;
  std::vector<double> site_wide_list(const std::string& name,
                                     const std::function<std::vector<double>()>& measure) const;
  /// For a part, whose lengths must mean what they do on the whole site.
  void set_spacing(double spacing) { spacing_ = spacing; }

  /// Hands over the columns, with the normals among them as normal_x, normal_y and normal_z, and keeps neither.
  Columns take_columns();
  /// The reverse.
  void set_columns(Columns given);

  /// Unit vectors, NaN where the neighbours define no plane. Empty until a stage has estimated them.
  std::vector<Point> normals;
  Columns columns;
  /// As in the scan, but in the local frame. A single one is that of all points.
  std::vector<Eigen::Vector3d> scanners;
  /// Stages that only read the epoch may add to its figures.
  mutable SiteContext site;

 private:
  [[nodiscard]] std::vector<Point> local_points() const;
  void move_to(const Pose& pose);
  /// Keeps the chosen points, in that order.
  void select(std::span<const Index> chosen);
  /// From one point per row, which it then puts into tree order.
  void set_tree(std::span<const Point> points);

  std::shared_ptr<const Scan> scan_ = std::make_shared<Scan>();
  Frame frame_;
  Pose pose_ = Pose::Identity();
  Warp warp_;
  bool is_warped_ = false;
  std::vector<std::uint16_t> strip_of_row_;
  std::vector<Index> rows_;
  std::size_t row_count_ = 0;
  std::vector<std::pair<Index, Index>> duplicates_;
  /// Per row. Empty until `remove` gives one.
  std::vector<std::uint8_t> status_of_removed_;
  KdTree tree_;
  double spacing_ = 0;
  std::map<int, NeighbourGraph> graphs_;
};

}  // namespace stillpoint
