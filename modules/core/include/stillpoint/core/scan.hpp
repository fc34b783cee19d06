#pragma once

#include <optional>
#include <string>
#include <vector>

#include <Eigen/Core>

#include "stillpoint/core/columns.hpp"

namespace stillpoint {

/// A point cloud as a file holds it: double coordinates in the file's order and system, without the invalid points.
struct Scan {
  std::vector<Eigen::Vector3d> points;
  Columns attributes;
  /// Well-known text; empty if the file names no coordinate reference system.
  std::string crs;
  /// Where the instrument stood at each station; NaN for one that the file does not place. Empty if it places none.
  std::vector<Eigen::Vector3d> scanners;
  /// Empty unless there are several.
  std::vector<std::uint16_t> scanner_of_row;
  static constexpr std::size_t kMostScanners = 65535;

  /// When it was taken, in seconds since 1970 UTC, if the file says so.
  std::optional<double> time;

  /// If the file holds whole numbers of steps, as LAS does. Writing them so again is exact, and compresses best.
  struct Lattice {
    Eigen::Vector3d step;
    Eigen::Vector3d origin;
  };
  std::optional<Lattice> lattice;

  /// Records left out because a coordinate is not a finite number, or is a mark for no data.
  std::size_t invalid = 0;
  /// Records left out because they are exactly (0, 0, 0), which scanners write when no echo came back.
  std::size_t no_return = 0;

  /// In metres, if the file names them without a system, as headings do: the units of x and y, and of z.
  std::optional<double> horizontal_unit;
  std::optional<double> vertical_unit;

  /// 1 for a row that keeps its place but is no measurement, such as a withheld point. Empty if there is none.
  std::vector<std::uint8_t> is_deleted;
  /// How many of those the whole scan has.
  std::size_t deleted = 0;

  /// What the attribute GpsTime counts from, if the file says so.
  enum class Clock : std::uint8_t { kUnstated, kGpsWeek, kAdjustedGps };
  Clock clock = Clock::kUnstated;

  /// What a user should know of how the file was read, each as a sentence.
  std::vector<std::string> remarks;

  /// Those rows, and all that is known of the scan as a whole.
  [[nodiscard]] Scan select(std::span<const Index> rows) const;
  void drop_unused_attributes();
};

/// The rows of one after another, with the attributes of any. They must be in one system and unit.
Scan joined(std::vector<Scan> scans);

}  // namespace stillpoint
