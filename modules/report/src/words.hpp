#pragma once

#include "changes.hpp"

namespace stillpoint {

/// All sentences and tables of a comparison's report, as its template takes them. `findings` join those on what moved.
nlohmann::json report_words(const ReportSource& source, std::span<const Change> changes,
                            const std::vector<std::string>& findings);

/// The table on the alignment, as pairs of a name and a value.
nlohmann::json alignment_statement(const nlohmann::json& record);

}  // namespace stillpoint
