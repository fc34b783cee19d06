#pragma once

#include <string>
#include <vector>

#include "stillpoint/report/source.hpp"

namespace stillpoint {

struct Report {
  /// The text of report.html. It holds no folder's name, and no time but those of the scans.
  std::string html;
  /// What it opens with, for a summary to repeat: its headline, and sentences on the regions that matter most.
  std::string headline;
  std::vector<std::string> regions;
};

/// If the run measured nothing, the survey is that of `survey_of_fit`, or empty. The points of regions that the review
/// has struck out become `masked` in it.
Report make_report(const ReportSource& source);

}  // namespace stillpoint
