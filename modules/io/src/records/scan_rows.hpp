#pragma once

#include <array>

#include <Eigen/Core>

#include "records/extremes.hpp"
#include "records/field.hpp"
#include "stillpoint/core/scan.hpp"

namespace stillpoint::io {

/// One set-up of the scanner, whose rows are in its own frame.
struct Station {
  std::size_t rows = 0;
  Eigen::Matrix3d rotation = Eigen::Matrix3d::Identity();
  Eigen::Vector3d translation = Eigen::Vector3d::Zero();
  /// After the pose. NaN if the file does not say.
  Eigen::Vector3d scanner = Eigen::Vector3d::Constant(kUnknown);
};

inline constexpr std::size_t kMostValuesPerPoint = 1 << 12;

/// What a file says of its coordinates: a system as well-known text, or else perhaps their units in metres.
struct StatedSystem {
  std::string crs;
  std::optional<double> horizontal_unit;
  std::optional<double> vertical_unit;
};

/// Consecutive records of a file, usable or not. It is sized beforehand, so that threads can fill any part of it.
struct ScanRows {
  /// The number of the first, and how many the file has.
  std::size_t first_row = 0;
  std::size_t rows_in_file = 0;
  std::vector<Eigen::Vector3d> points;
  std::vector<Column> columns;
  /// Covering the rows of the whole file in order; empty if the format has no poses.
  std::vector<Station> stations;
  StatedSystem system;
  std::optional<Scan::Lattice> lattice;
  /// When it was taken, in seconds since the start of GPS time.
  std::optional<double> gps_time;
  Scan::Clock clock = Scan::Clock::kUnstated;
  /// Rows at (0, 0, 0) are points, and no missing returns.
  bool has_real_origins = false;
  /// If the rows are the cells of a raster: their size.
  double cell = 0;
  std::vector<std::string> remarks;

  /// Throws InputError if an Index cannot number that many.
  void resize_points(std::size_t count);
};

/// A reader hands over a file's records in order, in one piece or in several.
using TakeRows = std::function<void(ScanRows)>;

/// Consecutive points of a file.
struct Piece {
  Scan scan;
  Extremes extremes;
  /// Of the whole file, valid or not.
  std::size_t records = 0;
  /// If the file is a raster.
  double cell = 0;
};

/// Leaves out and counts the unusable rows, applies the poses and gives the columns their standard names.
Piece finish_piece(ScanRows rows);

/// Which of the names are x, y and z, in either case. Throws InputError if one is missing.
std::array<std::size_t, 3> find_axes(const std::vector<std::string>& names);

/// Turns binary records into rows: the fields x, y and z into points, the others into columns.
class RecordDecoder {
 public:
  RecordDecoder(std::vector<Field> fields, std::size_t count, ScanRows& rows);
  /// Safe on several threads, for different rows.
  void decode(Records records, std::size_t first_row) const;
  /// Decodes all its rows from a file's data that is stored field by field.
  void decode_planes(const char* data) const;

 private:
  std::array<Field, 3> axes_;
  std::vector<Field> attributes_;
  ScanRows& rows_;
};

/// Turns a scan's rows into binary records.
struct RecordEncoder {
  std::array<Field, 3> axes;
  /// Named as the scan's are.
  std::vector<Field> attributes;
  std::size_t record_size = 0;

  /// An encoder whose records start with x, y and z as doubles.
  static RecordEncoder with_double_axes();
  /// Lengthens the record by a field for the column.
  void append(const Column& column, Type type);
  [[nodiscard]] std::string encode(const Scan& scan, std::size_t begin, std::size_t end) const;
};

}  // namespace stillpoint::io
