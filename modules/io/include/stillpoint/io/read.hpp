#pragma once

#include <array>
#include <filesystem>
#include <functional>

#include "stillpoint/core/parameters.hpp"
#include "stillpoint/core/scan.hpp"

// A scan is a local file of points, an elevation raster, a mesh or a depth image, compressed or not; or several of
// them, named by their folder or by a pattern. Everything here is safe on several threads, and throws InputError,
// naming the file, if one is unreadable, cut off or has no valid point.

namespace stillpoint {

/// What the readers call a normal, however the file spells it.
inline constexpr std::array<std::string_view, 3> kNormalAttributes{"NormalX", "NormalY", "NormalZ"};

/// What a file may not say of itself.
struct ReadOptions {
  std::vector<double> intrinsics;
  Length depth_unit = Length::millimetres(1);
  std::string crs = "auto";

  /// "auto", "none" or a number.
  std::string no_data = "auto";
  enum class Deleted { kMask, kMeasure };
  Deleted deleted = Deleted::kMask;
  enum class Faces { kSurface, kVertices };
  Faces mesh = Faces::kSurface;
  std::optional<double> mesh_spacing;
  std::optional<int> band;

  void declare(Parameters& p);
  /// The same, but with every record as a point and nothing added, as for a file that we wrote ourselves.
  [[nodiscard]] ReadOptions verbatim() const;
};

/// The file itself, the point clouds in the folder or the files that match the pattern, sorted by name.
std::vector<std::filesystem::path> files_of_scan(const std::filesystem::path& path);

Scan read_scan(const std::filesystem::path& path, const ReadOptions& reading = {});

/// Of a mesh that stands for its surface. Both are 0 for any other scan.
struct FaceFacts {
  double area = 0;
  /// Those that were added to the vertices.
  std::size_t points = 0;
};

/// What can be known of a scan without reading its points.
struct ScanOutline {
  /// Without rows, but with every attribute that they may have.
  Scan empty;
  /// Valid or not.
  std::size_t records = 0;
  FaceFacts faces;
};
ScanOutline read_outline(const std::filesystem::path& path, const ReadOptions& reading = {});

/// Hands over the scan in order, in pieces of about that many records, without ever holding it. `joined` and
/// `drop_unused_attributes` would make of them what read_scan gives.
void read_pieces(const std::filesystem::path& path, const ReadOptions& reading, std::size_t records,
                 const std::function<void(Scan)>& take);

/// All of a small file that is no scan. It is empty if the file cannot be read.
std::string read_bytes(const std::filesystem::path& path);

}  // namespace stillpoint
