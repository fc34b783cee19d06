#pragma once

#include "stillpoint/report/report.hpp"

namespace stillpoint {

/// All sentences and tables of a comparison's report, as its template takes them.
nlohmann::json report_words(const Survey& survey, const ReportFacts& facts);

}  // namespace stillpoint
