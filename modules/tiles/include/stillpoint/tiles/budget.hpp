#pragma once

#include <cstddef>

#include "stillpoint/io/read.hpp"
#include "stillpoint/pipeline/pipeline.hpp"

namespace stillpoint {

/// Three quarters of what the machine, the control group and the process's own limits allow, in bytes.
std::size_t default_memory();

/// How many points, of both scans together, a memory limit has room for.
class Budget {
 public:
  /// `outlines` are those of the scans. Throws InputError if the limit is too small for any work.
  Budget(const Pipeline& pipeline, std::span<const ScanOutline> outlines);

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  [[nodiscard]] bool holds_the_scans() const { return holds_the_scans_; }
  [[nodiscard]] std::size_t tile_points() const { return tile_points_; }
  /// Of one scan, in the sample that is aligned.
  [[nodiscard]] std::size_t sample_points() const { return sample_points_; }
  /// Of one scan, read or written at a time.
  [[nodiscard]] std::size_t piece_points() const { return piece_points_; }

 private:
  std::size_t bytes_;
  bool holds_the_scans_;
  std::size_t tile_points_;
  std::size_t sample_points_;
  std::size_t piece_points_;
};

/// How far from their origin floats are still finer than any scanner, in the data's unit.
double reach_of_floats(const Scale& scale);
/// Whether more than a few strays of a scan of that many points lie beyond that. A sample of it will do.
bool is_too_wide(const Scan& scan, const Frame& units, std::size_t points);

/// Leaves only the attributes that the pipeline's stages read.
void keep_needed_attributes(Scan& scan, const Pipeline& pipeline);

}  // namespace stillpoint
