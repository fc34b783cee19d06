#pragma once

#include <filesystem>
#include <optional>

#include <nlohmann/json_fwd.hpp>

#include "stillpoint/report/review.hpp"
#include "stillpoint/stage/alignment.hpp"

// When two scans were taken. As in a series, the dates in their files' names overrule the clocks in the files.

namespace stillpoint {

using ScanFiles = PerScan<std::filesystem::path>;
using ScanTimes = PerScan<std::optional<double>>;

ScanTimes times_of_scans(const ScanFiles& files, const ScanTimes& clocks);

/// A sentence if the reference seems to be the later one, and else none.
std::vector<std::string> remarks_on_order(const ScanFiles& files, const ScanTimes& clocks);

ScanFiles files_in_record(const nlohmann::json& record);
/// With the run record's dates in place of those that it lacks.
Review review_with_dates(Review review, const nlohmann::json& record);

}  // namespace stillpoint
