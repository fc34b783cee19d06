#pragma once

#include "partition.hpp"

namespace stillpoint {

/// In the site's frame, and aligned. The offsets between strips are far less than a tile's halo, and are left out.
inline Eigen::Vector3d on_site(const Alignment& alignment, int scan, const Eigen::Vector3d& in_file) {
  return scan == 0 ? alignment.frame.to_local(in_file)
                   : alignment.pose * alignment.warp.corrected(alignment.frame, in_file);
}

/// With its mosaic, and no tiles yet. `points` are those of the whole scans.
Partition partition_of(const Survey& sample, const Alignment& alignment, const PerScan<std::size_t>& points,
                       const Settings& settings);

struct MeasuredMosaic {
  /// With the figures that all tiles share.
  AlignmentPtr alignment;
  std::vector<StepRecord> steps;
  /// The result's columns, for some of its points.
  Columns example;
};

MeasuredMosaic measure_mosaic(const Pipeline& pipeline, const PerScan<std::shared_ptr<const Scan>>& mosaic,
                              const AlignmentPtr& alignment);

}  // namespace stillpoint
