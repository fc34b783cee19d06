#pragma once

#include "stillpoint/tiles/workspace.hpp"

namespace stillpoint {

/// Whether the export is the finer, the more points the overview has.
bool draws_map(const ExportStage* stage);

/// Gathers a sample of the change map as it goes by, for the report and the exports. Small regions get more than their
/// share, so that each shows, and the places that a table asks for get all their points.
class Overview {
 public:
  Overview(const Plan& plan, const Pipeline& pipeline, const Columns& regions);

  void add(const Scan& piece, const Columns& results);
  /// Uses it up.
  Survey survey(Scan current, const Settings& settings);

 private:
  /// 1 for the rows near one of those places.
  [[nodiscard]] std::vector<std::uint8_t> wanted_rows(const Scan& piece) const;

  const Plan& plan_;
  const Columns& regions_;
  /// Per region: the share of its points that is taken, and whether it has any yet.
  std::vector<double> shares_;
  std::vector<bool> is_shown_;
  KdTree places_;
  float reach_of_places_ = 0;
  /// With the results as their attributes.
  std::vector<Scan> pieces_;
  std::vector<Eigen::Vector3d> plants_;
};

}  // namespace stillpoint
