#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "stillpoint/core/scan.hpp"
#include "stillpoint/search/kd_tree.hpp"
#include "stillpoint/stage/frame.hpp"

namespace stillpoint::viewer {

/// One result, ready to be drawn.
class Run {
 public:
  struct Region {
    Eigen::AlignedBox3f box;
    /// The sum of its normals.
    Point facing = Point::Zero();
    Index points = 0;
    float peak = 0;
  };

  /// Runs that are shown together share the first one's frame.
  Run(const std::filesystem::path& folder, const std::optional<Frame>& shared);

  [[nodiscard]] bool measured() const { return columns.contains("displacement"); }
  /// Where its file has it. It is read on first use, which throws InputError if it has gone or changed.
  std::span<const Point> current();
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
  /// By number, from 1.
  std::vector<Region> regions;

 private:
  void take(Scan reference);
  [[nodiscard]] std::vector<Point> in_frame(const Scan& scan) const;

  std::function<Scan()> read_current_;
  std::vector<Point> current_;
};

}  // namespace stillpoint::viewer
