#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/search/kd_tree.hpp"
#include "stillpoint/series/series.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint::viewer {

/// One result, or one epoch of a series at a time, ready to be drawn.
class Run {
 public:
  struct Region {
    Index number = 0;
    Eigen::AlignedBox3f box;
    /// The sum of its normals.
    Point facing = Point::Zero();
    Index points = 0;
    double median_displacement = 0;
  };

  /// Runs that are shown together share the first one's frame.
  Run(const std::filesystem::path& folder, const std::optional<Frame>& shared);

  [[nodiscard]] bool measured() const { return columns.contains(keys::kDisplacement); }
  /// Where its file has it. It is read on first use, which throws InputError if it has gone or changed.
  std::span<const Point> current();
  /// Of a series, by its place among `epochs`.
  void show_epoch(std::size_t place);
  /// Everything about one point, a line each.
  [[nodiscard]] std::string describe(Index point) const;

  /// The name and the verdict.
  std::string heading;
  /// Why there is no result, if so.
  std::string refusal;
  Frame frame;
  double spacing = 1;
  /// Takes the current scan onto the reference.
  Pose pose = Pose::Identity();

  // The reference. Normals may be empty.
  std::vector<Point> points;
  std::vector<Point> normals;
  Columns columns;
  /// In the order of their numbers, which in a series have gaps.
  std::vector<Region> regions;

  /// Empty unless it is a series.
  std::vector<EpochMaps::Entry> epochs;
  std::size_t epoch = 0;

 private:
  void open_result(const std::filesystem::path& folder, const std::optional<Frame>& shared);
  void open_series(const std::filesystem::path& folder, const std::optional<Frame>& shared);
  void choose_frame(const std::filesystem::path& folder, const Frame& own, const std::optional<Frame>& shared);
  void take(Scan reference);
  void find_regions();
  [[nodiscard]] std::vector<Point> in_frame(const Scan& scan) const;

  std::function<Scan()> read_current_;
  std::vector<Point> current_;
};

}  // namespace stillpoint::viewer
