#include "stillpoint/report/part.hpp"

namespace stillpoint {

std::vector<ReportPart> report_parts([[maybe_unused]] const ReportSource& source) {
  std::vector<ReportPart> parts;
  return parts;
}

}  // namespace stillpoint
