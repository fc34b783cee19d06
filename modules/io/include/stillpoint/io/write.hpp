#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <Eigen/Geometry>

#include "stillpoint/core/scan.hpp"

namespace stillpoint {

/// The extensions that write_scan knows, without the dot. The first is the default.
std::vector<std::string> writable_formats();

/// Writes LAZ, LAS, PLY, PCD or CSV, as the extension says, with every attribute. The same scan gives the same bytes.
/// Throws InputError if the file cannot be made or its format cannot hold the scan, std::system_error if writing fails.
void write_scan(const Scan& scan, const std::filesystem::path& path);

/// A scan that need never be held as a whole.
struct ScanInPieces {
  /// Rows that make the same demands on a format as all do.
  const Scan& extremes;
  std::size_t points;
  /// Hands over the pieces in order, each with the attributes of `extremes`.
  std::function<void(const std::function<void(const Scan&)>&)> for_each;
};
void write_scan(const ScanInPieces& scan, const std::filesystem::path& path);

/// A few rows with the ends of each range, and with the values that a narrower type would not hold.
Scan extremes_of(const Scan& scan);

/// The box around the points that are not deleted.
Eigen::AlignedBox3d bounds_of_measured(const Scan& scan);

/// Throws now what write_scan would throw after all the work, if the format cannot hold the scan's extent.
void check_extent(const Scan& scan, std::string_view format);

/// Writes a plain table, in the same way as a scan's CSV.
void write_csv(const Columns& table, const std::filesystem::path& path);

void write_text(const std::filesystem::path& path, std::string_view text);

}  // namespace stillpoint
