#pragma once

#include "stillpoint/tiles/workspace.hpp"

namespace stillpoint {

/// Gathers a sample of the change map as it goes by, for the report and the exports. Small regions get more than their
/// share, so that each shows.
class Overview {
 public:
  Overview(const Plan& plan, const Columns& regions);

  void add(const Scan& piece, const Columns& results);
  /// Uses it up.
  Survey survey(Scan current, const Settings& settings);

 private:
  const Plan& plan_;
  const Columns& regions_;
  /// Per region: the share of its points that is taken, and whether it has any yet.
  std::vector<double> shares_;
  std::vector<bool> is_shown_;
  /// With the results as their attributes.
  std::vector<Scan> pieces_;
  std::vector<Eigen::Vector3d> plants_;
};

}  // namespace stillpoint
